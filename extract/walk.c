/* SPDX-License-Identifier: Apache-2.0 */
#include "extract/walk.h"

/* Notes an anchor's position in the source. Returns whether the walk has met another with it. */
static bool is_repeat(walk *w, const sighting *seen)
{
    void *position = GUINT_TO_POINTER(seen->row->number << 10 ^ seen->row->column);
    const sighting *earlier = g_hash_table_lookup(w->positions, position);
    g_hash_table_insert(w->positions, position, (void *)seen);
    return earlier && earlier != seen;
}

/* Whether a node begins an inlined copy. On most targets GCC marks only its first statement. */
static bool is_head(const survey *s, uint32_t node)
{
    return node == NODE_ENTRY || (s->inlined && s->marked && node == NODE_ENTRY + 1);
}

uint32_t walk_distance(const walk *w, uint32_t to)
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

/* Returns the index in `ends` of the block there, or 0 if control leaves the function. */
static uint32_t reach(walk *w, uint32_t address, bool by_jump)
{
    if (code_function_at(w->s->c, address) != w->s->host) {
        walk_put(w->next, NODE_END);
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
        uint32_t between = walk_distance(w, all[i].node);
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
        if (walk_distance(w, all[i].node) == NODE_NONE &&
            (sightings_owner(w->s, address) == all[i].node ||
             sightings_first_of(w->s, all[i].node, address) != CODE_NONE))
            walk_put(w->entered, all[i].node);
    }
    return best;
}

void walk_arrive(walk *w, uint32_t index, bool first_turn)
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
    walk_put(w->next, w->met = leaves ? NODE_END : seen->node);
    const outline_node *node = leaves ? NULL : &w->o->nodes[seen->node];
    walk_arrive(w, index, node && node->kind == NODE_TEST && w->node <= node->loop);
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

void walk_code(walk *w, uint32_t node, const sighting *start)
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
}
