/* SPDX-License-Identifier: Apache-2.0 */
/* Gives each node of an outline its verdict: the points that the walks of conformance.c vouch for,
 * or those that it can borrow from a neighbour. */
#include "extract/survey.h"

void survey_blame(survey *s, uint32_t node, fault f)
{
    s->verdicts[node].fault = MAX(s->verdicts[node].fault, f);
}

void survey_blame_loop(survey *s, uint32_t loop, fault f)
{
    const outline *o = s->source;
    for (uint32_t n = loop + 1;
         loop != NODE_NONE && n < o->count && o->nodes[n].first < o->nodes[loop].loop_end; n++)
        survey_blame(s, n, f);
}

static void add_point(survey *s, const sighting *seen)
{
    verdict *v = &s->verdicts[seen->node];
    uint32_t address = seen->address;
    uint32_t last = v->points->len > 0 ? ITEMS(v->points, uint32_t)[v->points->len - 1] : CODE_NONE;
    if (!s->marked && (last == CODE_NONE || last < sightings_block(s, address).first))
        address = MIN(address, sightings_first_of(s, seen->node, address));
    uint32_t earlier =
        seen->passed_by && !seen->jumped_to ? sightings_before(s, address) : CODE_NONE;
    if (earlier != CODE_NONE)
        address = earlier;
    else if (seen->passed_by)
        survey_blame(s, seen->node, seen->jumped_to ? FAULT_RESHAPED : FAULT_SHARED);
    if (seen->continues || seen->is_late || last == address)
        survey_blame(s, seen->node, FAULT_RESHAPED);
    if (!seen->is_late)
        g_array_append_val(v->points, address);
}

static void check_loop(survey *s, const sighting *seen, bool unlikely)
{
    const outline *o = s->source;
    uint32_t loop = o->nodes[seen->node].loop;
    const code_transfer *t = sightings_transfer(s, seen->address);
    if (loop == NODE_NONE || !t || t->kind == TRANSFER_CALL || t->target > seen->address ||
        sightings_transfer(s, t->target) != t ||
        !packing_is_possible(s, loop, (code_range){t->target, t->next}, unlikely))
        return;
    survey_blame_loop(s, loop, FAULT_PACKED);
}

/* A node runs as often as its neighbour in a straight run of the source. Takes the node's first
 * instruction from the block of each of that neighbour's points. */
static bool borrow(survey *s, uint32_t node, uint32_t neighbour)
{
    const verdict *theirs = &s->verdicts[neighbour];
    if (theirs->fault != FAULT_NONE || theirs->points->len == 0 ||
        (s->optimised && s->verdicts[node].points->len > theirs->points->len))
        return false;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0, last = CODE_NONE; i < theirs->points->len; i++) {
        uint32_t near = ITEMS(theirs->points, uint32_t)[i];
        code_range block = sightings_block(s, near);
        uint32_t address = node == NODE_ENTRY ? near : sightings_first_of(s, node, near);
        if (node == NODE_ENTRY && s->copy && s->copy->value >= block.first && s->copy->value < near)
            address = (uint32_t)s->copy->value;
        if (address == CODE_NONE || address == last)
            return false;
        g_array_append_val(points, address);
        last = address;
    }
    g_array_unref(s->verdicts[node].points);
    s->verdicts[node] = (verdict){FAULT_NONE, g_steal_pointer(&points), 0};
    return true;
}

static void borrow_points(survey *s, uint32_t node)
{
    for (int forward = 1; forward >= 0; forward--) {
        uint32_t at = node;
        for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS; i++) {
            uint32_t other = outline_neighbour(s->source, at, forward);
            /* Code may move across a call, which need not return. */
            if (other == NODE_NONE ||
                (s->optimised && s->source->nodes[forward ? at : other].hides & HIDES_CALL))
                break;
            at = other;
            if (borrow(s, node, at))
                return;
        }
    }
}

/* Out of line, the head of a function runs with each call, unless a jump stands for a call. */
static void judge_entry(survey *s)
{
    const outline *o = s->source;
    const code_function *f = &s->c->functions[s->host];
    verdict *v = &s->verdicts[NODE_ENTRY];
    uint32_t joined = count_below(s->joins->data, sizeof(uint32_t), s->joins->len, f->entry);
    if (joined < s->joins->len && ITEMS(s->joins, uint32_t)[joined] == f->entry)
        survey_blame(s, NODE_ENTRY, FAULT_SHARED);
    if (v->points->len > 0 || strstr(f->name, ".part.") ||
        (s->optimised && outline_calls(o, o->open, o->close, s->name) > 0))
        survey_blame(s, NODE_ENTRY, FAULT_RESHAPED);
    g_array_append_val(v->points, f->entry);
}

/* Whether a node has no code, or none but a jump. */
static bool is_hollow(const survey *s, uint32_t n)
{
    const outline *o = s->source;
    const outline_node *node = &o->nodes[n];
    return n > NODE_ENTRY && (s->verdicts[n].points->len == 0 ||
                              (node->kind == NODE_JUMP && !outline_has_value(o, node)));
}

static void blame_jumps(survey *s, uint32_t at, uint32_t end)
{
    for (; at != end; at = s->source->nodes[at].meeting)
        if (s->source->nodes[at].kind == NODE_JUMP)
            survey_blame(s, at, FAULT_MISSED);
}

