/* SPDX-License-Identifier: Apache-2.0 */
/* A walk over the code from one sighting, along every branch, up to the next ones. */
#pragma once

#include "extract/survey.h"

/* How a walk left a block. With neither, it branched or stopped. */
typedef struct {
    uint32_t node;  /* It sighted this one, unless that is NODE_NONE. */
    uint32_t block; /* It went on to this one, unless that is 0. */
} block_end;

typedef struct {
    survey *s;
    const outline *o;
    GArray *waiting; /* The sightings that were reached, in order. */

    /* Of the walk in hand. */
    uint32_t node;         /* Where it started; NODE_NONE outside an inlined copy. */
    const sighting *start; /* Or NULL. */
    GHashTable *next;      /* The nodes sighted next, plus 1. */
    GHashTable *visited;   /* From each address jumped to, plus 1, to its index in `ends`. */
    GHashTable *positions; /* The anchors that it passed, by their position in the source. */
    GArray *queue;         /* Of pairs: an address, and whether a jump leads there. */
    GHashTable *entered;   /* Those among `passed` whose code it ran. */
    GArray *passed;        /* The nodes of the marks that its jumps passed by. */
    GArray *forks;         /* Where its branches lead: indices into `ends`. */
    GArray *ends;          /* Of block_end, for the start and then each entry of the queue. */
    uint32_t met;          /* The node at which it stopped last. */
    rest rest;             /* The most that its decision has after a last branch. */
    bool reshaped;
    bool has_stranger; /* It passed a branch that is not its own node's. */
} walk;

/* For sets of nodes, such as `next`. */
static inline bool walk_has(GHashTable *set, uint32_t value)
{
    return g_hash_table_contains(set, GUINT_TO_POINTER(value + 1));
}

static inline bool walk_put(GHashTable *set, uint32_t value)
{
    return g_hash_table_add(set, GUINT_TO_POINTER(value + 1));
}

/* Fills in the walk in hand. With no `start`, it begins at the entry of the function. */
void walk_code(walk *w, uint32_t node, const sighting *start);

/* Puts a sighting on `waiting`, unless it has been reached that way. */
void walk_arrive(walk *w, uint32_t index, bool first_turn);

/* How many nodes lie between the walk's and `to`, on a way with no other decision; or NODE_NONE. */
uint32_t walk_distance(const walk *w, uint32_t to);
