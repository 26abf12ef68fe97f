/* SPDX-License-Identifier: Apache-2.0 */
/* Propagates assumed values through the graph, and finds the registers that they leave quiet. */
#include "sim/fold/mode.h"

#include "sim/fold/recall.h"

#include <string.h>

typedef struct {
    graph *graph;
    GHashTable *assumed; /* A constant for each such node. */
    GPtrArray *order;    /* The same nodes, in the order of the hints. */
    GHashTable *results;
    bool regroups; /* The quiet parts of a concatenation are joined first. */
    bool by_bits;  /* An assumed slice also settles other slices and comparisons. */
} rewrite;

static rewrite rewrite_new(graph *g)
{
    return (rewrite){.graph = g,
                     .assumed = g_hash_table_new(NULL, NULL),
                     .order = g_ptr_array_new(),
                     .results = g_hash_table_new(NULL, NULL)};
}

/* Also assumes what plainly follows for the operands. */
static void assume(rewrite *r, node *n, node *value)
{
    if (n->kind == NODE_CONSTANT || g_hash_table_contains(r->assumed, n))
        return;
    g_hash_table_insert(r->assumed, n, value);
    g_ptr_array_add(r->order, n);
    if (n->width > 1)
        return;
    node **in = n->operands;
    bool level = value->text[0] == '1';
    if (n->kind == NODE_NOT) {
        assume(r, in[0], graph_not(r->graph, value));
    } else if (n->kind == (level ? NODE_AND : NODE_OR)) {
        assume(r, in[0], value);
        assume(r, in[1], value);
    } else if (graph_compares(n, level ? "@==@" : "@!=@")) {
        assume(r, in[0], in[1]);
    }
}

/* A node's binary digits as far as slices are assumed, with ? for the rest. */
static char *assumed_digits(const rewrite *r, const node *n)
{
    const node *whole = n->kind == NODE_SLICE ? n->operands[0] : n;
    g_autofree char *digits = g_strnfill(whole->width, '?');
    for (unsigned i = 0; i < r->order->len; i++) {
        const node *part = r->order->pdata[i];
        const node *value = g_hash_table_lookup(r->assumed, part);
        if (part->kind == NODE_SLICE && part->operands[0] == whole)
            memcpy(digits + whole->width - part->low - part->width, value->text, part->width);
    }
    return g_strndup(digits + whole->width - n->low - n->width, n->width);
}

/* The constant that assumed slices make of a node, or NULL. */
static node *settle_by_bits(const rewrite *r, const node *n)
{
    if (n->kind == NODE_SLICE) {
        g_autofree char *digits = assumed_digits(r, n);
        return strchr(digits, '?') ? NULL : graph_leaf(r->graph, NODE_CONSTANT, n->width, digits);
    }
    bool equal = graph_compares(n, "@==@");
    if (!equal && !graph_compares(n, "@!=@"))
        return NULL;
    g_autofree char *digits = assumed_digits(r, n->operands[0]);
    for (unsigned i = 0; digits[i]; i++) {
        if (digits[i] != '?' && (digits[i] == '1') != (n->operands[1]->text[i] == '1'))
            return graph_number(r->graph, 1, !equal);
    }
    return NULL;
}

static node *specialise(rewrite *r, node *n);

/* The parts of a concatenation that move, or those that do not, with zeros for the others. */
static node *parts_of(graph *g, const node *n, const GPtrArray *parts, bool moving)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (unsigned i = 0; i < n->count; i++) {
        const node *part = n->operands[i];
        g_ptr_array_add(chosen,
                        part->moving == moving ? parts->pdata[i] : graph_number(g, part->width, 0));
    }
    return graph_concat(g, (node **)chosen->pdata, chosen->len);
}

static bool is_worth_regrouping(const node *n)
{
    unsigned quiet = 0;
    for (unsigned i = 0; i < n->count; i++)
        quiet += !n->operands[i]->moving && n->operands[i]->kind != NODE_CONSTANT;
    return n->kind == NODE_CONCAT && n->moving && n->width <= MACHINE_WORD_BITS && quiet > 1;
}

/* A node's own operation, whatever is assumed of its result. */
static node *remake(rewrite *r, node *n)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    for (unsigned i = 0; i < n->count; i++)
        g_ptr_array_add(operands, specialise(r, n->operands[i]));
    if (r->regroups && is_worth_regrouping(n)) {
        node *quiet = parts_of(r->graph, n, operands, false);
        return graph_gate(r->graph, NODE_OR, quiet, parts_of(r->graph, n, operands, true));
    }
    unsigned known = r->graph->nodes->len;
    node *made = graph_remake(r->graph, n, operands);
    if (n->hinted && made->id >= known) {
        made->chance = n->chance;
        made->hinted = true;
    }
    return made;
}

static node *specialise(rewrite *r, node *n)
{
    node *result = g_hash_table_lookup(r->assumed, n);
    if (!result && r->by_bits)
        result = settle_by_bits(r, n);
    if (!result)
        result = n->name ? n : g_hash_table_lookup(r->results, n);
    if (!result) {
        result = remake(r, n);
        g_hash_table_insert(r->results, n, result);
    }
    return result;
}

