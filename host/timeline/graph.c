/* SPDX-License-Identifier: Apache-2.0 */
/* The ways from one function into another. */
#include "host/timeline/graph.h"

enum {
    FROM,
    TO,
    ENDS
};

typedef struct {
    uint32_t nodes[ENDS];
    uint32_t siblings[ENDS]; /* The next edge with the same node at that end, or CODE_NONE. */
    unsigned needs;          /* What a rule must ask for. */
    bool runs_on;
} edge;

struct graph {
    const code *code;
    GArray *edges;
    uint32_t (*first)[ENDS]; /* By node: its first edge out, and its first edge in. */
};

static uint32_t node_at(const graph *g, uint32_t address)
{
    return graph_node_of(g->code, code_function_at(g->code, address));
}

static void add_edge(graph *g, uint32_t from, uint32_t to, unsigned needs, bool runs_on)
{
    if (from == to)
        return;
    edge e = {{from, to}, {g->first[from][FROM], g->first[to][TO]}, needs, runs_on};
    g->first[from][FROM] = g->first[to][TO] = g->edges->len;
    g_array_append_val(g->edges, e);
}

static void add_transfer(graph *g, const code_transfer *t)
{
    uint32_t from = graph_node_of(g->code, t->function);
    bool call = t->kind == TRANSFER_CALL;
    unsigned needs =
        (call ? GRAPH_CALLS : 0U) | (t->function == CODE_NONE ? GRAPH_STRAY_JUMPS : 0U);
    if (t->target != CODE_NONE)
        add_edge(g, from, node_at(g, t->target), needs, false);
    else if (call || (t->kind == TRANSFER_INDIRECT && t->table_count == 0))
        add_edge(g, from, graph_pointer_node(g->code), needs, false);
    for (uint32_t i = 0; i < t->table_count; i++)
        add_edge(g, from, node_at(g, t->table[i]), needs, false);
}

graph *graph_new(const code *c)
{
    graph *g = g_new(graph, 1);
    *g = (graph){c, g_array_new(FALSE, FALSE, sizeof(edge)),
                 g_malloc_n(graph_node_count(c), sizeof *g->first)};
    for (size_t i = 0; i < graph_node_count(c); i++)
        g->first[i][FROM] = g->first[i][TO] = CODE_NONE;
    for (uint32_t i = 0; i < c->transfer_count; i++)
        add_transfer(g, &c->transfers[i]);
    for (uint32_t f = 0; f < c->function_count; f++) {
        if (c->functions[f].falls_in_from == CODE_NONE)
            continue;
        uint32_t before = node_at(g, c->functions[f].falls_in_from);
        add_edge(g, before, f, before == c->function_count ? GRAPH_STRAY_RUNS : 0, true);
    }
    for (uint32_t node = 0; node < graph_pointer_node(c); node++)
        add_edge(g, graph_pointer_node(c), node, 0, false);
    return g;
}

void graph_free(graph *g)
{
    if (g == NULL)
        return;
    g_array_unref(g->edges);
    g_free(g->first);
    g_free(g);
}

static bool counts(const graph *g, const edge *e, graph_rule rule)
{
    if (e->nodes[FROM] == graph_pointer_node(g->code))
        return rule.pointed != NULL && rule.pointed[e->nodes[TO]];
    return (e->needs & ~rule.also) == 0 && !(e->runs_on && rule.no_runs);
}

void graph_spread(const graph *g, bool *marks, graph_rule rule)
{
    const int near = rule.backwards ? TO : FROM;
    const int far = rule.backwards ? FROM : TO;
    g_autofree uint32_t *pending = g_new(uint32_t, graph_node_count(g->code));
    size_t count = 0;
    for (uint32_t node = 0; node < graph_node_count(g->code); node++)
        if (marks[node])
            pending[count++] = node;
    while (count > 0) {
        for (uint32_t i = g->first[pending[--count]][near]; i != CODE_NONE;) {
            const edge *e = &g_array_index(g->edges, edge, i);
            if (!marks[e->nodes[far]] && counts(g, e, rule)) {
                marks[e->nodes[far]] = true;
                pending[count++] = e->nodes[far];
            }
            i = e->siblings[near];
        }
    }
}
