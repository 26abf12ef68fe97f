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

/* Takes one or more settled records: each jump's origin exact, and no RECORD_FETCH among them. */
void calls_take(calls *c, const record *records, size_t count);

/* Leaves every open call unfinished. */
void calls_end(calls *c, uint64_t cycle);
