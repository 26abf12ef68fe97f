/* SPDX-License-Identifier: Apache-2.0 */
/* Where a stretch of fetches can have begun and ended. */
#include "host/timeline/settle/stretch.h"

/* A trap is taken further down the pipeline than a jump, by at most this many words. */
#define TRAP_LAG_WORDS 4U

bool stretch_cycle_of(const stretch *s, uint32_t address, uint64_t *cycle)
{
    for (guint i = 0; s->fetches != NULL && i < s->fetches->len; i++) {
        if (g_array_index(s->fetches, fetch, i).word == TERRAIN_WORD(address)) {
            *cycle = g_array_index(s->fetches, fetch, i).cycle;
            return true;
        }
    }
    *cycle = s->first.cycle;
    return s->first.word == TERRAIN_WORD(address);
}

/* Starts the walk wherever the stretch can have begun, as far as that matters from `from` on. */
static void add_starts(fetched *f, const stretch *s, uint32_t from)
{
    walk *w = &f->walk;
    uint32_t word = s->fetches != NULL ? g_array_index(s->fetches, fetch, 0).word - 4 : s->last;
    uint32_t lowest = MIN(from, word);
    lowest -= MIN(lowest, 4 * (f->land->core->most_words + 2));
    bool whole = stretch_is_whole(f, s);
    for (word = whole ? s->first.word : word;; word -= 4) {
        uint32_t flags = stretch_flags_at(f, word);
        if (word == s->first.word) {
            walk_start(w, stretch_level(f)->starts[0], true);
            walk_start(w, stretch_level(f)->starts[1], true);
        }
        if ((flags & FILTER_PASS) != 0 || whole)
            return;
        if ((flags & FILTER_TO) == 0 || word <= lowest) {
            walk_start(w, word, true);
            walk_start(w, f->land->compressed ? word + 2 : word, true);
        }
        if (word <= lowest)
            return;
    }
}

walk_span stretch_trap_window(const fetched *f, const level *v)
{
    uint32_t last = v->pending[v->pending_count - 1].last;
    uint32_t lag_bytes =
        4 * MAX(f->land->core->most_words + TRAP_LAG_WORDS, f->land->core->speculation_words);
    return (walk_span){last - MIN(last, lag_bytes), last + MIN(4, UINT32_MAX - last)};
}

void stretch_walk(fetched *f, const stretch *s, walk_span stop)
{
    const level *v = stretch_level(f);
    walk_goal goal = {.last = s->last,
                      .target = s->target.word,
                      .stop = stop,
                      .resume = f->levels->len > 1 ? stretch_trap_window(f, v - 1) : WALK_NOWHERE,
                      .parked = f->parked,
                      .calls = (const open_call *)(void *)f->calls->data + v->first_call,
                      .call_count = f->calls->len - v->first_call};
    add_starts(f, s, stop.first <= stop.last ? TERRAIN_WORD(stop.first) : s->last);
    walk_run(&f->walk, &goal);
}

const code_transfer *stretch_near_break(const fetched *f, const stretch *s,
                                        const code_transfer *after)
{
    const terrain *land = f->land;
    const code_transfer *t =
        after != NULL ? after + 1 : terrain_transfer_near(land, s->last, land->core->most_words);
    return t < terrain_transfers_end(land) && terrain_tail(land, t) <= s->last ? t : NULL;
}

bool stretch_is_direct(const fetched *f, const stretch *s)
{
    for (const code_transfer *t = stretch_near_break(f, s, NULL); t != NULL;
         t = stretch_near_break(f, s, t))
        if (t->target != CODE_NONE && TERRAIN_WORD(t->target) == s->target.word)
            return true;
    return false;
}
