/* SPDX-License-Identifier: Apache-2.0 */
/* A finished check of rules, as a table, in words and as JUnit XML. */
#pragma once

#include "host/analysis/rules/checker.h"
#include "host/report/table.h"

/* A row for each rule. The aligned form goes on to explain each failure. */
G_GNUC_WARN_UNUSED_RESULT bool verdicts_write(const checker *c, const timeline_setup *setup,
                                              FILE *out, table_format format, GError **error);

/* With `strict`, a vacuous rule counts as one that did not hold. */
G_GNUC_WARN_UNUSED_RESULT bool verdicts_save_junit(const checker *c, const timeline_setup *setup,
                                                   bool strict, const char *path, GError **error);
