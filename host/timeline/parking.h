/* SPDX-License-Identifier: Apache-2.0 */
/* The call stacks of the tasks that do not have the CPU. */
#pragma once

#include "host/timeline/frames.h"

/* All that the call tracker knows of one task. */
typedef struct {
    frames stack;
    unsigned beneath;
    GArray *marks;
    bool by_trap; /* It left as `trap` ended; otherwise in a call, and it resumes by a return. */
    frame trap;
    uint64_t cycle; /* When it left. */
} parked;

typedef struct parking parking;

parking *parking_new(void);
void parking_free(parking *p);

/* Takes over a task's stack and marks. An interrupt that is open on it ends for now. */
void parking_put(parking *p, uint16_t task, const parked *state);

/* NULL if it is not there. */
const parked *parking_find(const parking *p, uint16_t task);

/* Hands it back, with the time between counted as stolen. */
parked parking_take(parking *p, uint16_t task, uint64_t cycle);

/* Goes on with the interrupts that are open on a stack that was handed back. */
void parking_continue(frames *stack, uint64_t cycle);

/* Leaves its calls unfinished, if it is there. */
void parking_drop(parking *p, uint16_t task, uint64_t cycle);
void parking_drop_all(parking *p, uint64_t cycle);
