/* SPDX-License-Identifier: Apache-2.0 */
/* From each sighting, a walk over the code finds the nodes that can be sighted next. They must be
 * just those that the outline has next: one for each way, and no other. Where the optimiser merged
 * two statements, control comes to one from the wrong place; where it removed a branch or folded a
 * loop, a way is missing. Then no node counts, up to where all the ways meet again. */
#include "extract/survey.h"

/* How a walk left a block. With neither, it branched or stopped. */
typedef struct {
    uint32_t node;  /* It sighted this one, unless that is NODE_NONE. */
    uint32_t block; /* It went on to this one, unless that is 0. */
} block_end;

typedef struct {
    survey *s;
    const outline *o;
    GArray *waiting; /* The sightings that were reached, in order. */

    /* Of the walk in hand. */
    uint32_t node;         /* Where it started; NODE_NONE outside an inlined copy. */
    const sighting *start; /* Or NULL. */
    GHashTable *next;      /* The nodes sighted next, plus 1. */
    GHashTable *visited;   /* From each address jumped to, plus 1, to its index in `ends`. */
    GHashTable *positions; /* The anchors that it passed, by their position in the source. */
    GArray *queue;         /* Of pairs: an address, and whether a jump leads there. */
    GHashTable *entered;   /* Those among `passed` whose code it ran. */
    GArray *passed;        /* The nodes of the marks that its jumps passed by. */
    GArray *forks;         /* Where its branches lead: indices into `ends`. */
    GArray *ends;          /* Of block_end, for the start and then each entry of the queue. */
    uint32_t met;          /* The node at which it stopped last. */
    rest rest;             /* The most that its decision has after a last branch. */
    bool reshaped;
    bool has_stranger; /* It passed a branch that is not its own node's. */
} walk;

static bool has(GHashTable *set, uint32_t value)
{
    return g_hash_table_contains(set, GUINT_TO_POINTER(value + 1));
}

static bool put(GHashTable *set, uint32_t value)
{
    return g_hash_table_add(set, GUINT_TO_POINTER(value + 1));
}

/* Extends a list of nodes with all that they lead to before `end`. */
static void spread(const outline *o, GArray *nodes, uint32_t end)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    put(seen, end);
    for (guint i = 0; i < nodes->len; i++) {
        uint32_t from = ITEMS(nodes, uint32_t)[i];
        for (guint k = 0; k < outline_way_count(o, from); k++) {
            uint32_t to = outline_way(o, from, k);
            if (put(seen, to))
                g_array_append_val(nodes, to);
        }
    }
}

static void blame_all(survey *s, const GArray *nodes, guint first, fault f)
{
    for (guint i = first; i < nodes->len; i++)
        survey_blame(s, ITEMS(nodes, uint32_t)[i], f);
}

/* Notes an anchor's position in the source. Returns whether the walk has met another with it. */
static bool is_repeat(walk *w, const sighting *seen)
{
    void *position = GUINT_TO_POINTER(seen->row->number << 10 ^ seen->row->column);
    const sighting *earlier = g_hash_table_lookup(w->positions, position);
    g_hash_table_insert(w->positions, position, (void *)seen);
    return earlier && earlier != seen;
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
        put(seen, ITEMS(region, uint32_t)[i]);
    g_autoptr(GList) next = g_hash_table_get_keys(targets);
    for (const GList *n = next; n; n = n->next) {
        uint32_t to = GPOINTER_TO_UINT(n->data) - 1;
        if (to != end && put(seen, to))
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
            if (before != end && put(seen, before))
                g_array_append_val(nodes, before);
        }
    }
    if (!passes_end)
        return;
    /* Of the nodes that lead there, those that `end` leads to. */
    g_hash_table_remove_all(seen);
    for (guint i = sighted; i < nodes->len; i++)
        put(seen, ITEMS(nodes, uint32_t)[i]);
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
        if (has(w->next, ITEMS(nodes, uint32_t)[i]))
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
    for (uint32_t steps = 0; !has(w->next, at); steps++) {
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
        if (!has(w->next, at) || !put(found, at))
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
            put(over_gaps, at);
        put(found, at);
        if (outline_way_count(w->o, from) == 1 && sighted > 1)
            follow_on(w, at, found);
    }
    return g_hash_table_size(found) == sighted && g_hash_table_size(over_gaps) == 0;
}

