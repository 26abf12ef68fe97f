/* SPDX-License-Identifier: Apache-2.0 */
/* The ways from one function into another: jumps, jump tables, running on, calls and pointers.
 *
 * The nodes are the code's functions, then one for code that no function holds, and last one for
 * wherever a pointer leads. */
#pragma once

#include "extract/code.h"

typedef struct graph graph;

/* The edges that count only on request. */
enum {
    GRAPH_CALLS = 1,
    GRAPH_STRAY_JUMPS = 2, /* Transfers out of code that no function holds. */
    GRAPH_STRAY_RUNS = 4,  /* Such code running on into a function. */
    GRAPH_STRAYS = GRAPH_STRAY_JUMPS | GRAPH_STRAY_RUNS,
};

typedef struct {
    bool backwards; /* Marks what leads to a marked node, and not what one leads to. */
    bool no_runs;   /* Leaves out running on, which after a call is often only a possibility. */
    unsigned also;  /* Of the above. */
    const bool *pointed; /* By node: a pointer may lead there. NULL for none. */
} graph_rule;

static inline uint32_t graph_node_of(const code *c, uint32_t function)
{
    return function != CODE_NONE ? function : c->function_count;
}

static inline uint32_t graph_pointer_node(const code *c)
{
    return c->function_count + 1;
}

static inline size_t graph_node_count(const code *c)
{
    return (size_t)c->function_count + 2;
}

graph *graph_new(const code *c);
void graph_free(graph *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_free)

/* Extends `marks`, which has one for each node, as far as the rule's edges go. */
void graph_spread(const graph *g, bool *marks, graph_rule rule);
