/* SPDX-License-Identifier: Apache-2.0 */
/* A boot's raw samples: one row of CSV for each call, span and period. */
#pragma once

#include "host/results/results.h"

#define SAMPLES_SUFFIX "samples.csv"
#define SAMPLES_HEADER "configuration,iteration,stage,name,cycles\n"
#define SAMPLES_BASELINE "(baseline)"
#define SAMPLES_PERIOD "(period)"

typedef struct {
    uint64_t configuration, iteration;
    bool measured;    /* Else it is of the warm-up. */
    const char *name; /* Of a watched object, SAMPLES_BASELINE or SAMPLES_PERIOD. */
    uint64_t cycles;
} sample;

/* Adds the row to the CRC-32 `*sum`, which starts at 0 for each configuration. */
void samples_write(FILE *out, const sample *s, uint32_t *sum);

typedef void samples_sink(void *context, const sample *s);

/* Gives a configuration's samples in order. It reads the boot's file up to there. Damage may
 * show only at the end, so on failure all that the sink got is void. */
G_GNUC_WARN_UNUSED_RESULT bool samples_each(const results *r, const json_t *configuration,
                                            const json_t *sweep_entry, samples_sink *sink,
                                            void *context, GError **error);
