/* SPDX-License-Identifier: Apache-2.0 */
/* The source fixes how often a statement runs, given how often others do: the one after an `if`
 * runs as often as the `if`, and that as often as its two arms. So the statements that the survey
 * could count give the flow of others. An instruction with just that flow counts its statement,
 * whatever the optimiser has done around it. */
#include "extract/survey.h"

#define MOST_SWEEPS 32

typedef struct {
    uint64_t sum;     /* Of the edges that are known. */
    uint32_t unknown; /* How many are not. */
} side;

/* A flow here is one through the code. */
typedef struct {
    survey *s;
    const outline *o;
    const flows *code;
    GArray *edges;    /* Of the outline. */
    uint64_t *kinds;  /* For each node: equal where nodes always run equally often. */
    uint64_t *flow;   /* For each node, or 0 if unknown. */
    side *in, *out;   /* For each node. */
    bool *is_solved;  /* For each edge. */
    GHashTable *like; /* From a kind to the flow of its nodes. */
} balance;

static bool may_leave(const balance *b, uint32_t n)
{
    const outline_node *node = &b->o->nodes[n];
    for (guint i = 0; i < b->code->leavers->len && node->hides & HIDES_CALL; i++) {
        const code_transfer *t = b->code->leavers->pdata[i];
        const debug_function *callee = debug_function_at(b->s->img, t->target);
        /* Only C and a direct call show the name that the source has for it. */
        if (node->hides & HIDES_INLINED || (!callee && t->target != CODE_NONE) ||
            (callee && (g_str_has_prefix(callee->name, "_Z") ||
                        outline_calls(b->o, node->first, node->end, callee->name) > 0)))
            return true;
    }
    return false;
}

static void list_edges(balance *b)
{
    g_array_append_vals(b->edges, &(flow_edge){.to = NODE_ENTRY}, 1);
    for (uint32_t n = NODE_CLOSE; n < b->o->count; n++) {
        for (guint k = 0; k < outline_way_count(b->o, n); k++)
            g_array_append_vals(b->edges, &(flow_edge){n, outline_way(b->o, n, k), 0}, 1);
        if (may_leave(b, n))
            g_array_append_vals(b->edges, &(flow_edge){.from = n}, 1);
    }
}

static bool is_counted(const verdict *v)
{
    return v->fault == FAULT_NONE && v->points->len > 0;
}

static bool learn(balance *b, uint32_t n, uint64_t flow)
{
    if (b->flow[n] != 0 || flow == 0 || b->kinds[n] == 0)
        return false;
    b->flow[n] = flow;
    if (!g_hash_table_contains(b->like, &b->kinds[n]))
        g_hash_table_insert(b->like, &b->kinds[n], &b->flow[n]);
    return true;
}

static bool solve_node(balance *b, uint32_t n)
{
    const uint64_t *like = g_hash_table_lookup(b->like, &b->kinds[n]);
    return n != NODE_END && learn(b, n,
                                  like                     ? *like
                                  : b->in[n].unknown == 0  ? b->in[n].sum
                                  : b->out[n].unknown == 0 ? b->out[n].sum
                                                           : 0);
}

static bool solve_edge(balance *b, guint i)
{
    const flow_edge *e = &ITEMS(b->edges, flow_edge)[i];
    bool learnt = solve_node(b, e->from);
    learnt |= solve_node(b, e->to);
    side *out = &b->out[e->from];
    side *in = &b->in[e->to];
    bool by_source = b->flow[e->from] != 0 && out->unknown == 1;
    if (b->is_solved[i] || !(by_source || (b->flow[e->to] != 0 && in->unknown == 1)))
        return learnt;
    uint64_t flow = by_source ? b->flow[e->from] - out->sum : b->flow[e->to] - in->sum;
    *out = (side){out->sum + flow, out->unknown - 1};
    *in = (side){in->sum + flow, in->unknown - 1};
    return b->is_solved[i] = true;
}

static void solve(balance *b)
{
    for (guint i = 0; i < b->edges->len; i++) {
        b->out[ITEMS(b->edges, flow_edge)[i].from].unknown++;
        b->in[ITEMS(b->edges, flow_edge)[i].to].unknown++;
    }
    bool learnt = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && learnt; sweep++) {
        learnt = false;
        for (guint i = 0; i < b->edges->len; i++)
            learnt |= solve_edge(b, sweep % 2 ? b->edges->len - 1 - i : i);
    }
}

/* Counts a node at these addresses, if they have its flow. */
static bool settle(balance *b, uint32_t n, const uint32_t *addresses, guint count)
{
    verdict *v = &b->s->verdicts[n];
    if (is_counted(v) || b->flow[n] == 0)
        return false;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(points, addresses, count);
    for (guint i = 1; i < count; i++)
        if (addresses[i] <= addresses[i - 1])
            return false;
    if (flows_sum(b->code, points) != b->flow[n])
        return false;
    g_array_unref(v->points);
    *v = (verdict){FAULT_NONE, g_steal_pointer(&points), v->flow};
    return true;
}

static void settle_sightings(balance *b)
{
    const survey *s = b->s;
    for (uint32_t n = NODE_ENTRY; n < b->o->count; n++)
        settle(b, n, ITEMS(s->verdicts[n].points, uint32_t), s->verdicts[n].points->len);
    for (guint i = 0; i < s->sightings->len && s->marked; i++) {
        const sighting *seen = &ITEMS(s->sightings, sighting)[i];
        if (seen->leads && !seen->is_late)
            settle(b, seen->node, &seen->address, 1);
    }
}

