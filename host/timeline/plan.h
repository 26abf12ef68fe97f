/* SPDX-License-Identifier: Apache-2.0 */
/* Chooses the points that the observer needs, so that the watched objects come out exact. */
#pragma once

#include "host/timeline/timeline.h"

/* What the target offers. */
typedef struct {
    filter_tap tap;
    filter_core core;
    bool code_cache;  /* A cache hides fetches from the bus tap. */
    bool hides_reads; /* A data cache does. */
    bool hides_writes;
    bool word_reads; /* Every load shows as a read of its whole word. */
    uint32_t points;
    uint32_t ranges;
} plan_target;

static inline bool plan_sees_code(const plan_target *target)
{
    return target->tap != FILTER_TAP_BUS || !target->code_cache;
}

/* Plans for `setup`, whose filter is not read. Falls back on ranges and a flow trace where the
 * points do not fit; `flow` asks for one in any case. Refuses, by name, what the target cannot
 * observe exactly. The caller owns the result. */
G_GNUC_WARN_UNUSED_RESULT filter *plan_filter(const timeline_setup *setup,
                                              const plan_target *target, bool flow, GError **error);
