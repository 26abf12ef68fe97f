/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts the fetches of a core that does not mark its jumps into stretches, each ended by a jump or a
 * trap. docs/architecture.md gives the rules. */
#include "host/timeline/settle/fetched.h"

#include "host/timeline/settle/resumption.h"
#include "host/timeline/settle/vectors.h"
#include "host/timeline/settle/ways.h"

static void push_level(fetched *f, uint32_t start)
{
    level v = {.starts = {start, start}, .first_call = f->calls->len, .fresh = f->levels->len > 0};
    g_array_append_val(f->levels, v);
}

static bool ends_near(const fetched *f, const stretch *s, transfer_kind kind)
{
    for (const code_transfer *t = stretch_near_break(f, s, NULL); t != NULL;
         t = stretch_near_break(f, s, t))
        if (t->kind == kind)
            return true;
    return false;
}

/* Whether the break is a trap. A vector's own code may jump to a handler through a register.
 * Cortex-M's traps are not followed on the bus. */
static bool is_trap(const fetched *f, const stretch *s)
{
    if (f->land->cortex != NULL || vectors_at(f->land->vectors, s->target.word) == VECTOR_NONE)
        return false;
    for (const code_transfer *t = stretch_near_break(f, s, NULL); t != NULL;
         t = stretch_near_break(f, s, t))
        if (ledger_starts_task(f->ledger, t, s->target.word))
            return false;
    return !stretch_is_direct(f, s) &&
           !(stretch_level(f)->fresh && ends_near(f, s, TRANSFER_INDIRECT));
}

/* Whether a return from a trap may lie in the stretch. One that leaves no break is a pass point. */
static bool may_return(const fetched *f, const stretch *s)
{
    uint32_t first = s->fetches != NULL ? g_array_index(s->fetches, fetch, 0).word : s->last;
    if (stretch_is_whole(f, s))
        first = MIN(first, s->first.word);
    for (const code_transfer *t = terrain_transfer_near(f->land, first, f->land->core->most_words);
         t < terrain_transfers_end(f->land) && t->last <= s->last; t++)
        if (t->kind == TRANSFER_TRAP_RETURN)
            return true;
    return false;
}

static void take_stretch(fetched *f, stretch s, const record *r)
{
    bool trap = is_trap(f, &s);
    stretch_level(f)->fresh = false;
    if (trap || (f->land->core->speculation_words > 0 && !may_return(f, &s))) {
        ways_settle_pending(f, stretch_level(f)->pending_count == STRETCH_MOST_PENDING);
        level *v = stretch_level(f);
        v->pending[v->pending_count++] = s;
        if (trap) {
            ledger_open_trap(f->ledger, r, false);
            push_level(f, s.target.word);
        }
        return;
    }
    ways_settle_pending(f, stretch_level(f)->pending_count);
    while (ways_settle_jump(f, &s))
        continue;
    stretch_clear(&s);
}

/* A gap may have taken fetches that the first stretch after it needs, so having no way is no fault.
 */
static bool survives_gap(fetched *f, const stretch *s)
{
    stretch_walk(f, s, WALK_NOWHERE);
    return is_trap(f, s) || (f->walk.ways->len > 0 && walk_way_at(&f->walk, 0)->rank < RANK_WILD);
}

void fetched_take(fetched *f, const record *r)
{
    fetch next = {TERRAIN_WORD(r->to), r->cycle};
    stretch s = f->current;
    if (r->kind == RECORD_FETCH) {
        if (s.fetches == NULL)
            f->current.fetches = g_array_new(FALSE, FALSE, sizeof(fetch));
        g_array_append_val(f->current.fetches, next);
        return;
    }
    s.last = TERRAIN_WORD(r->from);
    s.target = next;
    f->current = (stretch){.first = next};
    if (f->begun || (f->after_gap ? survives_gap(f, &s) : r->from != 0)) {
        take_stretch(f, s, r);
    } else {
        stretch_clear(&s);
        stretch_start_within(f, stretch_level(f), next.word);
        if (!f->after_gap && next.word == TERRAIN_WORD(image_entry(f->ledger->img)))
            stretch_level(f)->starts[0] = stretch_level(f)->starts[1] = image_entry(f->ledger->img);
    }
    f->begun = true;
}

