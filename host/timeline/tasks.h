/* SPDX-License-Identifier: Apache-2.0 */
/* Follows a kernel's tasks and their jobs by its writes. The call tracker says when the CPU really
 * changes hands, since only it sees the stack change. */
#pragma once

#include "host/timeline/frames.h"
#include "host/timeline/kernel.h"

typedef struct tasks tasks;

/* Borrows all three. `stack` is always the running task's. */
tasks *tasks_new(const timeline_setup *setup, roster *all, frames *stack);
void tasks_free(tasks *t);

/* Takes a write. Returns false if it shows that a switch went unseen. */
bool tasks_take_write(tasks *t, const record *r);

/* Takes a jump. Returns true if it arrives at a handler that gives an interrupt's cause. */
bool tasks_take_jump(tasks *t, const record *r);

/* Whether it is known which task runs. It is not from a gap until the next switch. */
bool tasks_sure(const tasks *t);

/* Whether the kernel names another task than the one that runs. */
bool tasks_pending(const tasks *t);

/* Whether the kernel chose that task in this cycle or later. */
bool tasks_chosen_since(const tasks *t, uint64_t cycle);

typedef struct {
    uint16_t index; /* In the roster. */
    bool fresh;     /* It has not run before, or not since a gap. */
} tasks_choice;

tasks_choice tasks_chosen(tasks *t);

/* A switch: the first just before the stack changes, and the second just after. */
void tasks_leave(tasks *t, uint64_t cycle);
void tasks_arrive(tasks *t, uint64_t cycle);

/* Abandons every open job. */
void tasks_end(tasks *t, uint64_t cycle);

/* So does a gap, after which nothing is known of any task. */
void tasks_lose(tasks *t, uint64_t cycle);
