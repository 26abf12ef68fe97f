/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks and their jobs by its writes. The call tracker says when the CPU really
 * changes hands, since only it sees the stack change. */
#pragma once

#include "host/timeline/jobs.h"

#define TASKS_HABITS 256U

typedef enum {
    TASKS_WRITES_OTHER,
    TASKS_WRITES_CURRENT, /* All of the pointer to the running task. */
    TASKS_WRITES_STATE,   /* All of a task's state. */
} tasks_meaning;

/* What every write of one size to one address is, unless it creates a task. */
typedef struct {
    uint32_t address;
    uint8_t size_bytes; /* 0 in a free slot. */
    uint8_t meaning;    /* A tasks_meaning. */
    shadow_word *word;
    jobs_task *who;
} tasks_habit;

/* Its members are for tasks.c, and for the functions here. */
typedef struct {
    jobs jobs;
    GPtrArray *all;      /* Of jobs_task. */
    address_map numbers; /* From a task's address to its place in `all`, from 1. */
    GArray *code;        /* Of kernel_place: those that are code. */
    jobs_task *chosen;
    uint64_t chosen_cycle;
    bool chosen_in_trap;
    uint32_t creation_bytes; /* A write that creates a task points so far past its own address. */
    tasks_habit habits[TASKS_HABITS];
} tasks;

/* Borrows all three. `stack` is always the running task's. */
tasks *tasks_new(const timeline_setup *setup, roster *all, frames *stack);
void tasks_free(tasks *t);

/* The parts of tasks_take_write: any write, and one that points the kernel at a task. */
bool tasks_learn_write(tasks *t, const record *r);
bool tasks_choose(tasks *t, uint32_t address, uint64_t cycle);

static inline tasks_habit *tasks_habit_at(tasks *t, uint32_t address)
{
    return &t->habits[(address >> 2 ^ address << 6) % TASKS_HABITS];
}

/* Takes a write. Returns false if it shows that a switch went unseen. */
G_ALWAYS_INLINE static inline bool tasks_take_write(tasks *t, const record *r)
{
    const tasks_habit *h = tasks_habit_at(t, r->to);
    uint32_t value = r->value;
    if (G_UNLIKELY(h->address != r->to || h->size_bytes != r->size_bytes ||
                   value - r->to == t->creation_bytes))
        return tasks_learn_write(t, r);
    shadow_store(h->word, r, t->jobs.memory.big_endian);
    if (h->meaning == TASKS_WRITES_CURRENT)
        return tasks_choose(t, value, r->cycle);
    if (h->meaning == TASKS_WRITES_STATE) {
        jobs_miss(&t->jobs, h->who, r->cycle);
        jobs_take_state(&t->jobs, h->who, value, r->cycle);
    }
    return true;
}

/* Whether any jump matters to tasks_take_jump. */
static inline bool tasks_heed_jumps(const tasks *t)
{
    return t->code->len > 0;
}

/* Takes a jump. Returns true if it arrives at a handler that gives an interrupt's cause. */
bool tasks_take_jump(tasks *t, const record *r);

/* Whether it is known which task runs. It is not from a gap until the next switch. */
static inline bool tasks_sure(const tasks *t)
{
    return t->jobs.running != NULL || !t->jobs.lost;
}

/* Whether the kernel names another task than the one that runs. */
static inline bool tasks_pending(const tasks *t)
{
    return t->chosen != NULL && t->chosen != t->jobs.running;
}

/* Whether the kernel chose that task in this cycle or later. */
static inline bool tasks_chosen_since(const tasks *t, uint64_t cycle)
{
    return t->chosen_cycle >= cycle;
}

typedef struct {
    uint16_t index; /* In the roster. */
    bool fresh;     /* It has not run before, or not since a gap. */
} tasks_choice;

static inline tasks_choice tasks_chosen(tasks *t, uint64_t cycle)
{
    if (G_UNLIKELY(t->chosen->index == ROSTER_NONE))
        jobs_enrol(&t->jobs, t->chosen, false, cycle);
    return (tasks_choice){t->chosen->index, !t->chosen->has_run};
}

/* The first half of a switch, just before the stack changes. */
G_ALWAYS_INLINE static inline void tasks_leave(tasks *t, uint64_t cycle)
{
    jobs_task *who = t->jobs.running;
    if (G_UNLIKELY(who == NULL))
        return;
    uint64_t own_cycles = jobs_own_cycles(&t->jobs, who, cycle);
    jobs_miss(&t->jobs, who, cycle);
    if (who->job == JOB_LEAVING)
        jobs_end(&t->jobs, who, EVENT_COMPLETE, cycle);
    who->own_cycles = own_cycles;
}

/* Says that the task with this index has the CPU. */
G_ALWAYS_INLINE static inline void tasks_hand_over(outlet *out, uint16_t index, uint64_t cycle)
{
    uint16_t old = out->task;
    out->task = index;
    if (index != old)
        jobs_put(out, EVENT_SWITCH, index, cycle, old, 0);
}

/* Makes the chosen task the one that runs, with no event of its own. */
G_ALWAYS_INLINE static inline void tasks_run_chosen(tasks *t, uint64_t cycle)
{
    t->jobs.running = t->chosen;
    t->chosen->has_run = true;
    t->jobs.clock_at_arrival = frames_own_clock(t->jobs.stack, cycle);
    if (G_UNLIKELY(!t->jobs.started))
        jobs_start(&t->jobs, t->all, cycle);
}

/* The second half, just after it has. */
G_ALWAYS_INLINE static inline void tasks_arrive(tasks *t, uint64_t cycle)
{
    tasks_run_chosen(t, cycle);
    tasks_hand_over(t->jobs.out, t->chosen->index, cycle);
}

/* Abandons every open job. */
void tasks_end(tasks *t, uint64_t cycle);

/* So does a switch that went unseen, after which no task's job is known. */
void tasks_lose(tasks *t, uint64_t cycle);

/* After tasks_lose, for a gap: nothing is known of any task, not even which it is. */
void tasks_lose_writes(tasks *t);
