/* SPDX-License-Identifier: Apache-2.0 */
/* How the observer holds a filter's points. Configuration and decoding must agree on this. */
#pragma once

#include "host/trace/filter.h"

/* The WIRE_ORIGIN value of point `index`, or 0 if leaving it is no reason to report a jump. */
uint32_t wire_points_origin(const filter *f, size_t index);

/* Whether the point is a FILTER_PASS point that a bus fetches as the upper half of a word. The
 * observer then watches that word, and the decoder makes the point's own record. */
bool wire_points_upper_half(const filter *f, const filter_point *point);
