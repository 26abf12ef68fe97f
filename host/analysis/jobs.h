/* SPDX-License-Identifier: Apache-2.0 */
/* Statistics of each task's and interrupt's jobs. docs/tasks.md defines the words. */
#pragma once

#include "host/analysis/stats.h"
#include "host/analysis/taskset.h"

typedef enum {
    JOBS_PREEMPTED,
    JOBS_BLOCKED,
    JOBS_DELAYED, /* Either: the priority of one of the two was not known. */
} jobs_delay_kind;

/* What one other task or interrupt took from a job. */
typedef struct {
    uint16_t by; /* In the roster. */
    jobs_delay_kind kind;
    uint64_t cycles;
} jobs_delay;

/* While the task waited for a mutex that `holder` had, `by` ran, and was less urgent than it. */
typedef struct {
    uint16_t holder, by;
    uint64_t count;
    uint64_t longest_cycles;
    uint64_t cycle; /* When the wait with the longest began. */
} jobs_inversion;

typedef struct {
    uint64_t cycles; /* On the CPU. All rows add up to the length of the run. */
    uint64_t finished, unfinished;
    stats_spread exec, response;
    bool exec_unknown; /* Some trap may have been an interrupt: `cycles` and `exec` mean nothing. */
    uint64_t gap_count; /* Between one release and the next. */
    stats_spread gap;
    uint64_t
        early_cycles; /* The most that a release came early by `period_cycles`, after any other. */
    uint64_t preemptions;
    uint64_t blocking_max_cycles;
    bool blocking_unsure;                    /* Some finished job was JOBS_DELAYED. */
    uint64_t open_max_cycles;                /* The greatest age of an unfinished job. */
    uint64_t period_cycles, deadline_cycles; /* From the task set; 0 if it gives none. */
    uint64_t misses;
    bool unjudged;  /* The set does not list it, but a gap hides whether it is a task with a
                       deadline. */
    uint16_t stray; /* A row that the set does not list and that may have jobs of this task, or
                       ROSTER_NONE. */
    uint64_t worst_release_cycle;
    GArray *worst;      /* Of jobs_delay, longest first: of the job with the longest response. */
    GArray *inversions; /* Of jobs_inversion. */
} jobs_row;

/* An array of jobs_row, one for each entry of the recording's roster. `set`, which may be NULL,
 * gives periods and deadlines by name, to namesakes too; a name that has no jobs in the trace is an
 * error. */
G_GNUC_WARN_UNUSED_RESULT GArray *jobs_of(const recording *r, const taskset *set,
                                          timeline_summary *summary, GError **error);

/* Says which jobs no deadline covered though one may be theirs, or is NULL. The caller frees it. */
char *jobs_describe_unjudged(const GArray *rows, const roster *all);
