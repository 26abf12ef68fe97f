/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks and their jobs by its writes. The call tracker says when the CPU really
 * changes hands, since only it sees the stack change. */
#pragma once

#include "host/timeline/frames.h"
#include "host/timeline/task_memory.h"

/* Its members are for tasks.c, and for the functions here. */
typedef struct {
    const kernel *kernel;
    task_memory memory;
    roster *roster;
    frames *stack;
    GPtrArray *all;
    address_map numbers;  /* From a task's address to its place in `all`, from 1. */
    GArray *code;         /* Of kernel_place: those that are code. */
    struct task *running; /* NULL before the first switch, and after a gap. */
    struct task *chosen;
    uint64_t chosen_cycle;
    bool chosen_in_trap;
    uint64_t clock_at_arrival;
    bool started; /* Jobs begin only once the scheduler has. */
    bool lost;
} tasks;

/* Borrows all three. `stack` is always the running task's. */
tasks *tasks_new(const timeline_setup *setup, roster *all, frames *stack);
void tasks_free(tasks *t);

/* Takes a write. Returns false if it shows that a switch went unseen. */
bool tasks_take_write(tasks *t, const record *r);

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
    return t->running != NULL || !t->lost;
}

/* Whether the kernel names another task than the one that runs. */
static inline bool tasks_pending(const tasks *t)
{
    return t->chosen != NULL && t->chosen != t->running;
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

tasks_choice tasks_chosen(tasks *t);

/* A switch: the first just before the stack changes, and the second just after. The first returns
 * the choice. */
tasks_choice tasks_leave(tasks *t, uint64_t cycle);
void tasks_arrive(tasks *t, uint64_t cycle);

/* Abandons every open job. */
void tasks_end(tasks *t, uint64_t cycle);

/* So does a gap, after which nothing is known of any task. */
void tasks_lose(tasks *t, uint64_t cycle);
