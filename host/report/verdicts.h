/* SPDX-License-Identifier: Apache-2.0 */
/* A finished check of rules, as a table, in words and as JUnit XML. */
#pragma once

#include "host/analysis/rules/checker.h"
#include "host/report/table.h"

/* A row for each rule. The aligned form goes on to explain each failure. */
G_GNUC_WARN_UNUSED_RESULT bool verdicts_write(const checker *c, const timeline_setup *setup,
                                              FILE *out, table_format format, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool verdicts_save_junit(const checker *c, const timeline_setup *setup,
                                                   const char *path, GError **error);

/* What follows a rule's name in a sentence; and lines with its text and the events that led to its
 * failure. The caller frees both. */
char *verdicts_headline(const rule_set *set, const verdict *v);
char *verdicts_details(const rule_set *set, const verdict *v, const timeline_setup *setup);
