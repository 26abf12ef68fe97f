/* SPDX-License-Identifier: Apache-2.0 */
/* Stages: all that makes events besides the call tracker.
 *
 *     records -> call tracker and each stage's `take` -> each stage's `pass` in turn -> the sink
 *
 * A stage is one `const stage`, listed in stage.c. Any of its functions may be NULL. */
#pragma once

#include "host/timeline/calls.h"
#include "host/timeline/needs.h"

/* A stage's surroundings in one play. It outlives the stage's state. */
typedef struct {
    const timeline_setup *setup;
    timeline_summary *summary;
    outlet *out;  /* For `take`: shared with the call tracker, so events stay in order. */
    outlet *next; /* For `pass`. Its `wanted` says what the later stages and the sink want. */
    /* `create` sets these two. A stage that asks for jumps only later may get no more than the
     * returns from traps, and the jump after each. */
    uint32_t records; /* The RECORD_BIT of each kind that `take` is to get; `take` may change it. */
    uint32_t events;  /* The EVENT_BIT of each kind that `pass` needs; 0 leaves `pass` out. */
} stage_site;

typedef struct {
    /* Says what it needs to see, or refuses. */
    bool (*plan)(const timeline_setup *setup, needs *n, GError **error);
    /* Returns its state, or NULL if it has nothing to do in this play, and then costs nothing. */
    void *(*create)(stage_site *site);
    /* Takes a run of settled records, just after the call tracker has; see stage_take_each. */
    void (*take)(void *state, const record *first, const record *end);
    /* Takes the events that it needs and those wanted after it, up to EVENT_END, and puts them in
     * `next`: it may add, drop and hold back events. */
    void (*pass)(void *state, const event *events, size_t count);
    void (*destroy)(void *state);
} stage;

/* The body of a `take`: it hands on the records of the kinds that the stage asks for. */
G_ALWAYS_INLINE static inline void stage_take_each(const stage_site *site, void *state,
                                                   const record *r, const record *end,
                                                   void (*take)(void *, const record *))
{
    do {
        if ((site->records >> r->kind & 1) != 0)
            take(state, r);
    } while (++r < end);
}

/* Ends with NULL. */
extern const stage *const stages[];

typedef struct stage_set stage_set;

/* `out` leads to the sink, and is changed to lead there through the stages. Borrows all three. */
stage_set *stage_set_new(const timeline_setup *setup, outlet *out, timeline_summary *summary);
void stage_set_free(stage_set *set);

bool stage_set_takes_jumps(const stage_set *set);

/* Gives settled records to the call tracker and the stages. */
void stage_set_take(stage_set *set, calls *c, const record *records, size_t count);

/* Delivers the events that no stage holds back. */
void stage_set_flush(stage_set *set);