static GPtrArray *specialise_all(rewrite *r, const GPtrArray *nodes)
{
    GPtrArray *results = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++)
        g_ptr_array_add(results, specialise(r, nodes->pdata[i]));
    return results;
}

static GPtrArray *specialise_cases(rewrite *r, const GPtrArray *cases)
{
    GPtrArray *results = g_ptr_array_new();
    for (unsigned i = 0; i < cases->len; i++)
        g_ptr_array_add(results, specialise_all(r, cases->pdata[i]));
    return results;
}

/* Inputs change between edges, when nothing is checked, so nothing may be assumed of them. */
static bool is_steady(const node *n)
{
    return !(n->sources & SOURCE_OUTSIDE) && n->kind != NODE_MEMORY;
}

static void add_nets(const design *d, GKeyFile *hints, const char *group, const char *key,
                     GPtrArray *nodes)
{
    g_auto(GStrv) names = g_key_file_get_string_list(hints, group, key, NULL, NULL);
    for (char **name = names; name && *name; name++) {
        for (GSList *net = g_hash_table_lookup(d->nets, g_strstrip(*name)); net; net = net->next)
            g_ptr_array_add(nodes, net->data);
    }
}

/* Each of these lists has the form NET=NUMBER,NET=NUMBER. */
static void add_cases(design *d, GKeyFile *hints, const char *group, GPtrArray *cases)
{
    g_auto(GStrv) texts = g_key_file_get_string_list(hints, group, ".cases", NULL, NULL);
    for (char **list = texts; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit_set(*list, "=,", -1);
        GPtrArray *bits = g_ptr_array_new();
        for (char **word = words; word[0] && word[1]; word += 2) {
            GSList *net = g_hash_table_lookup(d->nets, g_strstrip(word[0]));
            if (!net || !is_steady(net->data))
                continue;
            node *n = net->data;
            node *value = graph_number(&d->graph, n->width, g_ascii_strtoull(word[1], NULL, 10));
            g_ptr_array_add(bits, graph_equal(&d->graph, n, value));
        }
        g_ptr_array_add(cases, bits);
    }
}

typedef struct {
    GPtrArray *counters, *cases, *recalled, *keys;
} lists;

static void read_group(rewrite *r, design *d, GKeyFile *hints, const char *group, const lists *to)
{
    g_auto(GStrv) keys = g_key_file_get_keys(hints, group, NULL, NULL);
    for (char **key = keys; key && *key; key++) {
        uint64_t value = g_key_file_get_uint64(hints, group, *key, NULL);
        for (GSList *net = g_hash_table_lookup(d->nets, *key); net; net = net->next) {
            node *n = net->data;
            if (is_steady(n))
                assume(r, n, graph_number(r->graph, n->width, value));
        }
    }
    add_nets(d, hints, group, ".counters", to->counters);
    add_nets(d, hints, group, ".recalled", to->recalled);
    add_nets(d, hints, group, ".keys", to->keys);
    add_cases(d, hints, group, to->cases);
    g_auto(GStrv) bases = g_key_file_get_string_list(hints, group, ".bases", NULL, NULL);
    for (char **base = bases; base && *base; base++)
        read_group(r, d, hints, *base, to);
}

static void spread_moving(const graph *g)
{
    for (unsigned i = 0; i < g->nodes->len; i++) {
        node *n = g->nodes->pdata[i];
        for (unsigned j = 0; j < n->count; j++)
            n->moving |= n->operands[j]->moving;
    }
}

static void find_moving(const graph *g, const GPtrArray *state, const GPtrArray *next,
                        GPtrArray *counters)
{
    for (unsigned i = 0; i < g->nodes->len; i++) {
        node *n = g->nodes->pdata[i];
        n->moving = n->kind == NODE_INPUT || n->kind == NODE_STORE;
    }
    for (unsigned i = 0; i < state->len; i++) {
        node *n = state->pdata[i];
        n->moving = next->pdata[i] != n && g_ptr_array_find(counters, n, NULL);
    }
    for (bool more = true; more;) {
        spread_moving(g);
        more = false;
        for (unsigned i = 0; i < state->len; i++) {
            node *n = state->pdata[i];
            if (!n->moving && ((node *)next->pdata[i])->moving)
                n->moving = more = true;
        }
    }
}

static void add_bit(GPtrArray *bits, node *bit)
{
    bool always = bit->kind == NODE_CONSTANT && bit->text[0] == '1';
    if (!always && !g_ptr_array_find(bits, bit, NULL))
        g_ptr_array_add(bits, bit);
}

/* Each check may lean on the assumptions about its operands. If any are wrong, the check of the
 * first wrong one leans on right ones alone, and fails. */
