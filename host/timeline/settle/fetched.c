/* SPDX-License-Identifier: Apache-2.0 */
/* Settles the fetches of a core that does not mark its jumps. Each reported break ends a stretch,
 * and walk.c finds the ways in which it can have run. docs/architecture.md gives the rules. */
#include "host/timeline/settle/fetched.h"

#include "host/timeline/settle/vectors.h"
#include "host/timeline/settle/walk.h"

#define MOST_PENDING 4
#define MOST_OPEN_CALLS (1U << 20)
/* A trap is taken further down the pipeline than a jump, by at most this many words. */
#define TRAP_LAG_WORDS 4U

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
    stretch pending[MOST_PENDING + 1]; /* Those that a trap may yet undo, or has ended. */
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

static level *top(const fetched *f)
{
    return &g_array_index(f->levels, level, f->levels->len - 1);
}

static void start_within(const fetched *f, level *v, uint32_t word)
{
    v->starts[0] = word;
    v->starts[1] = f->land->compressed ? word + 2 : word;
}

static void push_level(fetched *f, uint32_t start)
{
    level v = {.starts = {start, start}, .first_call = f->calls->len, .fresh = f->levels->len > 0};
    g_array_append_val(f->levels, v);
}

static void stretch_clear(stretch *s)
{
    g_clear_pointer(&s->fetches, g_array_unref);
}

static uint32_t flags_at(const fetched *f, uint32_t word)
{
    return filter_flags_at(f->ledger->filter, word);
}

/* Whether no unreported break can lie within it. */
static bool is_whole(const fetched *f, const stretch *s)
{
    return f->ledger->filter->flow || (flags_at(f, s->first.word) & FILTER_PASS) != 0;
}

