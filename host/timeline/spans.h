/* SPDX-License-Identifier: Apache-2.0 */
/* Spans: from each event of one object to the next event of another. */
#pragma once

#include "host/timeline/stage.h"

/* It comes after every stage that makes events of objects. */
extern const stage spans_stage;

/* Makes `wider` the setup as the planner and the stages see it, with the spans' ends after the
 * watched objects. Their events go no further than this stage. Returns its list of objects, which
 * the caller frees after it. */
GPtrArray *spans_add_ends(const timeline_setup *setup, timeline_setup *wider);
