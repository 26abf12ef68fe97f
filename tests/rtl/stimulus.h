/* SPDX-License-Identifier: Apache-2.0 */
/* Makes scripts for observer_bench.vhd, and the records that record.h and filter.h promise. */
#pragma once

#include "host/trace/filter.h"
#include "host/trace/record.h"

typedef struct {
    filter *filter;
    bool marked; /* The core marks its jumps on the bus. */
    unsigned most_wait_states;
    uint64_t cycle; /* The next one. */
    GRand *random;
    GString *script;
    GArray *expected;       /* Of record, in the order in which they happen on each tap. */
    uint64_t retired_cycle; /* The last with a retirement, or in which the core was busy. */
    record transfer;        /* In its data phase. */

    /* The rest is private. */
    uint32_t pc, origin, follower, callers[8];
    unsigned depth, straight;
    bool passed, started;
    record_kind arrival;
    bool transfer_fails;
} stimulus;

/* Starts with an empty filter. */
stimulus *stimulus_new(uint32_t seed, filter_tap tap, uint64_t first_cycle);
void stimulus_free(stimulus *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stimulus, stimulus_free)

/* Scatters points and ranges over the addresses that stimulus_wander visits. */
void stimulus_scatter(stimulus *s, unsigned points, unsigned ranges, uint32_t allowed_flags);

/* Random code, traps and accesses, for at least so many cycles. */
void stimulus_wander(stimulus *s, unsigned cycles);

/* A marked jump on the bus. */
void stimulus_jump(stimulus *s, uint32_t from, uint32_t to);

/* Exactly so many idle cycles; at least 2. */
void stimulus_idle(stimulus *s, unsigned cycles);

/* Whether a watched access is in its data phase. `transfer` is that one. */
bool stimulus_is_open(const stimulus *s);

/* Expects RECORD_END now, and sorts `expected` as the decoder must. */
void stimulus_finish(stimulus *s);
