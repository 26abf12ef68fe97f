/* SPDX-License-Identifier: Apache-2.0 */
/* From each sighting, a walk over the code finds the nodes that can be sighted next. They must be
 * just those that the outline has next: one for each way, and no other. Where the optimiser merged
 * two statements, control comes to one from the wrong place; where it removed a branch or folded a
 * loop, a way is missing. Then no node counts, up to where all the ways meet again. */
#include "extract/walk.h"

/* Extends a list of nodes with all that they lead to before `end`. */
static void spread(const outline *o, GArray *nodes, uint32_t end)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    walk_put(seen, end);
    for (guint i = 0; i < nodes->len; i++) {
        uint32_t from = ITEMS(nodes, uint32_t)[i];
        for (guint k = 0; k < outline_way_count(o, from); k++) {
            uint32_t to = outline_way(o, from, k);
            if (walk_put(seen, to))
                g_array_append_val(nodes, to);
        }
    }
}

static void blame_all(survey *s, const GArray *nodes, guint first, fault f)
{
    for (guint i = first; i < nodes->len; i++)
        survey_blame(s, ITEMS(nodes, uint32_t)[i], f);
}

/* A node that is sighted next, but lies beyond `end`, may have been reached by skipping the first
 * tests of a loop's next turn. Blames what lies on the ways from `end` to it, short of a call. */
static void blame_skipped(walk *w, uint32_t from, uint32_t end, GHashTable *targets)
{
    const outline *o = w->o;
    g_autoptr(GArray) region = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(region, from);
    spread(o, region, end);
    for (guint i = 1; i < region->len; i++)
        walk_put(seen, ITEMS(region, uint32_t)[i]);
    g_autoptr(GList) next = g_hash_table_get_keys(targets);
    for (const GList *n = next; n; n = n->next) {
        uint32_t to = GPOINTER_TO_UINT(n->data) - 1;
        if (to != end && walk_put(seen, to))
            g_array_append_val(nodes, to);
    }
    guint sighted = nodes->len;
    bool passes_end = false;
    for (guint i = 0; i < nodes->len; i++) {
        const GArray *sources = o->nodes[ITEMS(nodes, uint32_t)[i]].sources;
        for (guint k = 0; k < sources->len; k++) {
            uint32_t before = ITEMS(sources, uint32_t)[k];
            if (survey_is_call(w->s, before))
                continue;
            passes_end |= before == end;
            if (before != end && walk_put(seen, before))
                g_array_append_val(nodes, before);
        }
    }
    if (!passes_end)
        return;
    /* Of the nodes that lead there, those that `end` leads to. */
    g_hash_table_remove_all(seen);
    for (guint i = sighted; i < nodes->len; i++)
        walk_put(seen, ITEMS(nodes, uint32_t)[i]);
    g_array_set_size(nodes, 0);
    g_array_append_val(nodes, end);
    for (guint i = 0; i < nodes->len; i++) {
        for (guint k = 0; k < outline_way_count(o, ITEMS(nodes, uint32_t)[i]); k++) {
            uint32_t to = outline_way(o, ITEMS(nodes, uint32_t)[i], k);
            if (g_hash_table_remove(seen, GUINT_TO_POINTER(to + 1)))
                g_array_append_val(nodes, to);
        }
    }
    blame_all(w->s, nodes, 0, FAULT_RESHAPED);
}

static void blame_region(walk *w, uint32_t from)
{
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GList) next = g_hash_table_get_keys(w->next);
    uint32_t end = w->o->nodes[from].meeting;
    g_array_append_val(nodes, from);
    for (const GList *n = next; n; n = n->next)
        end = outline_meeting(w->o, end, GPOINTER_TO_UINT(n->data) - 1);
    for (const GList *n = next; n; n = n->next)
        if (GPOINTER_TO_UINT(n->data) - 1 != end)
            g_array_append_vals(nodes, &(uint32_t){GPOINTER_TO_UINT(n->data) - 1}, 1);
    spread(w->o, nodes, end);
    blame_all(w->s, nodes, 1, FAULT_RESHAPED);
    blame_all(w->s, w->passed, 0, FAULT_RESHAPED);
    blame_skipped(w, from, end, w->next);
}

/* Passes over a decision of which nothing at all is left to see. */
static bool skip_decision(walk *w, uint32_t node)
{
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(nodes, node);
    spread(w->o, nodes, w->o->nodes[node].meeting);
    for (guint i = 0; i < nodes->len; i++)
        if (walk_has(w->next, ITEMS(nodes, uint32_t)[i]))
            return false;
    blame_all(w->s, nodes, 0, FAULT_RESHAPED);
    return true;
}

/* Whether a jump that is not seen may share the code of a statement that is. */
static bool may_be_merged(const walk *w, const outline_node *jump)
{
    if (outline_has_value(w->o, jump))
        return true;
    GHashTableIter next;
    void *key = NULL;
    for (g_hash_table_iter_init(&next, w->next); g_hash_table_iter_next(&next, &key, NULL);) {
        const outline_node *seen = &w->o->nodes[GPOINTER_TO_UINT(key) - 1];
        if (seen->kind == NODE_JUMP && seen->meeting == jump->meeting)
            return true;
    }
    return false;
}

