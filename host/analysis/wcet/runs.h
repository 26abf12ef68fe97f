/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts a function's calls in a flow trace into runs. A run is the straight code from the target of
 * one jump to the next jump, over any branches that were not taken; it is what the trace times. */
#pragma once

#include "host/analysis/wcet/wcet.h"

typedef struct {
    uint32_t start;  /* Where it began. */
    uint32_t origin; /* The jump that ended it. */
    uint32_t target;
    bool disturbed;  /* A trap or another task came in between. */
    uint64_t cycles; /* Exec time. */
} run;

/* Calls can overlap, in tasks and handlers, so each has a state: what `begin` returns. A recursive
 * call is part of the outer one. */
typedef struct {
    void *(*begin)(void *context);
    void (*take)(void *context, void *call, const run *r);
    /* `exit` is NULL if the call is unfinished. It may have more exec time than its runs, by
     * `extra_cycles`, if it was disturbed. */
    void (*end)(void *context, void *call, const event *exit, uint64_t extra_cycles);
} run_sink;

/* The object that watches the function at this entry, or EVENT_NO_OBJECT. */
uint32_t runs_object(const recording *r, uint32_t entry);

/* Plays all traces. It stops once `*refusal` is set, which the sink may do too. */
G_GNUC_WARN_UNUSED_RESULT bool runs_play(const wcet_request *request, uint32_t entry,
                                         const run_sink *sink, void *context, char **refusal,
                                         GError **error);
