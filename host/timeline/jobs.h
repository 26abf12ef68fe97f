/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of a kernel's tasks: what each state that a task is put in means for them. This is the
 * inside of tasks.h. */
#pragma once

#include "host/timeline/frames.h"
#include "host/timeline/task_memory.h"

typedef enum {
    JOB_NONE,
    JOB_READY,
    JOB_BLOCKED, /* On a mutex. */
    JOB_LEAVING, /* The task waits for its next release, but still has the CPU. */
    JOB_UNKNOWN, /* After a gap, until the task is seen to wait. */
} job_state;

typedef struct {
    uint32_t address;
    uint16_t index;      /* In the roster; ROSTER_NONE until it is first ready or runs. */
    roster_entry *entry; /* NULL unless it has jobs. */
    job_state job;
    bool covered;
    bool has_run;
    bool followed; /* A job of it has begun since the last gap. */
    bool locking;  /* Its next wait is for a mutex. */
    uint64_t release_cycle;
    uint64_t own_cycles; /* Until it last lost the CPU. */
    uint64_t own_cycles_at_release;
    uint16_t former;  /* Its index before a gap, if it had a name then; else ROSTER_NONE. */
    int32_t priority; /* Its own, and never one that it inherited. */
    bool has_priority;
    bool priority_told; /* The roster and the events are up to date. */
    bool inheriting;
} jobs_task;

typedef struct {
    task_memory memory;
    roster *roster;
    frames *stack;
    outlet *out;
    jobs_task *running; /* NULL before the first switch, and after a gap. */
    uint64_t clock_at_arrival;
    bool started; /* Jobs begin only once the scheduler has. */
    bool lost;
} jobs;

/* The roster's index for time that is nobody's. */
uint16_t jobs_unknown_index(jobs *j);

/* Gives a task that has none its place in the roster. */
void jobs_enrol(jobs *j, jobs_task *who, bool is_main, uint64_t cycle);

/* Starts the scheduler, which releases those of `all` that are ready. */
void jobs_start(jobs *j, const GPtrArray *all, uint64_t cycle);

/* The task's priority has been written. */
void jobs_take_priority(jobs *j, jobs_task *who, const GPtrArray *all, uint64_t cycle);

/* The task's state now holds these bits. */
void jobs_take_state(jobs *j, jobs_task *who, uint32_t bits, uint64_t cycle);

static inline uint64_t jobs_own_cycles(const jobs *j, const jobs_task *who, uint64_t cycle)
{
    return who->own_cycles +
           (who == j->running ? frames_own_clock(j->stack, cycle) - j->clock_at_arrival : 0);
}

G_ALWAYS_INLINE static inline void jobs_put(outlet *out, event_kind kind, uint16_t index,
                                            uint64_t cycle, uint64_t value, uint64_t exec_cycles)
{
    event *e = outlet_claim(out, kind);
    if (e == NULL)
        return;
    *e = (event){.cycle = cycle,
                 .value = value,
                 .exec_cycles = exec_cycles,
                 .object = EVENT_NO_OBJECT,
                 .task = index,
                 .kind = (uint8_t)kind};
    outlet_send(out);
}

static inline bool jobs_are_told(const jobs *j, const jobs_task *who)
{
    return j->started && who->entry != NULL;
}

/* For where a job that a gap has hidden may begin, wait or end. */
static inline void jobs_miss(const jobs *j, const jobs_task *who, uint64_t cycle)
{
    if (G_UNLIKELY(j->lost) &&
        ((!who->followed && who->entry != NULL) || who->index == ROSTER_NONE))
        outlet_put_missed(j->out, cycle, EVENT_JOBS);
}

static inline bool jobs_has_job(const jobs_task *who)
{
    return who->job != JOB_NONE && who->job != JOB_UNKNOWN;
}

/* Ends its job, if it has one. */
G_ALWAYS_INLINE static inline void jobs_end(const jobs *j, jobs_task *who, event_kind how,
                                            uint64_t cycle)
{
    bool open = jobs_has_job(who);
    who->job = JOB_NONE;
    if (open && jobs_are_told(j, who))
        jobs_put(j->out, how, who->index, cycle, cycle - who->release_cycle,
                 jobs_own_cycles(j, who, cycle) - who->own_cycles_at_release);
}
