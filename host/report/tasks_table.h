/* SPDX-License-Identifier: Apache-2.0 */
/* The table of tasks and interrupts. */
#pragma once

#include "host/analysis/jobs.h"
#include "host/report/table.h"

/* `set`, which may be NULL, gives the deadlines; `misses` is how many were missed. */
G_GNUC_WARN_UNUSED_RESULT bool tasks_table_write(const recording *r, const taskset *set, FILE *out,
                                                 table_format format, timeline_summary *summary,
                                                 uint64_t *misses, GError **error);

/* The same from the rows that jobs_of gave. */
G_GNUC_WARN_UNUSED_RESULT bool tasks_table_write_rows(const recording *r, const GArray *rows,
                                                      uint64_t run_cycles, FILE *out,
                                                      table_format format, uint64_t *misses,
                                                      GError **error);
