/* SPDX-License-Identifier: Apache-2.0 */
/* The call tracker: reads each jump by the instruction that it leaves, and keeps the stack. */
#pragma once

#include "host/timeline/outlet.h"
#include "host/timeline/timeline.h"
#include "host/trace/record.h"

typedef struct calls calls;

/* Borrows all three. */
calls *calls_new(const timeline_setup *setup, outlet *out, timeline_summary *summary);
void calls_free(calls *c);

/* The addresses whose jumps it needs, among them every return from a trap; NULL if it may need any.
 */
const address_map *calls_origins(const calls *c);

/* Who is told of records. They come in runs, after the tracker has taken the first of the run. It
 * makes no event for the others, so events stay in order. */
typedef struct {
    const uint32_t *records; /* The RECORD_BIT of each kind that matters. `take` may change it. */
    void (*take)(void *context, const record *first, const record *end); /* Or NULL. */
    void *context;
} calls_listener;

/* Takes one or more settled records: each jump's origin exact, and no RECORD_FETCH among them. */
void calls_take(calls *c, const record *records, size_t count, calls_listener listener);

/* Leaves every open call unfinished. */
void calls_end(calls *c, uint64_t cycle);
