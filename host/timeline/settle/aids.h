/* SPDX-License-Identifier: Apache-2.0 */
/* The planner's share of settling: the further points that it needs. */
#pragma once

#include "host/timeline/settle/terrain.h"

/* Appends, to `aids`, what makes the jumps that `points` ask for settle. Both hold filter_point;
 * with `flow`, only FILTER_PASS is added. */
void aids_add(const terrain *land, image *img, filter_tap tap, bool flow, const GArray *points,
              GArray *aids);
