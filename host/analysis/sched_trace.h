/* SPDX-License-Identifier: Apache-2.0 */
/* Holds a task set against a trace. */
#pragma once

#include "host/analysis/jobs.h"
#include "host/analysis/sched.h"

/* Gives each task what it lacks from the trace, and adds the trace's other tasks and interrupts as
 * background. An empty set gets every task that has a period. Returns the array of jobs_row. */
G_GNUC_WARN_UNUSED_RESULT GArray *sched_trace_complete(taskset *set, const recording *r,
                                                       timeline_summary *summary, GError **error);

/* The row of a task of that set. */
const jobs_row *sched_trace_row(const GArray *rows, const recording *r, const task_spec *task);

/* How the trace breaks the model of this task, or NULL. The caller frees it. */
char *sched_trace_breach(const taskset *set, const task_spec *task, const sched_answer *answer,
                         const GArray *rows, const recording *r);

/* Why the trace cannot confirm that model, or NULL. The caller frees it. */
char *sched_trace_doubt(const taskset *set, const task_spec *task, const GArray *rows,
                        const recording *r);

#define SCHED_TRACE_NO_TASK SIZE_MAX

/* Units of time, from first to last, in which another task ran than the one that was predicted. */
typedef struct {
    int64_t first, last;
    size_t predicted, observed; /* Indexes into the set, or SCHED_TRACE_NO_TASK. */
} sched_difference;

/* Compares an array of cheddar_slot with what ran for most of each unit. The first slot is laid at
 * the first release of one of the set's own tasks from `start_cycle` on. Returns an array of
 * sched_difference. */
G_GNUC_WARN_UNUSED_RESULT GArray *sched_trace_compare(const taskset *set, const GArray *slots,
                                                      uint64_t start_cycle, int64_t unit_cycles,
                                                      const recording *r, GError **error);
