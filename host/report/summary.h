/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of a suite: its plan, and the summary of a result folder. */
#pragma once

#include "host/report/table.h"

#include "host/results/results.h"

typedef struct summary_table summary_table;

/* A table of configurations with no results. `parameters` is an object whose keys are columns. */
summary_table *summary_new_plan(FILE *out, table_format format, json_t *parameters,
                                uint64_t configurations);

/* A table for so many of the configurations of a result folder. */
summary_table *summary_new(const results *r, FILE *out, table_format format,
                           uint64_t configurations);

/* Adds the rows of one configuration, given as in FOLDER_CONFIGURATIONS. See table_end_row. */
bool summary_add(summary_table *s, const json_t *configuration);
G_GNUC_WARN_UNUSED_RESULT bool summary_finish(summary_table *s, GError **error);
void summary_free(summary_table *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(summary_table, summary_free)

typedef struct {
    uint64_t configurations;
    uint64_t failed;  /* The firmware trapped, hung or exited. */
    uint64_t unsound; /* A limit or an expectation was broken, or events were lost. */
    GString *notes;   /* If not NULL, takes a line for each of the first few of those. */
} summary_verdict;

/* Writes the summary of a result folder, and adds to `verdict`. */
G_GNUC_WARN_UNUSED_RESULT bool summary_write(const results *r, FILE *out, table_format format,
                                             summary_verdict *verdict, GError **error);

/* Writes the steps and outliers as CSV, and appends a line for each of the first few to `notes`. */
G_GNUC_WARN_UNUSED_RESULT bool summary_write_anomalies(const results *r, FILE *out, GString *notes,
                                                       GError **error);
