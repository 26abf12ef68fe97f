/* SPDX-License-Identifier: Apache-2.0 */
/* Finds every way in which the code can have run, given a stretch of fetches with no break. Within
 * a stretch control only moves forward, so paths are taken lowest first, and join where they meet.
 */
#include "host/timeline/settle/walk.h"

#define MOST_PATHS 64

typedef struct {
    uint32_t pc;
    uint32_t steps;
    rank rank;
    bool landed;
} path;

void walk_init(walk *w, const terrain *land)
{
    *w = (walk){.land = land,
                .paths = g_array_new(FALSE, FALSE, sizeof(path)),
                .steps = g_array_new(FALSE, FALSE, sizeof(walk_step)),
                .ways = g_array_new(FALSE, FALSE, sizeof(walk_way))};
}

void walk_clear(walk *w)
{
    g_array_unref(w->paths);
    g_array_unref(w->steps);
    g_array_unref(w->ways);
}

/* The paths are kept highest first. Those that meet and differ never agree again, so a few of them
 * say as much as all. */
static void add_path(walk *w, path p)
{
    guint at = w->paths->len;
    for (guint met = 0; at > 0 && g_array_index(w->paths, path, at - 1).pc <= p.pc; at--) {
        path *other = &g_array_index(w->paths, path, at - 1);
        if (other->pc == p.pc && other->steps == p.steps && other->landed == p.landed) {
            other->rank = MIN(other->rank, p.rank);
            return;
        }
        if (other->pc == p.pc && ++met == MOST_PATHS)
            return;
    }
    g_array_insert_val(w->paths, at, p);
}

void walk_start(walk *w, uint32_t address, bool landed)
{
    add_path(w, (path){address, WALK_NO_STEP, RANK_USUAL, landed});
}

static bool same_step(const walk *w, const walk_step *a, const walk_step *b)
{
    if (a->before != b->before || a->meaning != b->meaning || a->to != b->to)
        return false;
    if (a->meaning == MEANING_ARRIVAL)
        return a->landed == b->landed || reach_entry_at(w->land->reach, a->to) == CODE_NONE;
    return a->transfer == b->transfer || a->meaning == MEANING_RETURN || a->meaning == MEANING_TAIL;
}

static uint32_t add_step(walk *w, walk_step step)
{
    for (guint i = step.before + 1; i < w->steps->len; i++)
        if (same_step(w, walk_step_at(w, i), &step))
            return i;
    g_array_append_val(w->steps, step);
    return w->steps->len - 1;
}

static void add_way(walk *w, walk_way way)
{
    if (w->ways->len > 0 && way.rank < walk_way_at(w, 0)->rank)
        g_array_set_size(w->ways, 0);
    if (w->ways->len == 0 || way.rank == walk_way_at(w, 0)->rank)
        g_array_append_val(w->ways, way);
}

/* The latest open call, after the path's own calls and returns. */
static const open_call *top_call(const walk *w, const path *p, open_call *own)
{
    size_t returns = 0;
    for (uint32_t i = p->steps; i != WALK_NO_STEP; i = walk_step_at(w, i)->before) {
        const walk_step *step = walk_step_at(w, i);
        returns += step->meaning == MEANING_RETURN;
        if (step->meaning == MEANING_CALL && returns-- == 0) {
            *own = (open_call){{step->transfer->next}, 1};
            return own;
        }
    }
    const walk_goal *g = w->goal;
    return returns < g->call_count ? &g->calls[g->call_count - 1 - returns] : NULL;
}

static unsigned landings(const walk *w, const path *p, const code_transfer *t, uint32_t word,
                         landing *found)
{
    open_call own;
    return terrain_landings(w->land, t, word, top_call(w, p, &own), found);
}

/* Whether a return from a trap that switches tasks has a task to resume, or to start, in `word`. */
static bool holds_task(const walk *w, const code_transfer *t, uint32_t word)
{
    const code_function *f = reach_function_entered_at(w->land->reach, word);
    return reach_may_switch(w->land->reach, t) &&
           ((f != NULL && f->address_taken) ||
            (w->goal->parked != NULL &&
             g_hash_table_contains(w->goal->parked, GUINT_TO_POINTER(word))));
}

/* Whether the rest of the stretch can have run from `address`, on another stack. */
static bool can_go_on(const walk *w, uint32_t address)
{
    walk_goal goal = *w->goal;
    goal.resume = WALK_NOWHERE;
    goal.call_count = 0;
    g_auto(walk) rest;
    walk_init(&rest, w->land);
    walk_start(&rest, address, true);
    walk_run(&rest, &goal);
    return rest.ways->len > 0 && walk_way_at(&rest, 0)->rank <= RANK_REFETCH;
}