static bool cycle_of(const stretch *s, uint32_t address, uint64_t *cycle)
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
    bool whole = is_whole(f, s);
    for (word = whole ? s->first.word : word;; word -= 4) {
        uint32_t flags = flags_at(f, word);
        if (word == s->first.word) {
            walk_start(w, top(f)->starts[0], true);
            walk_start(w, top(f)->starts[1], true);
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

/* Where the trap that ended a level's last stretch can have been taken. */
static walk_span trap_window(const fetched *f, const level *v)
{
    uint32_t last = v->pending[v->pending_count - 1].last;
    uint32_t lag_bytes =
        4 * MAX(f->land->core->most_words + TRAP_LAG_WORDS, f->land->core->speculation_words);
    return (walk_span){last - MIN(last, lag_bytes), last + MIN(4, UINT32_MAX - last)};
}

static void run_walk(fetched *f, const stretch *s, walk_span stop)
{
    const level *v = top(f);
    walk_goal goal = {.last = s->last,
                      .target = s->target.word,
                      .stop = stop,
                      .resume = f->levels->len > 1 ? trap_window(f, v - 1) : WALK_NOWHERE,
                      .parked = f->parked,
                      .calls = (const open_call *)(void *)f->calls->data + v->first_call,
                      .call_count = f->calls->len - v->first_call};
    add_starts(f, s, stop.first <= stop.last ? TERRAIN_WORD(stop.first) : s->last);
    walk_run(&f->walk, &goal);
}

static void forget_calls(fetched *f)
{
    g_array_set_size(f->calls, top(f)->first_call);
}

/* Writes a jump. `call` holds the sites that it may return to, if it is a call. */
static void put_jump(fetched *f, const code_transfer *t, meaning m, uint32_t to, uint64_t cycle,
                     const open_call *call)
{
    const open_call *open = f->calls->len > top(f)->first_call
                                ? &g_array_index(f->calls, open_call, f->calls->len - 1)
                                : NULL;
    if (m == MEANING_RETURN && (t->by_table ? open != NULL : terrain_is_site_of(open, to))) {
        to = t->by_table ? to : open->sites[0];
        g_array_set_size(f->calls, f->calls->len - 1);
    } else if (m == MEANING_RETURN || m == MEANING_SWITCH || f->calls->len > MOST_OPEN_CALLS) {
        forget_calls(f);
    } else if (m == MEANING_CALL && terrain_tracks(f->land, t)) {
        g_array_append_vals(f->calls, call, 1);
    }
    ledger_put(f->ledger, RECORD_JUMP, cycle, t->last, to);
}

/* Writes a way's steps. Fails, having written none, if one of them has no reported fetch. */
static bool put_steps(fetched *f, const stretch *s, uint32_t last)
{
    g_autoptr(GSList) steps = NULL;
    uint64_t cycle = 0;
    for (uint32_t i = last; i != WALK_NO_STEP; i = walk_step_at(&f->walk, i)->before) {
        steps = g_slist_prepend(steps, (void *)walk_step_at(&f->walk, i));
        if (!cycle_of(s, walk_step_at(&f->walk, i)->to, &cycle))
            return false;
    }
    for (const GSList *at = steps; at != NULL; at = at->next) {
        const walk_step *step = at->data;
        cycle_of(s, step->to, &cycle);
        if (step->transfer != NULL)
            put_jump(f, step->transfer, step->meaning, step->to, cycle,
                     &(open_call){{step->transfer->next}, 1});
        else
            ledger_put(f->ledger, RECORD_STEP, cycle, step->to - (step->landed ? 0 : 2), step->to);
    }
    return true;
}

/* The calls that the ways disagree on are counted as unfinished, as are all that are open. */
static void put_doubt(fetched *f, const stretch *s, uint64_t cycle)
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
    forget_calls(f);
}

/* Notes where the ways go on, and where a call may return. Fails if that is too many places. */
static bool join_ways(fetched *f, open_call *call)
{
    level *v = top(f);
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

static const code_transfer *near_break(const fetched *f, const stretch *s,
                                       const code_transfer *after)
{
    const terrain *land = f->land;
    const code_transfer *t =
        after != NULL ? after + 1 : terrain_transfer_near(land, s->last, land->core->most_words);
    return t < terrain_transfers_end(land) && terrain_tail(land, t) <= s->last ? t : NULL;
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

static void resume(fetched *f, uint32_t word, bool known);

/* Writes the return from a trap. Returns true if the stretch goes on after it, and trims it. */
static bool put_trap_return(fetched *f, stretch *s, walk_way way, uint64_t cycle)
{
    if (f->levels->len == 1) {
        forget_calls(f);
        ledger_stray_return(f->ledger, way.transfer, cycle, way.to);
    } else {
        ledger_put_return(f->ledger, cycle, way.transfer->last);
        resume(f, TERRAIN_WORD(way.to), true);
    }
    if (way.unseen)
        s->first = (fetch){TERRAIN_WORD(way.to), cycle};
    return way.unseen;
}

/* Settles a stretch that a jump ended. Returns true if it is to be taken again, from within. */
static bool settle_jump(fetched *f, stretch *s)
{
    run_walk(f, s, WALK_NOWHERE);
    const walk *w = &f->walk;
    start_within(f, top(f), s->target.word);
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
    bool sure = join_ways(f, &call) && walk_agrees(w) && put_steps(f, s, way.steps);
    uint64_t cycle = s->target.cycle;
    if (way.unseen)
        cycle_of(s, way.to, &cycle);
    if (!sure)
        put_doubt(f, s, cycle);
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

/* Settles and drops the level's oldest pending stretches. None of them holds a trap's return. */
static void settle_pending(fetched *f, unsigned count)
{
    for (; count > 0; count--) {
        level *v = top(f);
        stretch s = v->pending[0];
        memmove(v->pending, v->pending + 1, --v->pending_count * sizeof s);
        settle_jump(f, &s);
        stretch_clear(&s);
    }
}

static bool is_direct(const fetched *f, const stretch *s)
{
    for (const code_transfer *t = near_break(f, s, NULL); t != NULL; t = near_break(f, s, t))
        if (t->target != CODE_NONE && TERRAIN_WORD(t->target) == s->target.word)
            return true;
    return false;
}

static bool ends_near(const fetched *f, const stretch *s, transfer_kind kind)
{
    for (const code_transfer *t = near_break(f, s, NULL); t != NULL; t = near_break(f, s, t))
        if (t->kind == kind)
            return true;
    return false;
}

/* A core that follows jumps ahead of time has fetched whole stretches past the instruction that
 * traps, but through one register at most. Drops them. Fails if it is unsure how many they are. */
static bool undo_speculation(fetched *f, uint32_t word, bool exception)
{
    level *v = top(f);
    unsigned kept = 0;
    uint32_t ahead_words = 0;
    unsigned through_registers = 0;
    bool matters = false;
    for (unsigned i = v->pending_count; i > 0 && through_registers < 2; i--) {
        const stretch *s = &v->pending[i - 1];
        bool whole = is_whole(f, s);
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
        through_registers += !is_direct(f, s - 1);
        for (const code_transfer *t = near_break(f, s - 1, NULL); t; t = near_break(f, s - 1, t))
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
         !is_whole(f, s) && t < terrain_transfers_end(f->land) && t->last - word < reach_bytes; t++)
        if (t->target == CODE_NONE || s->last - TERRAIN_WORD(t->target) < reach_bytes)
            return true;
    return false;
}

/* Walks up to the trap that ended the stretch. Fails, having walked up to wherever that can have
 * been, unless it was at `word`, where the handler resumes. */
static bool walk_to_trap(fetched *f, const stretch *s, uint32_t word, bool known)
{
    walk_span window = trap_window(f, top(f));
    const walk *w = &f->walk;
    if (known) {
        run_walk(f, s, (walk_span){word, word + (f->land->compressed ? 2 : 0)});
        if (w->ways->len > 0 && walk_way_at(w, 0)->rank < RANK_WILD &&
            (walk_holds(window, word) || walk_way_at(w, 0)->transfer != NULL))
            return true;
    }
    if (known && ran_ahead_unseen(f, s, word)) {
        g_array_set_size(w->ways, 0);
        g_array_append_vals(w->ways, &(walk_way){WALK_NO_STEP, .to = word}, 1);
        return true;
    }
    run_walk(f, s, window);
    return false;
}

/* Closes the latest trap. Returns false if it came straight after a return from another. */
static bool close_trap(fetched *f, uint32_t word, bool known)
{
    ledger *l = f->ledger;
    settle_pending(f, top(f)->pending_count);
    forget_calls(f);
    g_array_set_size(f->levels, f->levels->len - 1);
    record entry = ledger_reopen(l);
    bool raised = vectors_at(f->land->vectors, entry.to) == VECTOR_EXCEPTION;
    bool sure =
        !known || f->land->core->speculation_words == 0 || undo_speculation(f, word, raised);
    settle_pending(f, top(f)->pending_count - 1);

    level *v = top(f);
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
        join_ways(f, &(open_call){.count = 0});
    else
        start_within(f, v, word);
    /* A jump whose target was first fetched after the handler has no time before it, and a return
     * from a trap that left no break hides what ran after it. */
    sure = sure && walk_agrees(w) && !way.unseen && (chained || way.meaning == MEANING_NONE);
    if (!(sure && put_steps(f, s, way.steps)) && known)
        put_doubt(f, s, s->target.cycle);
    stretch_clear(s);
    v->pending_count = 0;

    bool exception = way.transfer != NULL && way.transfer->kind == TRANSFER_TRAP;
    if (chained) {
        ledger_put_return(l, entry.cycle, way.transfer->last);
        ledger_close_trap(l, &entry, false, LEDGER_RESUME, LEDGER_RESUME);
        return false;
    }
    if (!fits)
        forget_calls(f);
    ledger_close_trap(l, &entry, exception, exception ? way.transfer->address : way.to,
                      fits ? way.to : word);
    return true;
}

static void resume(fetched *f, uint32_t word, bool known)
{
    while (!close_trap(f, word, known))
        continue;
}

/* Whether the break is a trap. A vector's own code may jump to a handler through a register.
 * Cortex-M's traps are not followed on the bus. */
static bool is_trap(const fetched *f, const stretch *s)
{
    if (f->land->cortex != NULL || vectors_at(f->land->vectors, s->target.word) == VECTOR_NONE)
        return false;
    for (const code_transfer *t = near_break(f, s, NULL); t != NULL; t = near_break(f, s, t))
        if (ledger_starts_task(f->ledger, t, s->target.word))
            return false;
    return !is_direct(f, s) && !(top(f)->fresh && ends_near(f, s, TRANSFER_INDIRECT));
}

/* Whether a return from a trap may lie in the stretch. One that leaves no break is a pass point. */
static bool may_return(const fetched *f, const stretch *s)
{
    uint32_t first = s->fetches != NULL ? g_array_index(s->fetches, fetch, 0).word : s->last;
    if (is_whole(f, s))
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
    top(f)->fresh = false;
    if (trap || (f->land->core->speculation_words > 0 && !may_return(f, &s))) {
        settle_pending(f, top(f)->pending_count == MOST_PENDING);
        level *v = top(f);
        v->pending[v->pending_count++] = s;
        if (trap) {
            ledger_open_trap(f->ledger, r, false);
            push_level(f, s.target.word);
        }
        return;
    }
    settle_pending(f, top(f)->pending_count);
    while (settle_jump(f, &s))
        continue;
    stretch_clear(&s);
}

/* A gap may have taken fetches that the first stretch after it needs, so having no way is no fault.
 */
static bool survives_gap(fetched *f, const stretch *s)
{
    run_walk(f, s, WALK_NOWHERE);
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
        start_within(f, top(f), next.word);
        if (!f->after_gap && next.word == TERRAIN_WORD(image_entry(f->ledger->img)))
            top(f)->starts[0] = top(f)->starts[1] = image_entry(f->ledger->img);
    }
    f->begun = true;
}

void fetched_end(fetched *f)
{
    stretch *s = &f->current;
    /* A last break with no jump near it, into a SPARC trap table, is a fault that has no handler.
     */
    level *v = top(f);
    stretch *last = &v->pending[MAX(v->pending_count, 1) - 1];
    if (v->pending_count > 0 && f->land->delay_slots &&
        last->target.word % VECTORS_SPARC_SLOT_BYTES == 0 && near_break(f, last, NULL) == NULL) {
        stretch_clear(last);
        v->pending_count--;
    }
    settle_pending(f, top(f)->pending_count);
    if (!f->begun || s->fetches == NULL)
        return;
    for (guint i = s->fetches->len; i-- > 0;) {
        s->last = g_array_index(s->fetches, fetch, i).word;
        run_walk(f, s, (walk_span){s->last, s->last + (f->land->compressed ? 2 : 0)});
        if (f->walk.ways->len == 0 || walk_way_at(&f->walk, 0)->rank != RANK_USUAL)
            continue;
        if (walk_agrees(&f->walk))
            put_steps(f, s, walk_way_at(&f->walk, 0)->steps);
        return;
    }
}

void fetched_abandon(fetched *f, bool gap)
{
    while (f->levels->len > 1)
        resume(f, f->current.first.word, false);
    settle_pending(f, top(f)->pending_count);
    if (gap) {
        forget_calls(f);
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
    if (v->pending_count > 0 || (f->begun && (flags_at(f, s->first.word) & FILTER_PASS) != 0))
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
