/* SPDX-License-Identifier: Apache-2.0 */
/* Exact statistics of each watched object. */
#pragma once

#include "host/timeline/recording.h"

__extension__ typedef unsigned __int128 stats_sum;

/* Of the finished calls only; meaningless if there are none. */
typedef struct {
    uint64_t min_cycles;
    uint64_t max_cycles;
    stats_sum sum_cycles;
} stats_spread;

/* Of an object whose scalars have one type; as value_decode gives them. */
typedef struct {
    bool unknown; /* Some value was, and it may have been an extreme. */
    bool any;     /* The extremes hold only if this does. */
    uint64_t lowest;
    uint64_t highest;
} stats_values;

static inline void stats_widen(stats_spread *s, uint64_t cycles)
{
    s->min_cycles = MIN(s->min_cycles, cycles);
    s->max_cycles = MAX(s->max_cycles, cycles);
    s->sum_cycles += cycles;
}

typedef struct {
    uint64_t finished; /* Calls or spans. */
    uint64_t unfinished;
    uint64_t unsure; /* Entries, hits or starts that may have happened besides. */
    stats_spread elapsed;
    stats_spread exec;
    bool exec_unknown;     /* Of some call. Then `exec` and `self_cycles` mean nothing. */
    uint64_t total_cycles; /* Elapsed, of outermost calls. */
    uint64_t self_cycles;
    uint64_t p50_cycles;
    uint64_t p99_cycles;
    uint64_t hits;
    uint64_t reads;
    uint64_t writes;
    bool accesses_unknown; /* Parts may have been counted apart: those two mean nothing. */
    stats_values values;
    uint32_t deepest; /* The stack's lowest address written, or 0. */
} stats_row;

/* Returns a row for each of the recording's objects, to be freed with g_free. */
G_GNUC_WARN_UNUSED_RESULT stats_row *stats_of(const recording *r, timeline_summary *summary,
                                              GError **error);
