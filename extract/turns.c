/* SPDX-License-Identifier: Apache-2.0 */
/* A compiler must keep each call and each store of a loop. A turn that has neither is idle, and it
 * may leave that out, marks and all, if it foresees how the turn will branch. It does so for the
 * first turn (peeling), for a run of turns (splitting), or for all (unswitching). What stays looks
 * like the whole loop, except that some part of a condition is no longer tested in it, or that
 * control enters or passes it in a way that the source does not have. */
#include "extract/statements.h"
#include "extract/survey.h"

enum {
    SIGN_GUARDED = 1 << 0,  /* A loop that control may pass by at its first test. */
    SIGN_FORKLESS = 1 << 1, /* A statement that may branch, of which some copy does not. */
    SIGN_PARTIAL = 1 << 2,  /* One that tests less than its source does. */
};

bool turns_may_slip(const survey *s, uint32_t from, guint way, uint32_t to)
{
    const outline *o = s->source;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(nodes, &(uint32_t){outline_way(o, from, way)}, 1);
    if (o->nodes[from].kind != NODE_TEST || way != 0) /* A whole loop may have no code. */
        g_hash_table_add(seen, &o->nodes[from]);
    for (guint i = 0; i < nodes->len; i++) {
        uint32_t at = ITEMS(nodes, uint32_t)[i];
        if (at == to)
            return true;
        for (guint k = 0; k < outline_way_count(o, at) && !survey_is_call(s, at); k++)
            if (g_hash_table_add(seen, &o->nodes[outline_way(o, at, k)]))
                g_array_append_vals(nodes, &(uint32_t){outline_way(o, at, k)}, 1);
    }
    return false;
}

static bool is_operand_end(const tokens *t, guint i)
{
    return strchr(")]_", *t->at[i].text) || g_ascii_isalnum(*t->at[i].text);
}

/* The first token of a node that reads or writes an element; its end if there is none. */
static guint first_access(const tokens *t, const outline_node *node)
{
    guint i = node->first;
    while (i < node->end && *t->at[i].text != '[' &&
           !(*t->at[i].text == '*' && (i == node->first || !is_operand_end(t, i - 1))))
        i++;
    return i;
}

static bool keeps_call(const survey *s, uint32_t n)
{
    return survey_is_call(s, n) && (s->source->nodes[n].loop == NODE_NONE || s->callees[n] == 0 ||
                                    effects_of(s, s->callees[n] - 1) != EFFECTS_NONE);
}

/* Whether a statement calls, stores an element or sums one up, each time that it runs. */
static bool is_busy(const survey *s, uint32_t n, bool has_code)
{
    const outline_node *node = &s->source->nodes[n];
    if (keeps_call(s, n))
        return true;
    const tokens *t = s->source->text;
    guint access = first_access(t, node);
    if (node->kind != NODE_PLAIN || node->hides & HIDES_BRANCH || access == node->end || !has_code)
        return false;
    for (guint i = node->first; i < node->end; i++) {
        const char *text = t->at[i].text;
        /* A plain variable needs only what the last turn gives it, and a sum may go unused. */
        if (*text == '=' && text[1] != '=' && !strchr("=!<>", text[-1]))
            return (access < i && (!s->may_unroll || strides_move(s->source, n, i))) ||
                   (strchr("+-*^|&", text[-1]) && s->marked && !(s->hides[n] & HIDES_INLINED));
    }
    return false;
}

/* For each node: whether an instruction is its own, and not just the next after its mark. */
static bool *find_code(const survey *s)
{
    bool *has_code = g_new0(bool, s->source->count);
    const code_function *f = &s->c->functions[s->host];
    uint32_t count = 0;
    const source_line *rows = source_lines(s->img, &count);
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++) {
        for (uint32_t i = COUNT_BELOW(rows, count, first, r->first);
             i < count && rows[i].first < r->end; i++) {
            uint32_t n = ~rows[i].flags & (ROW_MARKED | ROW_STATEMENT)
                             ? sightings_node_at(s, rows[i].first)
                             : NODE_NONE;
            if (n != NODE_NONE)
                has_code[n] = true;
        }
    }
    return has_code;
}

/* Of the nodes that are not `done`, in the order in which a search in depth leaves them. */
static GArray *finishing_order(const outline *o, bool *done)
{
    GArray *order = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    g_autofree guint *tried = g_new0(guint, o->count);
    for (uint32_t root = 0; root < o->count; root++) {
        g_array_append_vals(stack, &root, !done[root]);
        done[root] = true;
        while (stack->len > 0) {
            uint32_t n = ITEMS(stack, uint32_t)[stack->len - 1];
            if (tried[n] == outline_way_count(o, n)) {
                g_array_append_val(order, n);
                g_array_set_size(stack, stack->len - 1);
                continue;
            }
            uint32_t to = outline_way(o, n, tried[n]++);
            g_array_append_vals(stack, &to, !done[to]);
            done[to] = true;
        }
    }
    return order;
}