/* Ends the path with a jump into `word`. */
static void end_by_jump(walk *w, const path *p, const code_transfer *t, uint32_t word, rank least)
{
    if (t->kind == TRANSFER_TRAP_RETURN && !walk_holds(w->goal->resume, word) &&
        !holds_task(w, t, word) && w->land->core->speculation_words == 0)
        least = MAX(least, RANK_ODD);
    landing found[2];
    for (unsigned i = 0, count = landings(w, p, t, word, found); i < count; i++)
        add_way(w, (walk_way){.steps = p->steps,
                              .transfer = t,
                              .to = found[i].address,
                              .meaning = terrain_meaning(w->land, t, found[i].address),
                              .rank = MAX(MAX(p->rank, least), found[i].rank)});
}

/* A jump to the very word that was going to be fetched next leaves no break. */
static void jump_unseen(walk *w, const path *p, const code_transfer *t, uint32_t word)
{
    landing found[2];
    for (unsigned i = 0, count = landings(w, p, t, word, found); i < count; i++) {
        uint32_t to = found[i].address;
        if (found[i].rank != RANK_USUAL || (t->conditional && to == t->next))
            continue;
        meaning m = terrain_meaning(w->land, t, to);
        if (m != MEANING_TRAP_RETURN) {
            uint32_t steps =
                m == MEANING_NONE ? p->steps : add_step(w, (walk_step){p->steps, m, t, to, true});
            add_path(w, (path){to, steps, p->rank, true});
        } else if (can_go_on(w, to)) {
            rank least = holds_task(w, t, word)              ? RANK_USUAL
                         : walk_holds(w->goal->resume, word) ? RANK_REFETCH
                                                             : RANK_WILD;
            if (least < RANK_WILD || reach_may_switch(w->land->reach, t))
                add_way(w, (walk_way){p->steps, t, to, m, MAX(p->rank, least), true});
        }
    }
}

static void take_transfer(walk *w, const path *p, const code_transfer *t)
{
    const walk_goal *g = w->goal;
    const filter_core *core = w->land->core;
    uint32_t tail = terrain_tail(w->land, t);
    uint32_t past_words = (g->last - tail) / 4;
    uint32_t most_words = terrain_most_words(w->land, t);
    if (g->stop.first <= g->stop.last) {
        if (t->kind == TRANSFER_TRAP && walk_holds(g->stop, t->next) && !w->land->delay_slots)
            add_way(w, (walk_way){p->steps, t, t->next, MEANING_NONE, p->rank, false});
        /* The trap may have come before the jump's target was fetched. */
        if (past_words <= most_words && g->stop.last - g->stop.first < 4)
            end_by_jump(w, p, t, TERRAIN_WORD(g->stop.first), RANK_REFETCH);
    } else if (past_words >= core->least_words && past_words <= most_words) {
        if (g->target != WALK_ANYWHERE)
            end_by_jump(w, p, t, g->target, RANK_USUAL);
        else if (t->target == CODE_NONE && t->kind != TRANSFER_TRAP)
            add_way(w, (walk_way){p->steps, t, CODE_NONE, MEANING_NONE, p->rank, false});
    }
    for (uint32_t n = core->least_words + 1; n <= MIN(most_words + 1, past_words); n++)
        jump_unseen(w, p, t, tail + 4 * n);
    if (t->conditional)
        add_path(w, (path){t->next, p->steps, p->rank, false});
    else if (t->kind == TRANSFER_TRAP)
        add_path(w, (path){t->next, p->steps, MAX(p->rank, RANK_REFETCH), false});
}

/* Control may stop before any instruction from `first` to `last`, for a trap or to refetch. */
static void stop_within(walk *w, const path *p, uint32_t first, uint32_t last)
{
    const walk_goal *g = w->goal;
    bool trap = g->stop.first <= g->stop.last;
    if (!trap &&
        (g->target == WALK_ANYWHERE || g->last - g->target > 4 * w->land->core->most_words))
        return;
    uint32_t stride_bytes = w->land->compressed ? 2 : 4;
    first = MAX(first, trap ? g->stop.first : g->target);
    last = MIN(last, trap ? g->stop.last : g->target + 2);
    for (uint64_t at = (first + stride_bytes - 1ULL) & -(uint64_t)stride_bytes; at <= last;
         at += stride_bytes)
        add_way(w, (walk_way){.steps = p->steps,
                              .to = (uint32_t)at,
                              .rank = trap ? p->rank : MAX(p->rank, RANK_REFETCH)});
}

