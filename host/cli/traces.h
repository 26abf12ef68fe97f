/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that read a stored trace share. */
#pragma once

#include "host/analysis/taskset.h"
#include "host/report/table.h"
#include "host/timeline/recording.h"

/* Ends such a command: says so if the traced run had failed, and fails unless the trace is whole.
 */
G_GNUC_WARN_UNUSED_RESULT bool traces_conclude(const recording *r, const timeline_summary *summary,
                                               GError **error);

/* The same for a command that has an error already: what the trace lacks is a note. Returns false.
 */
bool traces_conclude_failed(const recording *r, const timeline_summary *summary);

/* How to read a task file that goes with this trace. */
taskset_options traces_task_options(const recording *r);

/* As taskset_load, and says what in the file is not used. */
G_GNUC_WARN_UNUSED_RESULT taskset *
traces_load_tasks(const char *path, const taskset_options *options, GError **error);

/* The same for this trace's deadlines. Refuses a file that gives none. */
G_GNUC_WARN_UNUSED_RESULT taskset *traces_load_deadlines(const char *path, const recording *r,
                                                         GError **error);

/* Prints the table of tasks, and fails if any missed a deadline of `set`, which may be NULL. */
G_GNUC_WARN_UNUSED_RESULT bool traces_write_tasks(const recording *r, const taskset *set,
                                                  table_format format, timeline_summary *summary,
                                                  GError **error);
