/* SPDX-License-Identifier: Apache-2.0 */
/* Tells which counts are equal in every run. What flows into a vertex of a graph flows out, so all
 * counts are sums of those of a few edges. Those edges get random 64-bit numbers: then two sums
 * are equal in every run if they are equal here. */
#pragma once

#include "extract/code_private.h"

typedef struct {
    uint32_t from, to;
    uint64_t flow;
} flow_edge;

/* Vertex 0 is the outside, and the first edge leads in from it. Each cycle must have an edge to a
 * vertex that is no later. Drops the edges that cannot be reached, and adds a way out of each
 * endless loop. Returns the flow through each vertex, 0 if it is not reached; the caller owns it.
 */
uint64_t *flows_circulate(GArray *edges, uint32_t vertex_count);

/* The flows through one function of an image. */
typedef struct {
    const code *c;
    GArray *starts;     /* Of uint32_t, ascending: each block's address. */
    uint64_t *through;  /* For the outside, and then each block. NULL if some way is unknown. */
    GPtrArray *leavers; /* Of code_transfer: the calls that got a way out. */
} flows;

/* A call gets a way out if it cannot return. With `wary`, it does if it may not. */
flows *flows_new(const code *c, uint32_t function, bool wary);
void flows_free(void *data);

/* The flow through an instruction, or 0 if it is unknown. */
uint64_t flows_at(const flows *f, uint32_t address);

/* The sum over an array of addresses, or 0 if any is unknown. */
uint64_t flows_sum(const flows *f, const GArray *addresses);