/* An instruction that follows a call or a branch of its own statement is too late. */
static void settle_range(balance *b, code_range range, bool *is_late)
{
    isa_insn insn;
    for (uint32_t at = range.first; at < range.end;) {
        if (!code_instruction_at(b->s->c, at, &insn)) {
            at += b->s->img->isa->align_bytes;
            continue;
        }
        const source_line *row = b->s->copy ? NULL : source_line_at(b->s->img, at);
        if (row && (row->number < outline_line(b->o, b->o->first) ||
                    row->number > outline_line(b->o, b->o->close))) {
            at = row->end;
            continue;
        }
        uint32_t n = sightings_node_at(b->s, at);
        if (n > NODE_ENTRY && n != NODE_NONE && !is_late[n]) {
            if (!insn.predicated)
                settle(b, n, &at, 1);
            is_late[n] = insn.is_transfer && (insn.kind != TRANSFER_JUMP || insn.conditional);
        }
        at += insn.size_bytes;
    }
}

static void settle_instructions(balance *b)
{
    const survey *s = b->s;
    const code_function *f = &s->c->functions[s->host];
    g_autofree bool *is_late = g_new0(bool, b->o->count);
    bool is_needed = false;
    for (uint32_t n = NODE_ENTRY; n < b->o->count; n++)
        is_needed |= b->flow[n] != 0 && !is_counted(&s->verdicts[n]) &&
                     b->o->nodes[n].first < b->o->nodes[n].end;
    if (!is_needed)
        return;
    if (!s->inlined || !s->copy) {
        for (uint32_t i = 0; i < f->range_count; i++)
            settle_range(b, f->ranges[i], is_late);
        return;
    }
    settle(b, NODE_ENTRY, &(uint32_t){(uint32_t)s->copy->value}, 1);
    for (debug_places r = debug_places_of(s->img->debug->entries, s->copy); r.at < r.end; r.at++)
        if (code_function_at(s->c, r.at->first) == s->host)
            settle_range(b, (code_range){r.at->first, MIN(r.at->end, f->ranges[0].end)}, is_late);
}

static uint32_t last_in_block(const survey *s, uint32_t address)
{
    uint32_t end = sightings_block(s, address).end;
    isa_insn insn;
    while (code_instruction_at(s->c, address, &insn) && !insn.is_transfer &&
           address + insn.size_bytes < end)
        address += insn.size_bytes;
    return address;
}

/* Control arrives at a statement that has no code as it does at the next one, or else as it leaves
 * the one before. Nothing that takes long may lie between. */
static bool settle_beside(balance *b, uint32_t n, bool forward)
{
    const unsigned slow = HIDES_CALL | HIDES_BRANCH;
    const outline_node *nodes = b->o->nodes;
    uint32_t at = n;
    for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS; i++) {
        uint32_t other = outline_neighbour(b->o, at, forward);
        if (other == NODE_NONE || nodes[forward ? at : other].hides & slow)
            return false;
        at = other;
        if (!is_counted(&b->s->verdicts[at]))
            continue;
        g_autoptr(GArray) points = g_array_copy(b->s->verdicts[at].points);
        for (guint k = 0; k < points->len && !forward && at != NODE_ENTRY; k++)
            ITEMS(points, uint32_t)[k] = last_in_block(b->s, ITEMS(points, uint32_t)[k]);
        return settle(b, n, ITEMS(points, uint32_t), points->len);
    }
    return false;
}

static void settle_codeless(balance *b)
{
    for (uint32_t n = NODE_ENTRY; n < b->o->count; n++) {
        const outline_node *node = &b->o->nodes[n];
        if (!is_counted(&b->s->verdicts[n]) && b->flow[n] != 0 &&
            !b->o->text->at[node->first].optional && !settle_beside(b, n, true))
            settle_beside(b, n, false);
    }
}

static void run(survey *s, bool wary)
{
    const outline *o = s->source;
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(flow_edge));
    g_autoptr(GHashTable) like = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autofree uint64_t *flow = g_new0(uint64_t, o->count);
    g_autofree side *sides = g_new0(side, 2 * (size_t)o->count);
    balance b = {
        s,           o, wary ? s->wary_flows : s->flows, edges, NULL, flow, sides, sides + o->count,
        .like = like};
    list_edges(&b);
    g_autofree uint64_t *kinds = b.kinds = flows_circulate(edges, o->count);
    g_autofree bool *is_solved = b.is_solved = g_new0(bool, edges->len);
    if (b.code == s->flows)
        learn(&b, NODE_ENTRY, s->verdicts[NODE_ENTRY].flow);
    /* The compiler leaves out a loop's test where it knows the outcome. */
    for (uint32_t n = NODE_ENTRY; n < o->count; n++)
        if (is_counted(&s->verdicts[n]) && o->nodes[n].kind < NODE_TEST)
            learn(&b, n, flows_sum(b.code, s->verdicts[n].points));
    if (o->first_doubtful == NODE_NONE)
        solve(&b);
    for (uint32_t n = NODE_ENTRY; n < o->count && !wary; n++)
        s->verdicts[n].flow = flow[n];
    if (!wary) {
        settle_sightings(&b);
    } else {
        settle_instructions(&b);
        settle_codeless(&b);
    }
}

/* Marks and anchors stay on their side of a call. Other instructions do not, which matters where
 * the call may not return. */
void balance_run(survey *s)
{
    if (!s->optimised || !s->flows->through || s->verdicts[NODE_END].fault > FAULT_CALLER)
        return;
    run(s, false);
    run(s, true);
}

void balance_restart(survey *s, uint64_t entry_flow)
{
    for (uint32_t n = NODE_ENTRY; n < s->source->count; n++) {
        s->verdicts[n].fault = MAX(s->verdicts[n].fault, FAULT_CALLER);
        s->verdicts[n].flow = n == NODE_ENTRY ? entry_flow : 0;
    }
    balance_run(s);
}
