/* SPDX-License-Identifier: Apache-2.0 */
/* Which calls must be followed to time the watched functions.
 *
 * A function ends when control is back in its caller, and after a tail call that is the caller of
 * some other function. So the *followed* functions are the watched ones and all that can reach one
 * without a call, and every call of a followed function is seen, with its return. */
#pragma once

#include "extract/selector.h"
#include "host/timeline/graph.h"

typedef struct {
    const code *code;
    graph *graph;
    /* These three are by the graph's nodes. */
    uint32_t *object; /* The index of the object that watches it, or CODE_NONE. */
    bool *followed;
    bool *switched;        /* It may end on another stack than its caller's. */
    bool through_pointers; /* A call through a register may reach a followed function. */
} reach;

/* With `any_pointer`, every function's address counts as taken. */
reach *reach_new(const code *c, const GPtrArray *objects, bool any_pointer);
void reach_free(reach *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reach, reach_free)

/* The index, in the arrays above, for an address. */
uint32_t reach_function_at(const reach *r, uint32_t address);

/* The function whose entry is this address, or NULL. */
const code_function *reach_function_entered_at(const reach *r, uint32_t address);

/* The object that watches a function whose entry is this address, or CODE_NONE. */
uint32_t reach_entry_at(const reach *r, uint32_t address);

/* Whether arriving at `to`, other than by a call, enters a watched function from outside. */
bool reach_enters(const reach *r, uint32_t from, uint32_t to);

bool reach_is_followed_call(const reach *r, const code_transfer *t);
bool reach_calls_setjmp(const reach *r, const code_transfer *t);

/* Whether control may go on, after this transfer, on another stack or in an outer frame. */
bool reach_may_switch(const reach *r, const code_transfer *t);
