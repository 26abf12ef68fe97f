/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of `sched`. Each is written whole, and then fails with HOST_ERROR_INCOMPLETE if it
 * holds a miss, a broken model or a difference. */
#pragma once

#include "host/analysis/sched_trace.h"
#include "host/report/table.h"

/* `r` and `rows`, of jobs_row, are NULL without a trace. */
G_GNUC_WARN_UNUSED_RESULT bool sched_table_write(const taskset *set, const recording *r,
                                                 const GArray *rows, uint32_t clock_hz, FILE *out,
                                                 table_format format, GError **error);

/* `differences` is of sched_difference. */
G_GNUC_WARN_UNUSED_RESULT bool sched_table_write_differences(const taskset *set,
                                                             const GArray *differences, FILE *out,
                                                             table_format format, GError **error);
