/* SPDX-License-Identifier: Apache-2.0 */
/* The report of a trace. */
#pragma once

#include "host/analysis/rules/syntax.h"
#include "host/analysis/taskset.h"
#include "host/analysis/wcet/wcet.h"
#include "host/report/html/page.h"

/* All of it is borrowed, and each pointer may be NULL. */
typedef struct {
    const rule_set *rules;
    const taskset *deadlines;
    char **plots; /* Patterns for the objects that get plots of their own. */
    char **
        functions; /* Whose worst case is wanted. NULL: a flow trace's, if it watched only a few. */
    wcet_request wcet;
} trace_report_options;

/* Fills the page. Appends a line to `faults` for each check of `options` that did not hold. */
G_GNUC_WARN_UNUSED_RESULT bool trace_report(page *p, const recording *r,
                                            const trace_report_options *options,
                                            timeline_summary *summary, GString *faults,
                                            GError **error);
