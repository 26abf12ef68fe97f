/* SPDX-License-Identifier: Apache-2.0 */
/* Exact worst-case response times on one preemptive processor. */
#pragma once

#include "host/analysis/taskset.h"

typedef enum {
    SCHED_EXACT,
    SCHED_UNBOUNDED, /* More work arrives than can be done. */
    SCHED_AT_LEAST,  /* The search is too long, and was given up. */
    SCHED_IN_TIME,   /* So it was, but the load alone shows that the deadline holds. */
} sched_quality;

typedef struct {
    sched_quality quality;
    int64_t response_cycles; /* From the time that the job was due, so its jitter is in it. */
} sched_answer;

typedef enum {
    SCHED_INHERITANCE,
    SCHED_CEILING,
} sched_protocol;

/* Raises each task's blocking to what the critical sections of less urgent ones can cause. */
void sched_add_blocking(taskset *set, sched_protocol protocol);

/* An answer for each task, by the set's policy, in bounded time. The caller frees the array. */
sched_answer *sched_analyse(const taskset *set);

/* "ok", "miss" or "undecided". */
const char *sched_verdict(const task_spec *task, const sched_answer *answer);
