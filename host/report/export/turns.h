/* SPDX-License-Identifier: Apache-2.0 */
/* The turns that jobs and interrupts take on the CPU, for the formats that draw a schedule. What
 * runs outside any job, as an idle task does, gets a job that has no completion. */
#pragma once

#include "host/report/export/scene.h"

typedef enum {
    TURN_ACTIVATE,
    TURN_START,
    TURN_RESUME,
    TURN_PREEMPT,
    TURN_WAIT,    /* It loses the CPU, blocked. */
    TURN_RELEASE, /* That wait is over. */
    TURN_TERMINATE,
} turn_kind;

typedef struct {
    uint64_t cycle;
    turn_kind kind;
    mark_edge edge;
    uint16_t who; /* In the roster. */
    uint64_t instance;
    uint16_t task; /* Whose stack is in use. */
    bool running;  /* It had the CPU until now. */
} turn;

typedef void turn_sink(void *context, const turn *t);

typedef struct {
    turn_sink *sink;
    void *context;
    GArray *jobs;       /* By roster index. */
    GArray *interrupts; /* Those that are open. */
    uint16_t task;
    bool unsettled; /* The CPU may have changed hands at `cycle`. */
    uint64_t cycle;
    struct turn_job *holder;
} turns;

void turns_init(turns *t, turn_sink *sink, void *context);
void turns_clear(turns *t);

/* Takes every mark, before the format writes anything else for it. */
void turns_take_slowly(turns *t, const mark *m);
static inline void turns_take(turns *t, const mark *m)
{
    if (G_UNLIKELY(t->unsettled || m->kind > MARK_EXIT))
        turns_take_slowly(t, m);
}

/* The latest job of a task or an interrupt. */
uint64_t turns_instance(const turns *t, uint16_t who);