/* Even without optimisation, GCC drops a branch whose ways only jump to one place, as in
 * `if (c) goto out; break;`. The jump that it keeps then runs for both. */
static void blame_merged_jumps(survey *s, uint32_t from)
{
    const outline *o = s->source;
    /* From a node to the first on the way that led there. */
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    for (guint way = 0; way < outline_way_count(o, from); way++) {
        uint32_t start = outline_way(o, from, way);
        uint32_t at = start;
        for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS; i++, at = o->nodes[at].meeting) {
            void *other = NULL;
            if (g_hash_table_lookup_extended(starts, GUINT_TO_POINTER(at), NULL, &other)) {
                blame_jumps(s, start, at);
                blame_jumps(s, GPOINTER_TO_UINT(other), at);
                break;
            }
            g_hash_table_insert(starts, GUINT_TO_POINTER(at), GUINT_TO_POINTER(start));
            if (!is_hollow(s, at))
                break;
        }
    }
}

static void compare(survey *s, unsigned flags)
{
    s->optimised = !(flags & ROW_UNOPTIMISED);
    s->may_unswitch = s->optimised && !(flags & ROW_SCALAR);
    s->may_unroll = s->optimised && flags & ROW_CLANG;
    s->sightings = g_array_new(false, false, sizeof(sighting));
    s->joins = g_array_new(false, false, sizeof(uint32_t));
    s->blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    s->verdicts = g_new0(verdict, s->source->count);
    s->signs = g_new0(uint8_t, s->source->count);
    s->idle = s->quiet = NULL;
    sightings_find_calls(s);
    fault all = !(flags & (ROW_MARKED | ROW_CLANG | ROW_UNOPTIMISED)) ? FAULT_COMPILER
                : sightings_find(s)                                   ? FAULT_NONE
                                                                      : FAULT_OTHER_SOURCE;
    for (uint32_t n = 0; n < s->source->count; n++)
        s->verdicts[n] = (verdict){all, g_array_new(false, false, sizeof(uint32_t)), 0};
    if (all != FAULT_NONE)
        return;
    conformance_check(s);
    for (guint i = 0; i < s->sightings->len; i++) {
        const sighting *seen = &ITEMS(s->sightings, sighting)[i];
        if (seen->reached && seen->node != NODE_NONE)
            add_point(s, seen);
        if (seen->reached && seen->node != NODE_NONE && s->optimised)
            check_loop(s, seen, flags & ROW_SCALAR);
    }
    if (!s->inlined)
        judge_entry(s);
    for (uint32_t n = 0; n < s->source->count; n++) {
        const outline_node *node = &s->source->nodes[n];
        if (s->verdicts[n].points->len == 0 && !s->optimised)
            survey_blame(s, n, FAULT_MISSED);
        if (!s->optimised && !(flags & ROW_CLANG) && outline_way_count(s->source, n) > 1)
            blame_merged_jumps(s, n);
        /* A hidden jump or loop can become arithmetic, and leave no sign in the code. */
        if (n >= s->source->first_doubtful && s->optimised)
            survey_blame(s, n, FAULT_HIDDEN);
        if (node->kind == NODE_CHOICE && node->loop_end > 0 && s->optimised)
            survey_blame_loop(s, n, FAULT_RESHAPED);
    }
    for (uint32_t n = NODE_ENTRY + !s->inlined; n < s->source->count; n++)
        if (s->verdicts[n].fault != FAULT_NONE)
            borrow_points(s, n);
}

/* GCC's scheduler often lifts marks far from their code. Where they fail, the anchors may do. But
 * they cannot show a copy of a statement, or a turn of a loop, that has left only marks. */
static void ask_anchors(survey *s, unsigned flags)
{
    const debug_function *host = debug_function_at(s->img, s->c->functions[s->host].entry);
    bool needed = false;
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++)
        needed |= s->verdicts[n].fault != FAULT_NONE &&
                  s->source->nodes[n].first < s->source->nodes[n].end;
    if (!host || !needed)
        return;
    survey other = *s;
    other.marked = false;
    other.copy = host->entry;
    compare(&other, flags);
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++) {
        verdict theirs = other.verdicts[n];
        if (s->verdicts[n].fault != FAULT_NONE && theirs.fault == FAULT_NONE &&
            theirs.points->len >= MAX(s->verdicts[n].points->len, 1) && !turns_may_idle(s, n)) {
            other.verdicts[n] = s->verdicts[n];
            s->verdicts[n] = theirs;
        }
    }
    survey_clear(&other);
}

void survey_run(survey *s)
{
    unsigned flags = survey_flags(s->img, &s->c->functions[s->host]);
    flags &= s->sets_options ? ~(unsigned)ROW_SCALAR : ~0U;
    s->marked = flags & ROW_MARKED;
    compare(s, flags);
    if (s->marked && !s->inlined)
        ask_anchors(s, flags);
}

void survey_clear(survey *s)
{
    for (uint32_t n = 0; n < s->source->count; n++)
        g_array_unref(s->verdicts[n].points);
    g_free(s->verdicts);
    g_free(s->hides);
    g_free(s->callees);
    g_free(s->signs);
    g_free(s->idle);
    g_free(s->quiet);
    g_array_unref(s->sightings);
    g_array_unref(s->joins);
    g_hash_table_unref(s->blocks);
}