/* The first node on one of the ways from `from` that was sighted next, or NODE_NONE. */
static uint32_t follow(walk *w, uint32_t from, guint way, bool *missed)
{
    const outline *o = w->o;
    bool decides = outline_way_count(o, from) > 1;
    uint32_t at = outline_way(o, from, way);
    for (uint32_t steps = 0; !walk_has(w->next, at); steps++) {
        if (at == NODE_END || steps > o->count)
            return NODE_NONE;
        const outline_node *node = &o->nodes[at];
        survey_blame(w->s, at, FAULT_MISSED);
        *missed =
            *missed || (node->kind == NODE_JUMP ? may_be_merged(w, node)
                                                : node->first < node->end && at != NODE_CLOSE);
        bool starts_loop = node->kind == NODE_TEST && from == node->loop;
        /* A macro that may return decides nothing at the end of its function. */
        bool is_last = node->kind == NODE_CHOICE && outline_way_count(o, at) == 2 &&
                       outline_way(o, at, 0) == NODE_CLOSE && outline_way(o, at, 1) == NODE_CLOSE;
        if (starts_loop || node->kind == NODE_CHOICE)
            turns_note_unseen(w->s, at);
        from = at;
        /* A decision that is gone may have been merged into the one before it. */
        if (outline_way_count(o, at) > 1 && !decides && skip_decision(w, at))
            at = node->meeting;
        else if (outline_way_count(o, at) == 1 || starts_loop || is_last)
            at = outline_way(o, at, 0);
        else
            return NODE_NONE;
    }
    return at;
}

/* Where there is one way on, some of the code may have lost the next few statements of it. */
static void follow_on(walk *w, uint32_t first, GHashTable *found)
{
    uint32_t blamed = first;
    for (uint32_t at = first, steps = 0;
         outline_way_count(w->o, at) == 1 && steps < OUTLINE_MOST_NEIGHBOURS; steps++) {
        at = outline_way(w->o, at, 0);
        if (!walk_has(w->next, at) || !walk_put(found, at))
            continue;
        for (; blamed != at; blamed = outline_way(w->o, blamed, 0))
            survey_blame(w->s, blamed, FAULT_MISSED);
    }
}

/* How many of the walk's branches lead straight to a node. */
static guint count_edges(const walk *w, uint32_t node)
{
    const block_end *ends = ITEMS(w->ends, block_end);
    guint count = 0;
    for (guint i = 0; i < w->forks->len; i++) {
        uint32_t at = ITEMS(w->forks, uint32_t)[i];
        for (guint steps = 0; at != 0 && ends[at].block != 0 && steps < w->ends->len; steps++)
            at = ends[at].block;
        count += (at != 0 ? ends[at].node : NODE_END) == node;
    }
    return count;
}

/* The compiler may see that one way does nothing after some of a condition's branches, and send
 * those where the other way leads. Then more branches lead there than the condition has. */
static bool has_stray_edge(const walk *w, uint32_t from, guint way, uint32_t to)
{
    return outline_way_count(w->o, from) == 2 && w->forks->len > 2 &&
           count_edges(w, to) > outline_edges(w->o, from, way, w->forks->len / 2) &&
           turns_may_slip(w->s, from, !way, to);
}

static bool conforms(walk *w, uint32_t from, bool first_turn)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) over_gaps = g_hash_table_new(NULL, NULL);
    guint sighted = g_hash_table_size(w->next);
    /* The compiler may know that a loop's test holds the first time. */
    guint ways = first_turn && sighted == 1 ? 1 : outline_way_count(w->o, from);
    for (guint k = 0; k < ways; k++) {
        bool missed = false;
        uint32_t at = follow(w, from, k, &missed);
        if (at == NODE_NONE || (sighted > 1 && has_stray_edge(w, from, k, at)))
            return false;
        /* A case of which nothing is seen may have been merged with one that is. */
        if (missed && sighted > 1 && ways > 2 && outline_way(w->o, from, k) != at)
            walk_put(over_gaps, at);
        walk_put(found, at);
        if (outline_way_count(w->o, from) == 1 && sighted > 1)
            follow_on(w, at, found);
    }
    return g_hash_table_size(found) == sighted && g_hash_table_size(over_gaps) == 0;
}

/* Without optimisation nothing is merged or moved. But a macro may hide a loop, and the code of an
 * inlined call may come between two parts of a statement: both lead back, where no way does. */
static void blame_returns(walk *w, uint32_t from)
{
    g_autoptr(GList) next = g_hash_table_get_keys(w->next);
    for (const GList *n = next; n; n = n->next) {
        uint32_t to = GPOINTER_TO_UINT(n->data) - 1;
        if (to > NODE_ENTRY && to <= from && walk_distance(w, to) == NODE_NONE)
            survey_blame(w->s, to, FAULT_RESHAPED);
    }
}

/* Even without optimisation, a branch goes straight to where a jump that it meets would lead. The
 * jumps after one that was met are passed only if something beyond them was met too. */
