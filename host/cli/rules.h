/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that check rules share. */
#pragma once

#include "host/analysis/rules/checker.h"
#include "host/cli/cli.h"

typedef struct {
    char *junit; /* Owned. */
} rules_options;

#define RULES_OPTION_ENTRIES(o)                                                                    \
    {"junit", 0, 0, G_OPTION_ARG_FILENAME, (void *)&(o)->junit, "Write the verdicts as JUnit XML", \
     "FILE"}

/* The same for the --junit file, which must also be new unless `force` is set. */
G_GNUC_WARN_UNUSED_RESULT bool rules_check_junit_place(const rules_options *o, bool force,
                                                       const char *const *files, GError **error);

/* Writes the verdicts, and fails with HOST_ERROR_INCOMPLETE unless every rule held. */
G_GNUC_WARN_UNUSED_RESULT bool rules_report(const checker *c, const timeline_setup *setup,
                                            const rules_options *o, FILE *out, table_format format,
                                            GError **error);
