/* SPDX-License-Identifier: Apache-2.0 */
/* What the two policies' analyses share. */
#pragma once

#include "host/analysis/sched.h"

/* Longer windows are given up, so that no sum overflows. */
#define SCHED_HORIZON ((int64_t)1 << 60)
/* Terms that one analysis may add up: a few seconds. The fuzzing build sets fewer. */
#ifndef SCHED_BUDGET
#define SCHED_BUDGET ((int64_t)1000000000)
#endif

typedef struct {
    int64_t wcet, period, deadline, jitter, blocking, urgency;
    size_t index; /* In the set. */
} sched_task;

/* The share of the processor that some tasks take. Start from SCHED_NO_LOAD. */
typedef struct {
    long double share;
    int64_t hyperperiod; /* 0 once it is past the horizon. */
    __int128 work;       /* In one hyperperiod. */
    bool over;           /* The share is surely above 1. */
} sched_load;

#define SCHED_NO_LOAD ((sched_load){.hyperperiod = 1})
#define SCHED_SHARE_ERROR 1e-14L

void sched_load_add(sched_load *load, const sched_task *task);

/* How many of its jobs can be released in a window of this length. */
static inline int64_t sched_releases(const sched_task *task, int64_t window)
{
    return (window + task->jitter + task->period - 1) / task->period;
}

/* `tasks` is in order of falling urgency; for EDF, that is of rising deadline less jitter. */
void sched_fp(const sched_task *tasks, size_t count, sched_answer *answers);
void sched_edf(const sched_task *tasks, size_t count, sched_answer *answers);