/* For each node on a way round that passes none that `is_out`, one that stands for all that share
 * such ways; else NODE_END. Overwrites `is_out`. The caller owns the result. */
static uint32_t *groups_of(const outline *o, bool *is_out)
{
    g_autofree bool *done = g_memdup2(is_out, o->count * sizeof *is_out);
    g_autoptr(GArray) order = finishing_order(o, done);
    g_autoptr(GArray) group = g_array_new(false, false, sizeof(uint32_t));
    uint32_t *groups = g_new0(uint32_t, o->count);
    for (guint i = order->len; i-- > 0;) {
        uint32_t root = ITEMS(order, uint32_t)[i];
        g_array_append_vals(g_array_set_size(group, 0), &root, !is_out[root]);
        is_out[root] = true;
        for (guint k = 0; k < group->len; k++) {
            const GArray *sources = o->nodes[ITEMS(group, uint32_t)[k]].sources;
            for (guint n = 0; n < sources->len; n++) {
                uint32_t from = ITEMS(sources, uint32_t)[n];
                g_array_append_vals(group, &from, !is_out[from]);
                is_out[from] = true;
            }
        }
        for (guint k = 0; k < group->len && group->len > 1; k++)
            groups[ITEMS(group, uint32_t)[k]] = root;
    }
    return groups;
}

/* The same for idle turns. */
static const uint32_t *idle_groups(survey *s)
{
    const outline *o = s->source;
    if (s->idle)
        return s->idle;
    g_autofree bool *is_out = g_new(bool, o->count);
    bool repeats = false;
    for (uint32_t n = 0; n < o->count; n++)
        repeats |= o->nodes[n].loop != NODE_NONE;
    g_autofree bool *has_code = repeats ? find_code(s) : NULL;
    for (uint32_t n = 0; n < o->count; n++)
        is_out[n] = n <= NODE_ENTRY || is_busy(s, n, has_code && has_code[n]);
    return s->idle = groups_of(o, is_out);
}

bool turns_may_recur(survey *s, uint32_t node)
{
    const outline *o = s->source;
    if (!s->quiet) {
        g_autofree bool *is_out = g_new(bool, o->count);
        for (uint32_t n = 0; n < o->count; n++)
            is_out[n] = n <= NODE_ENTRY || keeps_call(s, n);
        s->quiet = groups_of(o, is_out);
    }
    return s->quiet[node] != NODE_END || survey_is_call(s, node) ||
           o->nodes[node].kind == NODE_TEST;
}

bool turns_may_idle(survey *s, uint32_t node)
{
    return idle_groups(s)[node] != NODE_END;
}

/* Whether the head of a loop names more than one variable, so that its first test may fail. */
static bool has_unknown_bound(const survey *s, uint32_t test)
{
    const outline *o = s->source;
    const outline_node *loop = &o->nodes[o->nodes[test].loop];
    const token *counter = NULL;
    for (guint i = loop->first + 1; i < o->nodes[test].end; i++) {
        const token *word = &o->text->at[i];
        if (!tokens_is_name(o->text, i) || tokens_is_name(o->text, i + 1) ||
            hidden_callees(o->macros, word))
            continue;
        if (counter && !tokens_equal(counter, word))
            return true;
        counter = word;
    }
    return loop->end < loop->first + 5; /* Nothing sets the one. */
}

void turns_note_unseen(survey *s, uint32_t node)
{
    const outline_node *at = &s->source->nodes[node];
    if (at->kind == NODE_CHOICE)
        s->signs[node] |= SIGN_PARTIAL;
    else if (at->kind == NODE_TEST && s->may_unswitch && has_unknown_bound(s, node))
        s->signs[at->loop] |= SIGN_FORKLESS;
}

/* How many branches a node's own operators and keyword ask for. */
static guint branches_of(const outline *o, uint32_t node)
{
    guint count = outline_way_count(o, node) > 1;
    for (guint i = o->nodes[node].first; i < o->nodes[node].end; i++) {
        const char *text = o->text->at[i].text;
        count += *text == '?' || ((*text == '|' || *text == '&') && text[1] == *text);
    }
    return count;
}