/* Whether a node begins an inlined copy. On most targets GCC marks only its first statement. */
static bool is_head(const survey *s, uint32_t node)
{
    return node == NODE_ENTRY || (s->inlined && s->marked && node == NODE_ENTRY + 1);
}

/* How many nodes lie between the walk's and `to`, on a way with no other decision; or NODE_NONE. */
static uint32_t distance(const walk *w, uint32_t to)
{
    const outline *o = w->o;
    if (w->node == NODE_NONE || to == w->node)
        return to == w->node || is_head(w->s, to) ? 0 : NODE_NONE;
    uint32_t least = NODE_NONE;
    for (guint k = 0; k < outline_way_count(o, w->node); k++) {
        uint32_t at = outline_way(o, w->node, k);
        uint32_t passed = 0;
        for (uint32_t steps = 0; at != to && outline_way_count(o, at) == 1 && steps < o->count;
             steps++, at = outline_way(o, at, 0))
            passed += o->nodes[at].first < o->nodes[at].end && o->nodes[at].kind != NODE_JUMP;
        if (at == to || (at == NODE_END && is_head(w->s, to)))
            least = MIN(least, passed);
    }
    return least;
}

/* Without optimisation nothing is merged or moved. But a macro may hide a loop, and the code of an
 * inlined call may come between two parts of a statement: both lead back, where no way does. */
static void blame_returns(walk *w, uint32_t from)
{
    g_autoptr(GList) next = g_hash_table_get_keys(w->next);
    for (const GList *n = next; n; n = n->next) {
        uint32_t to = GPOINTER_TO_UINT(n->data) - 1;
        if (to > NODE_ENTRY && to <= from && distance(w, to) == NODE_NONE)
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
            bool is_met = has(w->next, at);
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

/* Returns the index in `ends` of the block there, or 0 if control leaves the function. */
static uint32_t reach(walk *w, uint32_t address, bool by_jump)
{
    if (code_function_at(w->s->c, address) != w->s->host) {
        put(w->next, NODE_END);
        return 0;
    }
    void *key = GUINT_TO_POINTER(address + by_jump + 1);
    if (!g_hash_table_contains(w->visited, key)) {
        g_array_append_vals(w->queue, (uint32_t[]){address, by_jump}, 2);
        g_hash_table_insert(w->visited, key, GUINT_TO_POINTER(w->queue->len / 2));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(w->visited, key));
}

/* Marks that end one way have the address at which others join it, and a jump passes them by.
 * Returns the first that it meets: the last of those that could well come next. */
static uint32_t pass_join(walk *w, uint32_t first, uint32_t address)
{
    const code *c = w->s->c;
    uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, address);
    const code_transfer *t = n > 0 ? &c->transfers[n - 1] : NULL;
    bool runs_on = !t || t->next != address || t->conditional ||
                   address == c->functions[w->s->host].entry || t->kind == TRANSFER_CALL ||
                   t->kind == TRANSFER_TRAP;
    sighting *all = ITEMS(w->s->sightings, sighting);
    uint32_t end = COUNT_BELOW(all, w->s->sightings->len, address, address + 1ULL);
    uint32_t best = end;
    uint32_t least = NODE_NONE - 1;
    for (uint32_t i = first; i < end && runs_on; i++) {
        uint32_t between = distance(w, all[i].node);
        if (between <= least && (best == end || all[i].node != all[best].node)) {
            best = i;
            least = between;
        }
    }
    best = runs_on ? best : first;
    for (uint32_t i = first; i < end; i++)
        *(i < best ? &all[i].passed_by : &all[i].jumped_to) = true;
    for (uint32_t i = first; i < best; i++) {
        g_array_append_val(w->passed, all[i].node);
        /* The jump runs its code after all, so it may have skipped what the source has between. */
        if (distance(w, all[i].node) == NODE_NONE &&
            (sightings_owner(w->s, address) == all[i].node ||
             sightings_first_of(w->s, all[i].node, address) != CODE_NONE))
            put(w->entered, all[i].node);
    }
    return best;
}

static void arrive(walk *w, uint32_t index, bool first_turn)
{
    sighting *seen = &ITEMS(w->s->sightings, sighting)[index];
    /* A sighting that is reached both ways is judged both ways. */
    uint32_t entry = index << 1 | first_turn;
    if (!seen->reached || (!first_turn && !seen->any_turn))
        g_array_append_val(w->waiting, entry);
    seen->reached = true;
    seen->any_turn |= !first_turn;
}

/* Whether a later statement of the same straight run is sighted, which no joined branch can skip
 * unnoticed. */
static bool is_backed(const survey *s, uint32_t index)
{
    const sighting *all = ITEMS(s->sightings, sighting);
    uint32_t node = all[index].node;
    while (index < s->sightings->len && all[index].node == node)
        index++;
    for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS && index < s->sightings->len && node != NODE_NONE;
         i++) {
        node = outline_neighbour(s->source, node, true);
        if (node != NODE_NONE && node == all[index].node)
            return !sightings_may_branch(s, &all[index]);
    }
    return false;
}