/* Runs straight on, up to and including the next transfer. */
static void advance(walk *w, path p)
{
    const terrain *land = w->land;
    const code_transfer *t = terrain_transfer_from(land, p.pc);
    bool fetched = t < terrain_transfers_end(land) && terrain_tail(land, t) <= w->goal->last;
    uint32_t last = w->goal->last + MIN(4, UINT32_MAX - w->goal->last);
    if (t < terrain_transfers_end(land))
        last = MIN(last, t->last);
    uint32_t first = p.pc;
    for (const landmark *m = terrain_landmark_from(land, p.pc);
         m < terrain_landmarks_end(land) && m->address <= last; m++) {
        bool landed = p.landed && m->address == p.pc;
        if (!m->counts && landed)
            continue;
        if (m->address > first || m->counts)
            stop_within(w, &p, first, m->counts ? m->address : m->address - 2);
        if (!m->counts || TERRAIN_WORD(m->address) > w->goal->last)
            return;
        p.steps = add_step(w, (walk_step){p.steps, MEANING_ARRIVAL, NULL, m->address, landed});
        first = m->address + 2;
    }
    stop_within(w, &p, first, last);
    if (fetched)
        take_transfer(w, &p, t);
}

void walk_run(walk *w, const walk_goal *goal)
{
    w->goal = goal;
    g_array_set_size(w->steps, 0);
    g_array_set_size(w->ways, 0);
    while (w->paths->len > 0) {
        path p = g_array_index(w->paths, path, w->paths->len - 1);
        g_array_set_size(w->paths, w->paths->len - 1);
        advance(w, p);
    }
    w->goal = NULL;
}

static bool raises(const walk_way *way)
{
    return way->transfer != NULL && way->transfer->kind == TRANSFER_TRAP;
}

void walk_narrow(walk *w, bool exception)
{
    guint kept = 0;
    for (guint i = 0; i < w->ways->len; i++) {
        const walk_way *way = walk_way_at(w, i);
        /* A fault could have come before a step, where a trap instruction comes after it. */
        if (exception && (way->steps != walk_way_at(w, 0)->steps || way->meaning != MEANING_NONE))
            return;
    }
    for (guint i = 0; i < w->ways->len; i++)
        if (raises(walk_way_at(w, i)) == exception)
            g_array_index(w->ways, walk_way, kept++) = *walk_way_at(w, i);
    if (kept > 0)
        g_array_set_size(w->ways, kept);
}

static bool same_way(const walk *w, const walk_way *a, const walk_way *b)
{
    if (a->steps != b->steps || a->meaning != b->meaning || raises(a) != raises(b))
        return false;
    switch (a->meaning) {
    case MEANING_NONE:
        return true;
    case MEANING_CALL:
        return reach_entry_at(w->land->reach, a->to) == reach_entry_at(w->land->reach, b->to);
    case MEANING_TRAP_RETURN:
        return TERRAIN_WORD(a->to) == TERRAIN_WORD(b->to) && a->unseen == b->unseen;
    case MEANING_RETURN: /* Two sites in one word are usual only if one call stands for both. */
        return a->to == b->to ||
               (a->rank == RANK_USUAL &&
                !(a->transfer->by_table && g_hash_table_size(w->land->asked) > 0));
    case MEANING_ASKED:
        return a->to == b->to && a->transfer == b->transfer;
    default:
        return a->to == b->to;
    }
}

bool walk_agrees(const walk *w)
{
    for (guint i = 1; i < w->ways->len; i++)
        if (!same_way(w, walk_way_at(w, 0), walk_way_at(w, i)))
            return false;
    return true;
}

static void add_arrival(const walk *w, meaning m, uint32_t to, bool landed, GArray *addresses)
{
    bool watched = to != CODE_NONE && reach_entry_at(w->land->reach, to) != CODE_NONE;
    if (m == MEANING_ARRIVAL ? !(watched && landed)
                             : watched && (m == MEANING_CALL || m == MEANING_TAIL))
        g_array_append_val(addresses, to);
}

void walk_arrivals(const walk *w, const walk_way *way, GArray *addresses)
{
    add_arrival(w, way->meaning, way->to, true, addresses);
    for (uint32_t i = way->steps; i != WALK_NO_STEP; i = walk_step_at(w, i)->before) {
        const walk_step *step = walk_step_at(w, i);
        add_arrival(w, step->meaning, step->to, step->landed, addresses);
    }
}