bool turns_has_all_branches(const survey *s, uint32_t node, guint forks)
{
    const outline *o = s->source;
    bool is_plain =
        tokens_is(o->text, o->nodes[node].first, "if") && !(s->hides[node] & HIDES_INLINED);
    for (guint i = o->nodes[node].first; i < o->nodes[node].end && is_plain; i++)
        is_plain =
            !tokens_is_name(o->text, i) || !(hidden_by(o->macros, &o->text->at[i]) & HIDES_BRANCH);
    return is_plain && forks == branches_of(o, node);
}

/* A decision with no branch is still made in each turn, if it has become arithmetic there. */
static bool is_partial(const survey *s, const turns_walk *w)
{
    const outline_node *node = &s->source->nodes[w->node];
    guint wanted = branches_of(s->source, w->node);
    bool has_operators = wanted > (outline_way_count(s->source, w->node) > 1);
    if (s->may_unswitch &&
        (s->hides[w->node] & HIDES_INLINED || (node->hides & HIDES_BRANCH && !has_operators)))
        return true;
    if (w->forks >= wanted || (node->kind == NODE_TEST && !has_operators))
        return false;
    return wanted > 1 || sightings_first_of(s, w->node, w->start->address) == CODE_NONE;
}

void turns_note_walk(survey *s, const turns_walk *w)
{
    const outline *o = s->source;
    const outline_node *from = &o->nodes[w->node];
    if (w->first_turn && w->forks == 0)
        turns_note_unseen(s, w->node);
    if (w->first_turn && w->forks > 0 &&
        turns_may_slip(s, w->node, 0, outline_way(o, w->node, 1))) {
        s->signs[from->loop] |= SIGN_GUARDED;
        /* Only its own test may keep control out of a loop. Any other branch picks a version. */
        if (w->has_stranger && w->sighted > 1)
            survey_blame_loop(s, from->loop, FAULT_RESHAPED);
    }
    if (w->forks == 0 && from->kind == NODE_PLAIN &&
        s->hides[w->node] & (HIDES_BRANCH | HIDES_INLINED))
        s->signs[w->node] |= SIGN_FORKLESS;
    /* Control that skips to another place may have passed whole turns on its way. */
    if (w->start && w->is_unlike && (w->forks > 0 || outline_way_count(o, w->node) == 1))
        s->signs[w->node] |= SIGN_PARTIAL;
    if (w->start && (from->loop != NODE_NONE || from->kind == NODE_CHOICE) && is_partial(s, w))
        s->signs[w->node] |= SIGN_PARTIAL;
    /* What was inlined there never returns, so this may be the last turn, and all that is left. */
    if (w->start && w->sighted == 0 && !survey_is_call(s, w->node))
        s->signs[w->node] |= SIGN_PARTIAL;
}

/* A branch that was lifted out of a loop chooses between versions of it, and one of those may have
 * been left out as empty, or turned into a call of memset. */
void turns_note_transfer(survey *s, uint32_t from, const code_transfer *t)
{
    uint32_t callee = t->conditional ? CODE_NONE : code_function_at(s->c, t->target);
    if (!t->conditional &&
        (callee == CODE_NONE || callee == s->host || !statements_copy_in(&s->c->functions[callee])))
        return;
    const outline_node *nodes = s->source->nodes;
    /* Most of the branches that a walk from an inlined copy meets are its host's. */
    bool is_near = !s->inlined || (from != NODE_NONE && nodes[from].kind >= NODE_LOOP);
    uint32_t owner = (is_near ? sightings_owner : sightings_node_at)(s, t->address);
    if (owner == NODE_NONE || owner == from || nodes[owner].kind >= NODE_LOOP)
        return;
    for (uint32_t loop = nodes[owner].loop; loop != NODE_NONE; loop = nodes[loop].loop)
        if (from == NODE_NONE || from <= loop || from == nodes[loop].test ||
            nodes[from].first >= nodes[loop].loop_end)
            survey_blame_loop(s, loop, FAULT_RESHAPED);
}

/* Where the compiler knows what a loop's step will give, it foresees the next turn. */
void turns_note_code(survey *s, uint32_t from, code_range range)
{
    const outline_node *nodes = s->source->nodes;
    isa_insn insn;
    for (uint32_t at = range.first;
         nodes[from].loop != NODE_NONE && at < range.end && code_instruction_at(s->c, at, &insn);
         at += insn.size_bytes) {
        bool is_constant = insn.op == OP_CONST ||
                           (insn.op == OP_ADD && insn.rs1 == ISA_ZERO && insn.rs2 == ISA_ZERO);
        uint32_t owner = is_constant ? sightings_node_at(s, at) : NODE_NONE;
        uint32_t loop = owner != NODE_NONE ? nodes[owner].loop : NODE_NONE;
        if (loop != NODE_NONE && nodes[owner].first == nodes[nodes[loop].test].end &&
            from > nodes[loop].test && from < owner)
            s->signs[nodes[loop].test] |= SIGN_PARTIAL;
    }
}

