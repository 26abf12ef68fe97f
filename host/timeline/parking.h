/* SPDX-License-Identifier: Apache-2.0 */
/* The call stacks of the tasks that do not have the CPU. */
#pragma once

#include "host/timeline/frames.h"

/* All that the call tracker knows of one task. */
typedef struct {
    frames stack;
    unsigned beneath;
    GArray *marks;     /* NULL in a free place. */
    frames_ended trap; /* It left as this ended; or else in a call, and it resumes by a return. */
    uint64_t cycle;    /* When it left. */
} parked;

/* It starts as zeros. */
typedef struct {
    parked *places; /* By task. */
    size_t count;
} parking;

void parking_clear(parking *p);

/* NULL if it is not there. */
static inline parked *parking_find(const parking *p, uint16_t task)
{
    return task < p->count && p->places[task].marks != NULL ? &p->places[task] : NULL;
}

/* Makes the task's place, or frees it. */
void parking_make_room(parking *p, uint16_t task, uint64_t cycle);

/* The task's place, to be filled in. */
static inline parked *parking_claim(parking *p, uint16_t task, uint64_t cycle)
{
    if (G_UNLIKELY(task >= p->count || p->places[task].marks != NULL))
        parking_make_room(p, task, cycle);
    return &p->places[task];
}

/* The interrupts that are open on a stack end for now as it is parked, and go on when it is back.
 */
void parking_suspend(const frames *stack, uint64_t cycle);
void parking_continue(frames *stack, uint64_t cycle);

/* Leaves its calls unfinished, if it is there. */
void parking_drop(parking *p, uint16_t task, uint64_t cycle);
void parking_drop_all(parking *p, uint64_t cycle);
