/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the calls of one boot's benchmark loop into samples and statistics. */
#pragma once

#include "host/timeline/recording.h"

#include <stdio.h>

/* A boot's first watched objects. Those of `watch` follow. */
enum {
    MEASURE_CONFIGURATION,
    MEASURE_ITERATION,
    MEASURE_CODE
};
#define MEASURE_SELECTORS "bystander_configuration", "bystander_iteration", "benchmarked_code"

/* One object's calls or spans in the measured iterations. Arrivals and accesses are only counted.
 */
typedef struct {
    uint64_t samples;
    uint64_t min_cycles, max_cycles, p99_cycles, sum_cycles;
    bool timed, has_cold;
    uint64_t cold_cycles; /* Of its first call in any iteration, warm-up included. */
} measure_series;

typedef struct {
    size_t finished; /* The steps that ran to their end, in time and before any event was lost. */
    uint64_t end_cycle; /* Of the last of those, or 0. */
    bool overdue;       /* The next step ended too, but only after the timeout. */
    bool cut_short;     /* Some step did not finish. */
    timeline_summary summary;
} measure_outcome;

typedef struct {
    uint64_t configuration; /* Its number in the whole file. */
    uint64_t loops, warmup;
    /* The rest starts at zero. */
    uint64_t baseline_sum_cycles, period_sum_cycles;
    uint32_t samples_crc32;
    measure_series *series;         /* For each watched object. */
    bool has_unfinished;            /* A watched call got no end. */
    const measure_outcome *outcome; /* Of its boot, once it has finished. */
} measurement;

/* Fills in `steps`, in the order in which the boot runs them, and writes every sample. */
G_GNUC_WARN_UNUSED_RESULT bool measure_boot(const recording *r, measurement *steps, size_t count,
                                            uint64_t timeout_cycles, FILE *samples,
                                            measure_outcome *outcome, GError **error);

/* Fails with HOST_ERROR_INCOMPLETE if calls or accesses may be missing from a finished step. */
G_GNUC_WARN_UNUSED_RESULT bool measure_check(const measurement *m, GError **error);
