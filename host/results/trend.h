/* SPDX-License-Identifier: Apache-2.0 */
/* Names the steps and outliers of the mean along each sweep's axis. */
#pragma once

#include "host/results/results.h"

/* All of it is borrowed. */
typedef struct {
    uint64_t configuration;
    const char *label; /* The sweep and its other parameters, as results_label gives them. */
    const char *name;  /* Of the watched object. */
    const char *axis;
    double value;     /* Of the axis. */
    const char *kind; /* "step", "outlier", or at the last point "step or outlier". */
    double mean_cycles, trend_cycles;
    const char *words; /* "SIZE 4096: +38% over the trend" */
} trend_anomaly;

typedef void trend_sink(void *context, const trend_anomaly *anomaly);

G_GNUC_WARN_UNUSED_RESULT bool trend_find(const results *r, trend_sink *sink, void *context,
                                          GError **error);
