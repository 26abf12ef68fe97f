/* SPDX-License-Identifier: Apache-2.0 */
/* Traps that end a sleep which the retire tap cannot see. */
#pragma once

#include "extract/sleep.h"
#include "host/timeline/stage.h"

#define WAKING_UNKNOWN "the tap did not show when the core woke from its sleep in"
#define WAKING_ADVICE                                                                              \
    ": use --tap bus, or say sleep_shows = yes in the platform file if the core retires wfi as "   \
    "it wakes, or holds retire_busy_i high until then"

/* Whether the record is such a trap. It bears the cycle in which the sleep began. */
static inline bool waking_is_hidden(const timeline_setup *setup, const record *r)
{
    return r->kind == RECORD_INTERRUPT && setup->filter->core.hides_sleep &&
           sleep_precedes(setup->img, setup->code, r->from);
}

extern const stage waking_stage;
