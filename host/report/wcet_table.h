/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of bystander wcet. */
#pragma once

#include "host/analysis/wcet/wcet.h"
#include "host/report/table.h"

typedef enum {
    WCET_TABLE_SUMMARY,
    WCET_TABLE_PATH,
    WCET_TABLE_OBSERVED_PATH,
    WCET_TABLE_LOOPS,
    WCET_TABLE_UNCOVERED,
    WCET_TABLE_UNREACHED,
    WCET_TABLE_TESTS,
    WCET_TABLE_FITS,
    WCET_TABLES,
} wcet_table;

extern const char *const WCET_TABLE_NAMES[WCET_TABLES + 1]; /* Ends with NULL. */

/* A function's results, and the claims about it. */
typedef struct {
    wcet *result;
    GPtrArray *claims; /* Of claim. */
} wcet_subject;

/* Writes one table, with the rows of all subjects. */
G_GNUC_WARN_UNUSED_RESULT bool wcet_table_write(FILE *out, table_format format, wcet_table which,
                                                const wcet_subject *subjects, size_t count,
                                                GError **error);

/* For people: the summary, and then each table that tells more of it, under a heading. */
G_GNUC_WARN_UNUSED_RESULT bool wcet_table_write_all(FILE *out, const wcet_subject *subject,
                                                    GError **error);

/* "adc.c:42", or an address. The caller frees it. */
char *wcet_table_place(const wcet_line *line);
