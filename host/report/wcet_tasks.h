/* SPDX-License-Identifier: Apache-2.0 */
/* Fills the wcet column of a task table. */
#pragma once

#include "host/analysis/wcet/wcet.h"
#include "host/report/table.h"

/* Gives the exec time for a task's function, or fails. */
typedef bool wcet_tasks_source(void *context, const char *function, uint64_t *cycles,
                               GError **error);

/* Reads a table with a `task` column, and writes it again as CSV with a `wcet` column. A row names
 * its function in a `function` column, which is left out, or else by its task. A row that has a
 * `wcet` and no `function` keeps it. Nothing is written on failure. */
G_GNUC_WARN_UNUSED_RESULT bool wcet_tasks_write(FILE *out, const char *path,
                                                wcet_tasks_source *source, void *context,
                                                GError **error);
