/* SPDX-License-Identifier: Apache-2.0 */
/* Finds every way in which the code can have run, given a stretch of fetches with no break. */
#pragma once

#include "host/timeline/settle/terrain.h"

#define WALK_NO_STEP UINT32_MAX
#define WALK_ANYWHERE UINT32_MAX

/* Something that means something, and left no break: a jump onto the prefetch, or an arrival. Ways
 * that did the same share their steps. */
typedef struct {
    uint32_t before; /* An index, or WALK_NO_STEP. */
    meaning meaning;
    const code_transfer *transfer; /* NULL for an arrival. */
    uint32_t to;
    bool landed; /* Of an arrival: by a jump. */
} walk_step;

/* One way through the stretch, and how it ends. */
typedef struct {
    uint32_t steps;                /* The index of the last, or WALK_NO_STEP. */
    const code_transfer *transfer; /* NULL if it ends with no jump. */
    uint32_t to;                   /* Where control goes on. */
    meaning meaning;
    rank rank;
    bool unseen; /* A return from a trap that left no break. */
} walk_way;

typedef struct {
    uint32_t first; /* first > last holds nothing. */
    uint32_t last;
} walk_span;

#define WALK_NOWHERE ((walk_span){1, 0})

typedef struct {
    uint32_t last;      /* The last word fetched. */
    uint32_t target;    /* The word that the break led to, or WALK_ANYWHERE. Unused with `stop`. */
    walk_span stop;     /* If a trap ended the stretch: where it may have been taken. */
    walk_span resume;   /* Where a return from a trap is expected to lead. */
    GHashTable *parked; /* The words at which other tasks have left; NULL for none. */
    const open_call *calls; /* The followed calls that are known to be open, the latest last. */
    size_t call_count;
} walk_goal;

typedef struct {
    const terrain *land;
    GArray *paths;
    GArray *steps; /* Of walk_step. */
    GArray *ways;  /* Of walk_way: those of the lowest rank found. */
    const walk_goal *goal;
} walk;

void walk_init(walk *w, const terrain *land);
void walk_clear(walk *w);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk, walk_clear)

/* Adds a place where the stretch may have begun to run. */
void walk_start(walk *w, uint32_t address, bool landed);

/* Fills `ways` and `steps`, and forgets the starts. */
void walk_run(walk *w, const walk_goal *goal);

static inline const walk_way *walk_way_at(const walk *w, guint index)
{
    return &g_array_index(w->ways, walk_way, index);
}

static inline const walk_step *walk_step_at(const walk *w, uint32_t index)
{
    return &g_array_index(w->steps, walk_step, index);
}

static inline bool walk_holds(walk_span span, uint32_t address)
{
    return address >= span.first && address <= span.last;
}

/* The trap that ended the stretch is known to be an exception, or not to be one. Where the ways
 * differ only in that, keeps those that fit. */
void walk_narrow(walk *w, bool exception);

/* Whether all ways give the same events. */
bool walk_agrees(const walk *w);

/* Appends, to an array of uint32_t, each watched entry and counted arrival on a way. */
void walk_arrivals(const walk *w, const walk_way *way, GArray *addresses);
