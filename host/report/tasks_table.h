/* SPDX-License-Identifier: Apache-2.0 */
/* The table of tasks and interrupts. */
#pragma once

#include "host/analysis/jobs.h"
#include "host/report/table.h"

/* `rows` are those that jobs_of gave. */
G_GNUC_WARN_UNUSED_RESULT bool tasks_table_write(const recording *r, const GArray *rows,
                                                 uint64_t run_cycles, FILE *out,
                                                 table_format format, GError **error);