static GPtrArray *checks_of(rewrite *r)
{
    GPtrArray *checks = g_ptr_array_new();
    for (unsigned i = 0; i < r->order->len; i++) {
        node *n = r->order->pdata[i];
        add_bit(checks, graph_equal(r->graph, remake(r, n), specialise(r, n)));
    }
    return checks;
}

mode mode_derive(design *d, const node *clock, GPtrArray *outputs, GKeyFile *hints,
                 const char *group)
{
    graph *g = &d->graph;
    rewrite r = rewrite_new(g);
    lists named = {g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    read_group(&r, d, hints, group, &named);
    g_autoptr(GPtrArray) checks = checks_of(&r);
    mode m = {.state = g_ptr_array_new(),
              .next = g_ptr_array_new(),
              .outputs = specialise_all(&r, outputs),
              .cases = specialise_cases(&r, named.cases),
              .fits = g_ptr_array_new(),
              .settled = g_ptr_array_new(),
              .holds = g_ptr_array_new()};
    g_autoptr(GPtrArray) state = reader_state_on(d, clock);
    g_autoptr(GPtrArray) general = reader_next_values(state);
    g_autoptr(GPtrArray) plain = specialise_all(&r, general);
    g_autoptr(GPtrArray) recalled = specialise_all(&r, named.recalled);
    g_autoptr(GPtrArray) keys = specialise_all(&r, named.keys);
    find_moving(g, state, plain, named.counters);

    rewrite tables = rewrite_new(g);
    tables.regroups = true;
    m.recalls = recall_find(g, recalled, keys, tables.assumed);
    g_autoptr(GPtrArray) next = specialise_all(&tables, plain);
    m.outputs = specialise_all(&tables, m.outputs);
    m.cases = specialise_cases(&tables, m.cases);
    spread_moving(g);
    for (unsigned i = 0; i < checks->len; i++)
        add_bit(((node *)checks->pdata[i])->moving ? m.holds : m.fits, checks->pdata[i]);
    for (unsigned i = 0; i < state->len; i++) {
        node *n = state->pdata[i];
        if (n->moving) {
            g_ptr_array_add(m.state, n);
            g_ptr_array_add(m.next, next->pdata[i]);
        } else {
            add_bit(m.settled, graph_equal(g, plain->pdata[i], specialise(&r, n)));
        }
    }
    return m;
}

mode mode_narrow(graph *g, const mode *wide, node *bit, bool level)
{
    rewrite r = rewrite_new(g);
    r.by_bits = true;
    assume(&r, bit, graph_number(g, 1, level));
    mode m = *wide;
    m.next = specialise_all(&r, wide->next);
    m.outputs = specialise_all(&r, wide->outputs);
    m.cases = specialise_cases(&r, wide->cases);
    m.holds = specialise_all(&r, wide->holds);
    return m;
}

/* Adds to a set the moving nodes on the way to `n`. */
static void add_cone(GHashTable *cone, node *n)
{
    if (!n->moving || !g_hash_table_add(cone, n))
        return;
    for (unsigned i = 0; i < n->count; i++)
        add_cone(cone, n->operands[i]);
}

static bool meets(node *n, GHashTable *set)
{
    g_autoptr(GHashTable) cone = g_hash_table_new(NULL, NULL);
    add_cone(cone, n);
    g_autoptr(GList) members = g_hash_table_get_keys(cone);
    for (const GList *member = members; member; member = member->next) {
        if (g_hash_table_contains(set, member->data))
            return true;
    }
    return false;
}

mode mode_split(mode *m)
{
    g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < m->cases->len; i++) {
        const GPtrArray *bits = m->cases->pdata[i];
        for (unsigned j = 0; j < bits->len; j++)
            add_cone(tested, bits->pdata[j]);
    }
    /* What stays must read old values, so whatever it reads stays too. */
    g_autoptr(GHashTable) staying = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < m->state->len; i++) {
        if (meets(m->next->pdata[i], tested))
            add_cone(staying, m->state->pdata[i]);
    }
    for (unsigned known = 0; known != g_hash_table_size(staying);) {
        known = g_hash_table_size(staying);
        for (unsigned i = 0; i < m->state->len; i++) {
            if (g_hash_table_contains(staying, m->state->pdata[i]))
                add_cone(staying, m->next->pdata[i]);
        }
    }
    mode apart = {.state = g_ptr_array_new(),
                  .next = g_ptr_array_new(),
                  .outputs = g_ptr_array_new(),
                  .holds = g_ptr_array_new()};
    for (unsigned i = m->state->len; i-- > 0;) {
        if (!g_hash_table_contains(staying, m->state->pdata[i])) {
            g_ptr_array_insert(apart.state, 0, g_ptr_array_steal_index(m->state, i));
            g_ptr_array_insert(apart.next, 0, g_ptr_array_steal_index(m->next, i));
        }
    }
    for (unsigned i = m->holds->len; i-- > 0;) {
        if (!meets(m->holds->pdata[i], tested))
            g_ptr_array_insert(apart.holds, 0, g_ptr_array_steal_index(m->holds, i));
    }
    return apart;
}