/* The last mark of a loop's body may be copied with the loop's test, to before the first turn. */
void turns_note_mark(survey *s, uint32_t from, uint32_t index)
{
    const outline_node *nodes = s->source->nodes;
    const sighting *all = ITEMS(s->sightings, sighting);
    uint32_t loop = nodes[all[index].node].loop;
    if (loop == NODE_NONE || (from > loop && from != NODE_NONE) ||
        all[index].node == nodes[loop].test)
        return;
    for (guint i = index + 1; i < s->sightings->len && all[i].address == all[index].address; i++)
        if (all[i].node == nodes[loop].test)
            survey_blame_loop(s, loop, FAULT_RESHAPED);
}

/* Blames a loop. If it is left out where one inside it would make no turn, that one loses none. */
static void blame_around(survey *s, uint32_t loop, uint32_t inner)
{
    const outline_node *nodes = s->source->nodes;
    for (uint32_t n = loop + 1; n < s->source->count && nodes[n].first < nodes[loop].loop_end; n++)
        if (n <= inner + 1 || nodes[inner].kind != NODE_LOOP ||
            nodes[n].first < nodes[inner].first || nodes[n].first >= nodes[inner].loop_end)
            survey_blame(s, n, FAULT_RESHAPED);
}

/* Clang may foresee a decision or an element, and leave no sign but a loop's bounds. It drops the
 * first turn of `if (a[i] < least)` after `least = a[0]`, and takes at once a way out that it can
 * work out. */
static bool may_be_foreseen(const survey *s, uint32_t n)
{
    const outline_node *node = &s->source->nodes[n];
    return !s->marked && s->optimised && (node->loop != NODE_NONE || s->source->has_labels) &&
           (node->kind == NODE_CHOICE || first_access(s->source->text, node) < node->end);
}

/* Whether a node may store where first_access does not show it. */
static bool may_hide_store(const survey *s, uint32_t n)
{
    const outline_node *node = &s->source->nodes[n];
    const token *at = s->source->text->at;
    bool may = s->hides[n] & HIDES_INLINED;
    for (guint i = node->first; i < node->end && node->kind == NODE_PLAIN && !may; i++)
        may = g_str_has_prefix(at[i].text, "->") ||
              (tokens_is_name(s->source->text, i) &&
               hidden_by(s->source->macros, &at[i]) & HIDES_ACCESS);
    return may;
}

/* Turns that were unrolled may share one store, as strides.c tells, but each keeps its calls. */
static void find_unrolled(survey *s, bool *is_foreseen)
{
    g_autofree bool *calls = g_new0(bool, s->source->count);
    for (guint i = 0; i < s->sightings->len; i++) {
        const sighting *seen = &ITEMS(s->sightings, sighting)[i];
        const code_transfer *t = sightings_transfer(s, seen->address);
        uint32_t callee = t && t->address == seen->address && t->kind == TRANSFER_CALL
                              ? code_function_at(s->c, t->target)
                              : CODE_NONE;
        if (seen->node != NODE_NONE && callee != CODE_NONE && turns_may_idle(s, seen->node) &&
            !calls[s->idle[seen->node]])
            calls[s->idle[seen->node]] = effects_of(s, callee) != EFFECTS_NONE;
    }
    for (uint32_t n = NODE_ENTRY; n < s->source->count; n++)
        if (may_hide_store(s, n) && !calls[idle_groups(s)[n]])
            is_foreseen[s->idle[n]] = true;
}

void turns_blame(survey *s)
{
    const outline *o = s->source;
    g_autofree bool *is_foreseen = g_new0(bool, o->count);
    if (s->may_unroll)
        find_unrolled(s, is_foreseen);
    for (uint32_t n = NODE_ENTRY; n < o->count; n++) {
        /* A branch that was lifted may have no line, and then looks like the first test. */
        for (uint32_t loop = o->nodes[n].loop; loop != NODE_NONE && s->signs[n] & SIGN_FORKLESS;
             loop = o->nodes[loop].loop)
            if (s->signs[loop] & SIGN_GUARDED)
                blame_around(s, loop, n);
        if (s->signs[n] & SIGN_PARTIAL || may_be_foreseen(s, n))
            is_foreseen[idle_groups(s)[n]] = true;
    }
    for (uint32_t n = NODE_ENTRY; n < o->count && s->idle; n++)
        if (s->idle[n] != NODE_END && is_foreseen[s->idle[n]])
            survey_blame(s, n, FAULT_IDLE);
}
