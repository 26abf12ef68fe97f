/* SPDX-License-Identifier: Apache-2.0 */
/* The options of `observe` that use the observer's monitors. */
#pragma once

#include "host/chip/program.h"
#include "host/cli/rules.h"
#include "host/observe/observe.h"

typedef struct {
    gboolean alone; /* --on-chip */
    gboolean histogram;
    char *start, *stop, *last; /* Owned. */
} on_chip_options;

#define ON_CHIP_OPTION_ENTRIES(o)                                                                  \
    {"on-chip",   0,                                                                               \
     0,           G_OPTION_ARG_NONE,                                                               \
     &(o)->alone, "Keep statistics and check rules on the chip, with no trace",                    \
     NULL},                                                                                        \
        {"histogram",                                                                              \
         0,                                                                                        \
         0,                                                                                        \
         G_OPTION_ARG_NONE,                                                                        \
         &(o)->histogram,                                                                          \
         "With --on-chip, print the histograms",                                                   \
         NULL},                                                                                    \
        {"start",                                                                                  \
         0,                                                                                        \
         0,                                                                                        \
         G_OPTION_ARG_FILENAME,                                                                    \
         (void *)&(o)->start,                                                                      \
         "Begin the trace at this event or condition",                                             \
         "TRIGGER"},                                                                               \
        {"stop",                                                                                   \
         0,                                                                                        \
         0,                                                                                        \
         G_OPTION_ARG_FILENAME,                                                                    \
         (void *)&(o)->stop,                                                                       \
         "End the run at this event or condition",                                                 \
         "TRIGGER"},                                                                               \
        {"last",                                                                                   \
         0,                                                                                        \
         0,                                                                                        \
         G_OPTION_ARG_FILENAME,                                                                    \
         (void *)&(o)->last,                                                                       \
         "Flight recorder: keep only the last N records",                                          \
         "N"}

void on_chip_clear(on_chip_options *o);

bool on_chip_wanted(const on_chip_options *o);

/* Compiles what the options ask for. `timed` is what -w names, and `rules` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT chip_program *
on_chip_compile(const on_chip_options *o, const observe_request *request, const GPtrArray *timed,
                const rule_set *rules, bool stop_on_fail, GError **error);

/* After the run, prints what the monitors found, and fails unless all is whole and held. */
G_GNUC_WARN_UNUSED_RESULT bool on_chip_report(const on_chip_options *o, const chip_program *chip,
                                              const rule_set *rules, const rules_options *verdicts,
                                              table_format format, GError **error);