/* The statements after it may branch on the same condition, and have been joined too. */
static void blame_joined(survey *s, uint32_t node)
{
    survey_blame(s, node, FAULT_RESHAPED);
    for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS; i++) {
        node = outline_neighbour(s->source, node, true);
        if (node == NODE_NONE || survey_is_call(s, node))
            return;
        if (s->hides[node] & (HIDES_BRANCH | HIDES_INLINED))
            survey_blame(s, node, FAULT_RESHAPED);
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

/* Takes in a sighting. Returns whether the walk goes on past it. */
static bool meet(walk *w, uint32_t index)
{
    survey *s = w->s;
    sighting *seen = &ITEMS(s->sightings, sighting)[index];
    /* Each further copy is checked against its call, so one too many is noticed there. */
    bool is_next_copy = is_head(s, seen->node) && w->node != NODE_NONE &&
                        (seen->node == NODE_ENTRY ? w->node != NODE_ENTRY || seen == w->start
                                                  : w->node != NODE_ENTRY && seen->leads);
    if (is_next_copy && seen->node != NODE_ENTRY)
        survey_blame(s, NODE_ENTRY, FAULT_MISSED);
    if (seen->node == w->node && seen != w->start && !is_next_copy) {
        seen->continues = true;
        /* The same store or call twice in a row may be two turns of an unrolled loop. */
        if (seen->row && seen->node != NODE_NONE && s->optimised && is_repeat(w, seen) &&
            turns_may_recur(s, seen->node))
            survey_blame_loop(s, w->o->nodes[seen->node].loop, FAULT_RESHAPED);
        return true;
    }
    bool leaves = seen->node == NODE_NONE || is_next_copy;
    put(w->next, w->met = leaves ? NODE_END : seen->node);
    const outline_node *node = leaves ? NULL : &w->o->nodes[seen->node];
    arrive(w, index, node && node->kind == NODE_TEST && w->node <= node->loop);
    if (node && seen == w->start && (node->kind != NODE_PLAIN || sightings_may_branch(s, seen)))
        survey_blame(s, seen->node, FAULT_RESHAPED);
    /* The tail that GCC splits off a function may start in the middle of a statement. */
    if (node && s->marked && w->node == NODE_ENTRY && seen->node > NODE_ENTRY + 1 &&
        node->hides & HIDES_BRANCH)
        survey_blame(s, seen->node, FAULT_RESHAPED);
    if (node && s->marked)
        turns_note_mark(s, w->node, index);
    /* Its first branch may have been joined with the decision before it. */
    if (node && seen->row && s->optimised && w->node != NODE_NONE &&
        outline_way_count(w->o, w->node) > 1 && !is_backed(s, index) &&
        sightings_may_branch(s, seen))
        blame_joined(s, seen->node);
    if (node && s->optimised && w->node != NODE_NONE && w->o->nodes[w->node].kind == NODE_CHOICE)
        w->rest = MAX(w->rest, sightings_rest_of(s, w->node, seen->address));
    return false;
}

static block_end walk_block(walk *w, uint32_t address, uint32_t index)
{
    const GArray *all = w->s->sightings;
    const code_transfer *t = sightings_transfer(w->s, address);
    uint32_t sighted = index < all->len ? ITEMS(all, sighting)[index].address : CODE_NONE;
    if (t && w->s->optimised && w->node != NODE_NONE)
        turns_note_code(w->s, w->node, (code_range){address, MIN(sighted, t->last)});
    for (; index < all->len && (!t || ITEMS(all, sighting)[index].address <= t->last); index++)
        if (!meet(w, index))
            return (block_end){w->met, 0};
    if (!t)
        return (block_end){NODE_NONE, 0};
    w->reshaped |= !delay_slots_check(w->s, w->node, t);
    bool calls = t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP;
    if (w->s->optimised && w->s->marked)
        turns_note_transfer(w->s, w->node, t);
    if (t->conditional && w->node != NODE_NONE && w->o->nodes[w->node].kind == NODE_TEST) {
        uint32_t owner = sightings_owner(w->s, t->address);
        w->has_stranger |= owner != w->node && owner != w->o->nodes[w->node].loop;
    }
    uint32_t ways[2];
    guint count = 0;
    if (!calls && (t->target != CODE_NONE || t->table_count == 0))
        ways[count++] = reach(w, t->target, t->target != t->next);
    for (uint32_t i = 0; i < t->table_count; i++)
        reach(w, t->table[i], true);
    if ((t->conditional || (calls && !t->by_table && code_call_returns(w->s->c, t))) &&
        code_function_at(w->s->c, t->next) == w->s->host)
        ways[count++] = reach(w, t->next, false);
    if (count == 2)
        g_array_append_vals(w->forks, ways, 2);
    return count == 1 ? (block_end){ways[0] ? NODE_NONE : NODE_END, ways[0]}
                      : (block_end){NODE_NONE, 0};
}

static void walk_from(walk *w, uint32_t node, const sighting *start, bool first_turn)
{
    survey *s = w->s;
    const sighting *all = ITEMS(s->sightings, sighting);
    w->node = node;
    w->start = start;
    w->reshaped = w->has_stranger = false;
    w->rest = REST_NONE;
    g_hash_table_remove_all(w->next);
    g_hash_table_remove_all(w->visited);
    g_hash_table_remove_all(w->positions);
    g_hash_table_remove_all(w->entered);
    g_array_set_size(w->queue, 0);
    g_array_set_size(w->passed, 0);
    g_array_set_size(w->forks, 0);
    g_array_set_size(w->ends, 1);
    if (start && start->row)
        is_repeat(w, start);
    if (start)
        walk_block(w, start->address, (uint32_t)(start - all) + 1);
    else
        reach(w, s->c->functions[s->host].entry, false);
    for (guint i = 0; i < w->queue->len; i += 2) {
        uint32_t address = ITEMS(w->queue, uint32_t)[i];
        uint32_t index = COUNT_BELOW(all, s->sightings->len, address, address);
        bool joins = s->marked && ITEMS(w->queue, uint32_t)[i + 1];
        block_end end = walk_block(w, address, joins ? pass_join(w, index, address) : index);
        g_array_append_val(w->ends, end);
    }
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
    walk_from(&w, s->inlined ? NODE_NONE : NODE_ENTRY, NULL, false);
    const sighting *all = ITEMS(s->sightings, sighting);
    for (uint32_t done = 0, spare = 0; done < waiting->len || spare < s->sightings->len;) {
        if (done < waiting->len) {
            uint32_t entry = ITEMS(waiting, uint32_t)[done++];
            walk_from(&w, all[entry >> 1].node, &all[entry >> 1], entry & 1);
        } else if (all[spare].reached || all[spare].continues || all[spare].node == NODE_NONE) {
            spare++;
        } else { /* Behind a jump that was not resolved, or a handler of exceptions. */
            survey_blame(s, all[spare].node, FAULT_RESHAPED);
            arrive(&w, spare, false);
        }
    }
    turns_blame(s);
}
