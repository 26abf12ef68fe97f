/* SPDX-License-Identifier: Apache-2.0 */
/* Finds where a trap on the bus was taken, from where its handler resumes. */
#include "host/timeline/settle/resumption.h"

#include "host/timeline/settle/vectors.h"
#include "host/timeline/settle/ways.h"

/* A core that follows jumps ahead of time has fetched whole stretches past the instruction that
 * traps, but through one register at most. Drops them. Fails if it is unsure how many they are. */
static bool undo_speculation(fetched *f, uint32_t word, bool exception)
{
    level *v = stretch_level(f);
    unsigned kept = 0;
    uint32_t ahead_words = 0;
    unsigned through_registers = 0;
    bool matters = false;
    for (unsigned i = v->pending_count; i > 0 && through_registers < 2; i--) {
        const stretch *s = &v->pending[i - 1];
        bool whole = stretch_is_whole(f, s);
        uint32_t past_words = ahead_words + (s->last + 4 - word) / 4; /* Its own included. */
        if (word <= s->last + 4 && (!whole || word >= s->first.word) &&
            past_words <= f->land->core->speculation_words + 1 && (!exception || past_words > 1) &&
            (word <= s->last || ahead_words == 0)) {
            if (kept > 0 && matters)
                return false;
            kept = MAX(kept, i);
        }
        ahead_words += whole ? (s->last - s->first.word) / 4 + 1 : 1;
        if (i == 1)
            break;
        through_registers += !stretch_is_direct(f, s - 1);
        for (const code_transfer *t = stretch_near_break(f, s - 1, NULL); t;
             t = stretch_near_break(f, s - 1, t))
            matters = matters || (kept > 0 && terrain_meaning(f->land, t, s->first.word) != 0);
    }
    while (kept > 0 && v->pending_count > kept)
        stretch_clear(&v->pending[--v->pending_count]);
    return true;
}

/* Whether the core can have run ahead from `word` into this stretch, by an unreported jump. */
static bool ran_ahead_unseen(const fetched *f, const stretch *s, uint32_t word)
{
    uint32_t reach_bytes = 4 * f->land->core->speculation_words;
    for (const code_transfer *t = terrain_transfer_from(f->land, word);
         !stretch_is_whole(f, s) && t < terrain_transfers_end(f->land) &&
         t->last - word < reach_bytes;
         t++)
        if (t->target == CODE_NONE || s->last - TERRAIN_WORD(t->target) < reach_bytes)
            return true;
    return false;
}

/* Walks up to the trap that ended the stretch. Fails, having walked up to wherever that can have
 * been, unless it was at `word`, where the handler resumes. */
static bool walk_to_trap(fetched *f, const stretch *s, uint32_t word, bool known)
{
    walk_span window = stretch_trap_window(f, stretch_level(f));
    const walk *w = &f->walk;
    if (known) {
        stretch_walk(f, s, (walk_span){word, word + (f->land->compressed ? 2 : 0)});
        if (w->ways->len > 0 && walk_way_at(w, 0)->rank < RANK_WILD &&
            (walk_holds(window, word) || walk_way_at(w, 0)->transfer != NULL))
            return true;
    }
    if (known && ran_ahead_unseen(f, s, word)) {
        g_array_set_size(w->ways, 0);
        g_array_append_vals(w->ways, &(walk_way){WALK_NO_STEP, .to = word}, 1);
        return true;
    }
    stretch_walk(f, s, window);
    return false;
}

/* Closes the latest trap. Returns false if it came straight after a return from another. */
static bool close_trap(fetched *f, uint32_t word, bool known)
{
    ledger *l = f->ledger;
    ways_settle_pending(f, stretch_level(f)->pending_count);
    stretch_forget_calls(f);
    g_array_set_size(f->levels, f->levels->len - 1);
    record entry = ledger_reopen(l);
    bool raised = vectors_at(f->land->vectors, entry.to) == VECTOR_EXCEPTION;
    bool sure =
        !known || f->land->core->speculation_words == 0 || undo_speculation(f, word, raised);
    ways_settle_pending(f, stretch_level(f)->pending_count - 1);

    level *v = stretch_level(f);
    stretch *s = &v->pending[0];
    s->target.cycle = entry.cycle;
    const walk *w = &f->walk;
    bool fits = walk_to_trap(f, s, word, known);
    kinds_verdict kind = ledger_kind(l, &entry);
    if (kind == KINDS_EXCEPTION || kind == KINDS_INTERRUPT)
        walk_narrow(&f->walk, kind == KINDS_EXCEPTION);
    for (guint i = 0; i < w->ways->len && known && !fits; i++)
        g_hash_table_add(f->parked, GUINT_TO_POINTER(TERRAIN_WORD(walk_way_at(w, i)->to)));
    walk_way way = w->ways->len > 0 ? *walk_way_at(w, 0) : (walk_way){WALK_NO_STEP, .to = s->last};
    bool chained = way.meaning == MEANING_TRAP_RETURN && f->levels->len > 1;
    if (fits)
        ways_join(f, &(open_call){.count = 0});
    else
        stretch_start_within(f, v, word);
    /* A jump whose target was first fetched after the handler has no time before it, and a return
     * from a trap that left no break hides what ran after it. */
    sure = sure && walk_agrees(w) && !way.unseen && (chained || way.meaning == MEANING_NONE);
    if (!(sure && ways_put_steps(f, s, way.steps)) && known)
        ways_put_doubt(f, s, s->target.cycle);
    stretch_clear(s);
    v->pending_count = 0;

    bool exception = way.transfer != NULL && way.transfer->kind == TRANSFER_TRAP;
    if (chained) {
        ledger_put_return(l, entry.cycle, way.transfer->last);
        ledger_close_trap(l, &entry, false, LEDGER_RESUME, LEDGER_RESUME);
        return false;
    }
    if (!fits)
        stretch_forget_calls(f);
    ledger_close_trap(l, &entry, exception, exception ? way.transfer->address : way.to,
                      fits ? way.to : word);
    return true;
}

void resumption_take(fetched *f, uint32_t word, bool known)
{
    while (!close_trap(f, word, known))
        continue;
}
