/* SPDX-License-Identifier: Apache-2.0 */
/* Passes the chance of being needed from each node down to its operands. A node that one branch
 * alone needs is left to it, and one that a few unlikely branches need is computed in each. */
#include "sim/fold/demand.h"

/* The chance of being needed at which a node is computed ahead, for several branches or for one. */
#define LIKELY 0.5
#define NEARLY_CERTAIN 0.9
#define FORGOTTEN 0.02 /* The chance that a table lacks a key. */
/* What a branch costs, with its share of mispredictions, in operations. */
#define BRANCH_OPERATIONS 1.5

enum {
    MOST_OPERATIONS = 40,
    ALWAYS = 0
};

/* The chance that a branch needs a node, which is at most the branch's own. */
typedef struct {
    unsigned branch;
    double chance, most;
} demand;

typedef struct {
    GPtrArray *nodes;
    unsigned branches;
    unsigned visit;
} survey;

bool demand_is_met(const node *n)
{
    return n->name || n->count == 0;
}

static unsigned operations(const node *n, unsigned limit)
{
    if (demand_is_met(n))
        return 0;
    unsigned sum = n->kind == NODE_CONCAT ? n->count - 1 : 1;
    for (unsigned i = 0; i < n->count && sum < limit; i++)
        sum += operations(n->operands[i], limit - sum);
    return sum;
}

bool demand_is_gate(const node *n)
{
    return n->width == 1 && (n->kind == NODE_AND || n->kind == NODE_OR);
}

static double chance_of(const node *test, bool level)
{
    return CLAMP(level ? test->chance : 1 - test->chance, 0.02, 0.98);
}

bool demand_is_worth_skipping(const node *n, const node *test, bool level)
{
    return operations(n, MOST_OPERATIONS) * chance_of(test, !level) > BRANCH_OPERATIONS;
}

unsigned demand_first(const node *gate)
{
    double work[2];
    double decides[2];
    for (unsigned i = 0; i < 2; i++) {
        work[i] = operations(gate->operands[i], MOST_OPERATIONS) + 1;
        decides[i] = chance_of(gate->operands[i], gate->kind == NODE_OR);
    }
    return work[1] * decides[0] < work[0] * decides[1];
}

static void gather(survey *s, node *n)
{
    if (demand_is_met(n) || n->visit == s->visit)
        return;
    n->visit = s->visit;
    if (!n->demands)
        n->demands = g_array_new(false, false, sizeof(demand));
    g_array_set_size(n->demands, 0);
    g_ptr_array_add(s->nodes, n);
    for (unsigned i = 0; i < n->count; i++)
        gather(s, n->operands[i]);
}

/* What is left of a demand for something that is needed with this chance in turn. */
static demand narrow(survey *s, demand d, double chance)
{
    if (d.branch == ALWAYS && chance < 1)
        return (demand){++s->branches, chance, chance};
    d.chance *= chance;
    return d;
}

static void add_demand(survey *s, node *n, demand d)
{
    if (demand_is_met(n))
        return;
    gather(s, n);
    for (unsigned i = 0; i < n->demands->len; i++) {
        demand *known = &g_array_index(n->demands, demand, i);
        if (known->branch == d.branch) {
            known->chance = MIN(known->chance + d.chance, d.most);
            return;
        }
    }
    g_array_append_val(n->demands, d);
}

static void add_updates(survey *s, const GPtrArray *updates, demand d)
{
    for (unsigned i = 0; i < updates->len; i++) {
        const update *u = updates->pdata[i];
        add_demand(s, u->value, d);
        for (unsigned level = 0; level < 2 && u->branches[level]; level++)
            add_updates(s, u->branches[level], narrow(s, d, chance_of(u->value, level)));
    }
}

static double operand_chance(const node *n, unsigned i)
{
    if (n->kind == NODE_MUX && i > 0)
        return chance_of(n->operands[0], i == 1);
    if (n->kind == NODE_RECALL && i > 0)
        return FORGOTTEN;
    if (demand_is_gate(n) && i != demand_first(n))
        return chance_of(n->operands[1 - i], n->kind == NODE_AND);
    return 1;
}

static bool is_likely(const node *n)
{
    double sum = 0;
    for (unsigned i = 0; i < n->demands->len; i++)
        sum += g_array_index(n->demands, demand, i).chance;
    return sum >= NEARLY_CERTAIN || (n->demands->len > 1 && sum >= LIKELY);
}

/* One instruction on one value: computing it again costs no more than keeping it. */
static bool is_trivial(const node *n)
{
    bool with_constant = n->count == 2 && n->operands[1]->kind == NODE_CONSTANT;
    bool unary = n->kind == NODE_SLICE || n->kind == NODE_NOT || n->kind == NODE_REPEAT;
    if (!unary && !(n->kind == NODE_OTHER && with_constant))
        return false;
    const node *operand = n->operands[0];
    return demand_is_met(operand) || operand->readers > 1 || is_trivial(operand);
}

static int readers_first(const void *a, const void *b)
{
    return (*(node *const *)a)->id < (*(node *const *)b)->id ? 1 : -1;
}

GPtrArray *demand_likely(block *b, GPtrArray *updates)
{
    const demand certain = {ALWAYS, 1, 1};
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    survey s = {.nodes = nodes, .visit = ++b->visit};
    add_updates(&s, updates, certain);
    g_ptr_array_sort(nodes, readers_first);

    GPtrArray *likely = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (is_likely(n)) {
            g_array_set_size(n->demands, 0);
            g_array_append_val(n->demands, certain);
            if (n->readers > 1 && n->kind != NODE_STORE && !is_trivial(n))
                g_ptr_array_insert(likely, 0, n);
        }
        for (unsigned j = 0; j < n->count; j++) {
            double chance = operand_chance(n, j);
            for (unsigned k = 0; k < n->demands->len; k++) {
                demand d = g_array_index(n->demands, demand, k);
                add_demand(&s, n->operands[j], narrow(&s, d, chance));
            }
        }
    }
    return likely;
}
