/* SPDX-License-Identifier: Apache-2.0 */
/* What the fetches of a core that does not mark its jumps can never settle. */
#pragma once

#include "host/timeline/settle/terrain.h"

/* Fails, naming it, if the fetches may leave open how often a watched function or line runs. */
G_GNUC_WARN_UNUSED_RESULT bool refusals_check(const terrain *land, image *img,
                                              const GPtrArray *objects, GError **error);

/* Takes such functions out of `objects`, unless a selector that is no glob names them, or nothing
 * would be left. Returns their names, or NULL for none. */
char **refusals_drop(image *img, const filter_core *core, const char *const *selectors,
                     GPtrArray *objects);

/* Fails, naming the function, unless each jump within it leaves a break that shows its origin. An
 * analysis of a flow trace's edges asks this first. */
G_GNUC_WARN_UNUSED_RESULT bool refusals_check_edges(const timeline_setup *setup, uint32_t function,
                                                    GError **error);