static void blame_bypassed(walk *w, uint32_t from)
{
    const outline *o = w->o;
    g_autoptr(GArray) unmet = g_array_new(false, false, sizeof(uint32_t));
    for (guint k = 0; k < outline_way_count(o, from); k++) {
        uint32_t jump = NODE_NONE;
        bool has_met = false;
        g_array_set_size(unmet, 0);
        uint32_t at = outline_way(o, from, k);
        for (uint32_t steps = 0; steps < o->count; steps++, at = outline_way(o, at, 0)) {
            bool is_jump = o->nodes[at].kind == NODE_JUMP || o->nodes[at].kind == NODE_LOOP;
            bool is_met = walk_has(w->next, at);
            bool is_next = is_met;
            for (guint other = 0; other < outline_way_count(o, from) && steps > 0; other++)
                is_next &= outline_way(o, from, other) != at;
            if (is_next && jump != NODE_NONE)
                survey_blame(w->s, jump, FAULT_MISSED);
            if (is_jump && !is_met)
                g_array_append_val(unmet, at);
            for (; unmet->len > 0 && (is_met || !has_met); g_array_set_size(unmet, unmet->len - 1))
                survey_blame(w->s, ITEMS(unmet, uint32_t)[unmet->len - 1], FAULT_MISSED);
            has_met |= is_met;
            jump = is_jump ? at : jump;
            if (outline_way_count(o, at) != 1 || (is_met && !is_jump))
                break;
        }
    }
}

/* A decision that has no branch left may be made with the one before it, ahead of its own mark. */
static void blame_anticipated(survey *s, uint32_t node)
{
    const outline *o = s->source;
    uint32_t head = node;
    for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS; i++) {
        uint32_t before = outline_neighbour(o, head, false);
        if (before == NODE_NONE)
            break;
        if (survey_is_call(s, before))
            return;
        head = before;
    }
    bool follows_decision = false;
    for (guint i = 0; i < o->nodes[head].sources->len; i++) {
        uint32_t before = ITEMS(o->nodes[head].sources, uint32_t)[i];
        follows_decision |= o->nodes[before].kind == NODE_CHOICE;
    }
    for (; follows_decision && head != node; head = outline_way(o, head, 0))
        survey_blame(s, head, FAULT_RESHAPED);
    if (follows_decision)
        survey_blame(s, node, FAULT_RESHAPED);
}

static void check_from(walk *w, uint32_t node, const sighting *start, bool first_turn)
{
    survey *s = w->s;
    walk_code(w, node, start);
    if (node == NODE_NONE) {
        g_hash_table_remove(w->next, GUINT_TO_POINTER(NODE_END + 1));
        g_hash_table_remove(w->next, GUINT_TO_POINTER(NODE_ENTRY + 1));
        node = NODE_ENTRY;
        if (g_hash_table_size(w->next) > 0)
            survey_blame(s, node, FAULT_MISSED);
    }
    /* Code of a condition after its last branch: that part of it was turned into arithmetic. */
    w->reshaped |= w->rest == REST_WORK ||
                   (w->rest == REST_MOVES && !turns_has_all_branches(s, node, w->forks->len / 2));
    bool is_unlike = s->optimised && g_hash_table_size(w->next) > 0 &&
                     (!conforms(w, node, first_turn) || w->reshaped);
    if (!s->optimised) {
        blame_returns(w, node);
        blame_bypassed(w, node);
    } else if (is_unlike) {
        blame_region(w, node);
        if (w->o->nodes[node].kind == NODE_CHOICE && w->forks->len == 0)
            blame_anticipated(s, node);
    }
    if (s->optimised)
        turns_note_walk(s, &(turns_walk){node, start, w->forks->len / 2, g_hash_table_size(w->next),
                                         first_turn, is_unlike, w->has_stranger});
    if (g_hash_table_size(w->entered) > 0)
        blame_skipped(w, node, w->o->nodes[node].meeting, w->entered);
}

void conformance_check(survey *s)
{
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) passed = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) next = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) forks = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) ends = g_array_new(false, true, sizeof(block_end));
    walk w = {s,
              s->source,
              waiting,
              .next = next,
              .visited = visited,
              .positions = positions,
              .queue = queue,
              .forks = forks,
              .ends = ends,
              .entered = entered,
              .passed = passed};
    check_from(&w, s->inlined ? NODE_NONE : NODE_ENTRY, NULL, false);
    const sighting *all = ITEMS(s->sightings, sighting);
    for (uint32_t done = 0, spare = 0; done < waiting->len || spare < s->sightings->len;) {
        if (done < waiting->len) {
            uint32_t entry = ITEMS(waiting, uint32_t)[done++];
            check_from(&w, all[entry >> 1].node, &all[entry >> 1], entry & 1);
        } else if (all[spare].reached || all[spare].continues || all[spare].node == NODE_NONE) {
            spare++;
        } else { /* Behind a jump that was not resolved, or a handler of exceptions. */
            survey_blame(s, all[spare].node, FAULT_RESHAPED);
            walk_arrive(&w, spare, false);
        }
    }
    turns_blame(s);
}
