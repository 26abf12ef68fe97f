/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the records that the ways through a stretch agree on, or their doubt. */
#include "host/timeline/settle/ways.h"

#include "host/timeline/settle/resumption.h"

#define MOST_OPEN_CALLS (1U << 20)

/* Writes a jump. `call` holds the sites that it may return to, if it is a call. */
static void put_jump(fetched *f, const code_transfer *t, meaning m, uint32_t to, uint64_t cycle,
                     const open_call *call)
{
    const open_call *open = f->calls->len > stretch_level(f)->first_call
                                ? &g_array_index(f->calls, open_call, f->calls->len - 1)
                                : NULL;
    if (m == MEANING_RETURN && (t->by_table ? open != NULL : terrain_is_site_of(open, to))) {
        to = t->by_table ? to : open->sites[0];
        g_array_set_size(f->calls, f->calls->len - 1);
    } else if (m == MEANING_RETURN || m == MEANING_SWITCH || f->calls->len > MOST_OPEN_CALLS) {
        stretch_forget_calls(f);
    } else if (m == MEANING_CALL && terrain_tracks(f->land, t)) {
        g_array_append_vals(f->calls, call, 1);
    }
    ledger_put(f->ledger, RECORD_JUMP, cycle, t->last, to);
}

bool ways_put_steps(fetched *f, const stretch *s, uint32_t last)
{
    g_autoptr(GSList) steps = NULL;
    uint64_t cycle = 0;
    for (uint32_t i = last; i != WALK_NO_STEP; i = walk_step_at(&f->walk, i)->before) {
        steps = g_slist_prepend(steps, (void *)walk_step_at(&f->walk, i));
        if (!stretch_cycle_of(s, walk_step_at(&f->walk, i)->to, &cycle))
            return false;
    }
    for (const GSList *at = steps; at != NULL; at = at->next) {
        const walk_step *step = at->data;
        stretch_cycle_of(s, step->to, &cycle);
        if (step->transfer != NULL)
            put_jump(f, step->transfer, step->meaning, step->to, cycle,
                     &(open_call){{step->transfer->next}, 1});
        else
            ledger_put(f->ledger, RECORD_STEP, cycle, step->to - (step->landed ? 0 : 2), step->to);
    }
    return true;
}

void ways_put_doubt(fetched *f, const stretch *s, uint64_t cycle)
{
    g_autoptr(GArray) most = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) these = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < f->walk.ways->len; i++) {
        g_array_set_size(these, 0);
        walk_arrivals(&f->walk, walk_way_at(&f->walk, i), these);
        if (these->len > most->len) {
            g_array_set_size(most, 0);
            g_array_append_vals(most, these->data, these->len);
        }
    }
    for (guint i = 0; i < MAX(most->len, 1); i++)
        ledger_doubt(f->ledger, RECORD_DOUBT_AMBIGUOUS, cycle, s->last,
                     i < most->len ? g_array_index(most, uint32_t, i) : CODE_NONE);
    stretch_forget_calls(f);
}

bool ways_join(fetched *f, open_call *call)
{
    level *v = stretch_level(f);
    v->starts[0] = v->starts[1] = walk_way_at(&f->walk, 0)->to;
    bool fits = true;
    for (guint i = 0; i < f->walk.ways->len; i++) {
        const walk_way *way = walk_way_at(&f->walk, i);
        if (way->to != v->starts[0])
            v->starts[1] = way->to;
        if (way->meaning != MEANING_CALL || terrain_is_site_of(call, way->transfer->next))
            continue;
        fits = fits && call->count < TERRAIN_MOST_SITES;
        if (fits)
            call->sites[call->count++] = way->transfer->next;
    }
    return fits;
}

/* Whether the stretch was the wrong side of a branch, which the core then took back. */
static bool is_misprediction(const fetched *f, const stretch *s)
{
    const code_transfer *t = terrain_transfer_from(f->land, s->target.word);
    for (unsigned i = 0; i < 2 && t-- > f->land->code->transfers; i++)
        if (t->conditional && TERRAIN_WORD(t->next) == s->target.word &&
            s->last - TERRAIN_WORD(t->target) < 4 * f->land->core->speculation_words)
            return true;
    return false;
}

/* Writes the return from a trap. Returns true if the stretch goes on after it, and trims it. */
static bool put_trap_return(fetched *f, stretch *s, walk_way way, uint64_t cycle)
{
    if (f->levels->len == 1) {
        stretch_forget_calls(f);
        ledger_stray_return(f->ledger, way.transfer, cycle, way.to);
    } else {
        ledger_put_return(f->ledger, cycle, way.transfer->last);
        resumption_take(f, TERRAIN_WORD(way.to), true);
    }
    if (way.unseen)
        s->first = (fetch){TERRAIN_WORD(way.to), cycle};
    return way.unseen;
}

bool ways_settle_jump(fetched *f, stretch *s)
{
    stretch_walk(f, s, WALK_NOWHERE);
    const walk *w = &f->walk;
    stretch_start_within(f, stretch_level(f), s->target.word);
    if ((w->ways->len == 0 || walk_way_at(w, 0)->rank > RANK_USUAL) && is_misprediction(f, s))
        return false;
    const code *c = f->land->code;
    if (code_function_at(c, s->last) == CODE_NONE && w->ways->len == 0 &&
        code_function_at(c, s->last - 4 * f->land->core->most_words) == CODE_NONE) {
        /* Code that the image does not hold, such as a boot ROM's. */
        ledger_put(f->ledger, RECORD_JUMP, s->target.cycle, s->last, s->target.word);
        return false;
    }
    if (w->ways->len == 0 || (walk_way_at(w, 0)->rank == RANK_WILD &&
                              walk_way_at(w, 0)->transfer->kind == TRANSFER_RETURN &&
                              !reach_may_switch(f->land->reach, walk_way_at(w, 0)->transfer) &&
                              code_function_at(c, s->target.word) != CODE_NONE &&
                              !reach_function_entered_at(f->land->reach, s->target.word))) {
        ledger_mismatch(f->ledger, s->target.cycle, s->last, s->target.word);
        return false;
    }
    walk_way way = *walk_way_at(w, 0);
    open_call call = {.count = 0};
    bool sure = ways_join(f, &call) && walk_agrees(w) && ways_put_steps(f, s, way.steps);
    uint64_t cycle = s->target.cycle;
    if (way.unseen)
        stretch_cycle_of(s, way.to, &cycle);
    if (!sure)
        ways_put_doubt(f, s, cycle);
    if (way.meaning == MEANING_TRAP_RETURN) {
        bool goes_on = put_trap_return(f, s, way, cycle);
        /* If tasks change here, the next one's time is in doubt too. */
        if (!sure)
            ledger_doubt(f->ledger, RECORD_DOUBT_AMBIGUOUS, cycle, s->last, CODE_NONE);
        return goes_on;
    }
    if (sure && way.transfer != NULL)
        put_jump(f, way.transfer, way.meaning, way.to, s->target.cycle, &call);
    return false;
}

void ways_settle_pending(fetched *f, unsigned count)
{
    for (; count > 0; count--) {
        level *v = stretch_level(f);
        stretch s = v->pending[0];
        memmove(v->pending, v->pending + 1, --v->pending_count * sizeof s);
        ways_settle_jump(f, &s);
        stretch_clear(&s);
    }
}
