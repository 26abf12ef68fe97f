/* SPDX-License-Identifier: Apache-2.0 */
/* How far apart the compiler has put the parts of one value. */
#pragma once

#include "host/timeline/timeline.h"

/* The most cycles, with no wait states, between two accesses of one straight run of code that may
 * be parts of one watched scalar. 0 if the image's code cannot be followed. */
uint64_t pace_longest_gap_cycles(const timeline_setup *setup);
