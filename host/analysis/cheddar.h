/* SPDX-License-Identifier: Apache-2.0 */
/* Cheddar's files: task sets (.xmlv3) and event tables. Their times are in units of `unit_cycles`.
 */
#pragma once

#include "host/analysis/taskset.h"

#include <stdio.h>

/* Adds the file's tasks, or refuses what the analysis does not model. The caller adds the path to
 * an error. */
G_GNUC_WARN_UNUSED_RESULT bool cheddar_read_tasks(taskset *set, const char *text,
                                                  int64_t unit_cycles, GError **error);

/* Rounds each time to the safe side. Fails if one does not fit Cheddar's 31 bits; the caller checks
 * `out` for errors. */
G_GNUC_WARN_UNUSED_RESULT bool cheddar_write_tasks(const taskset *set, int64_t unit_cycles,
                                                   FILE *out, GError **error);

/* How an event table refers to a task: by its id in the set's own file, or else in the one that
 * cheddar_write_tasks makes. The caller frees it. */
char *cheddar_task_id(const taskset *set, size_t index);

/* One unit of time in which a task runs. */
typedef struct {
    int64_t unit;
    size_t task; /* An index into the set; SIZE_MAX if none runs at the first release. */
} cheddar_slot;

/* The event table's running tasks, as an array of cheddar_slot in order of time. A task is matched
 * by its id in the set's own file, or by its name. */
G_GNUC_WARN_UNUSED_RESULT GArray *cheddar_load_schedule(const char *path, const taskset *set,
                                                        GError **error);