void fetched_end(fetched *f)
{
    stretch *s = &f->current;
    /* A last break with no jump near it, into a SPARC trap table, is a fault that has no handler.
     */
    level *v = stretch_level(f);
    stretch *last = &v->pending[MAX(v->pending_count, 1) - 1];
    if (v->pending_count > 0 && f->land->delay_slots &&
        last->target.word % VECTORS_SPARC_SLOT_BYTES == 0 &&
        stretch_near_break(f, last, NULL) == NULL) {
        stretch_clear(last);
        v->pending_count--;
    }
    ways_settle_pending(f, stretch_level(f)->pending_count);
    if (!f->begun || s->fetches == NULL)
        return;
    for (guint i = s->fetches->len; i-- > 0;) {
        s->last = g_array_index(s->fetches, fetch, i).word;
        stretch_walk(f, s, (walk_span){s->last, s->last + (f->land->compressed ? 2 : 0)});
        if (f->walk.ways->len == 0 || walk_way_at(&f->walk, 0)->rank != RANK_USUAL)
            continue;
        if (walk_agrees(&f->walk))
            ways_put_steps(f, s, walk_way_at(&f->walk, 0)->steps);
        return;
    }
}

static bool is_written(const ledger *l, const record *step)
{
    for (guint i = l->records->len; i-- > 0;) {
        const record *r = &g_array_index(l->records, record, i);
        if (r->cycle < step->cycle)
            break;
        if (r->kind == RECORD_STEP && r->to == step->to)
            return true;
    }
    return false;
}

void fetched_list_untold(const fetched *f, GArray *records)
{
    const stretch *s = &f->current;
    guint count = s->fetches != NULL ? s->fetches->len : 0;
    for (guint i = f->begun ? 0 : 1; i <= count; i++) {
        fetch word = i == 0 ? s->first : g_array_index(s->fetches, fetch, i - 1);
        for (uint32_t at = word.word; at < word.word + 4; at += 2) {
            record r = {.cycle = word.cycle, .from = i == 0 ? at : at - 2, .to = at};
            r.kind = RECORD_UNTOLD;
            r.size_bytes = RECORD_UNTOLD_STEP;
            if ((stretch_flags_at(f, word.word) & FILTER_PASS) != 0 && !is_written(f->ledger, &r))
                g_array_append_val(records, r);
        }
    }
}

void fetched_abandon(fetched *f, bool gap)
{
    while (f->levels->len > 1)
        resumption_take(f, f->current.first.word, false);
    ways_settle_pending(f, stretch_level(f)->pending_count);
    if (gap) {
        stretch_forget_calls(f);
        stretch_clear(&f->current);
        f->current.first.word = CODE_NONE;
        f->begun = false;
        f->after_gap = true;
    }
}

uint64_t fetched_horizon(const fetched *f)
{
    const level *v = &g_array_index(f->levels, level, 0);
    const stretch *s = v->pending_count > 0 ? &v->pending[0] : &f->current;
    if (v->pending_count > 0 ||
        (f->begun && (stretch_flags_at(f, s->first.word) & FILTER_PASS) != 0))
        return s->first.cycle;
    return s->fetches != NULL ? g_array_index(s->fetches, fetch, 0).cycle : UINT64_MAX;
}

fetched *fetched_new(ledger *l)
{
    fetched *f = g_new0(fetched, 1);
    f->ledger = l;
    f->land = l->land;
    walk_init(&f->walk, l->land);
    f->levels = g_array_new(FALSE, FALSE, sizeof(level));
    f->calls = g_array_sized_new(FALSE, FALSE, sizeof(open_call), 1);
    f->parked = g_hash_table_new(NULL, NULL);
    f->current.first.word = CODE_NONE;
    push_level(f, image_entry(l->img));
    return f;
}

void fetched_free(fetched *f)
{
    if (f == NULL)
        return;
    for (guint i = 0; i < f->levels->len; i++) {
        level *v = &g_array_index(f->levels, level, i);
        for (unsigned j = 0; j < v->pending_count; j++)
            stretch_clear(&v->pending[j]);
    }
    stretch_clear(&f->current);
    walk_clear(&f->walk);
    g_array_unref(f->levels);
    g_array_unref(f->calls);
    g_hash_table_unref(f->parked);
    g_free(f);
}
