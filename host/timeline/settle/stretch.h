/* SPDX-License-Identifier: Apache-2.0 */
/* Stretches of fetches, and the state that fetched.c, ways.c and resumption.c share. */
#pragma once

#include "host/timeline/settle/fetched.h"
#include "host/timeline/settle/walk.h"

#define STRETCH_MOST_PENDING 4

typedef struct {
    uint32_t word;
    uint64_t cycle;
} fetch;

/* The fetches from one reported break to the next. Unreported ones may lie between, but none after
 * a reported fetch. */
typedef struct {
    fetch first;     /* Where the break before it led. */
    uint32_t last;   /* The last word before its own break. */
    fetch target;    /* Where that led. */
    GArray *fetches; /* Of fetch: the FILTER_PASS words that it ran over. NULL for none. */
} stretch;

/* The main program, or a handler. */
typedef struct {
    stretch pending[STRETCH_MOST_PENDING + 1]; /* Those that a trap may yet undo, or has ended. */
    unsigned pending_count;
    uint32_t starts[2]; /* Where in its first word the next stretch to be settled begins. */
    guint first_call;
    bool fresh; /* Nothing has ended a stretch in it yet. */
} level;

struct fetched {
    ledger *ledger;
    const terrain *land;
    walk walk;
    GArray *levels;     /* Of level: one more than the ledger has traps. */
    GArray *calls;      /* Of open_call. */
    GHashTable *parked; /* See walk_goal. */
    stretch current;
    bool begun; /* A break has been seen since the start or the last gap. */
    bool after_gap;
};

static inline level *stretch_level(const fetched *f)
{
    return &g_array_index(f->levels, level, f->levels->len - 1);
}

static inline void stretch_start_within(const fetched *f, level *v, uint32_t word)
{
    v->starts[0] = word;
    v->starts[1] = f->land->compressed ? word + 2 : word;
}

static inline void stretch_clear(stretch *s)
{
    g_clear_pointer(&s->fetches, g_array_unref);
}

static inline uint32_t stretch_flags_at(const fetched *f, uint32_t word)
{
    return filter_flags_at(f->ledger->filter, word);
}

/* Whether no unreported break can lie within it. */
static inline bool stretch_is_whole(const fetched *f, const stretch *s)
{
    return f->ledger->filter->flow || (stretch_flags_at(f, s->first.word) & FILTER_PASS) != 0;
}

static inline void stretch_forget_calls(fetched *f)
{
    g_array_set_size(f->calls, stretch_level(f)->first_call);
}

/* When the word at `address` was fetched. Fails if that was not reported. */
bool stretch_cycle_of(const stretch *s, uint32_t address, uint64_t *cycle);

/* Where the trap that ended a level's last stretch can have been taken. */
walk_span stretch_trap_window(const fetched *f, const level *v);

/* Fills the walk with the ways through it. `stop` is as in walk_goal. */
void stretch_walk(fetched *f, const stretch *s, walk_span stop);

/* The transfers that can have caused its break: the first, or the one `after`; NULL at the end. */
const code_transfer *stretch_near_break(const fetched *f, const stretch *s,
                                        const code_transfer *after);

/* Whether the code names its break's target in one of those. */
bool stretch_is_direct(const fetched *f, const stretch *s);
