/* SPDX-License-Identifier: Apache-2.0 */
/* The edges outside a tree from the entry get the random numbers, and those in it the balance. */
#include "extract/flows.h"

#define MOST_CALLEES 64

/* The vertices that edges lead to from the outside, or against their direction, in the order of a
 * search. `via` gets the edge by which each was found, plus 1. */
static GArray *search(const GArray *edges, uint32_t count, bool forward, uint32_t *via)
{
    const flow_edge *all = ITEMS(edges, flow_edge);
    g_autofree uint32_t *first = g_new0(uint32_t, count);
    g_autofree uint32_t *next = g_new(uint32_t, edges->len + 1);
    for (uint32_t i = 0; i < edges->len; i++) {
        uint32_t *head = &first[forward ? all[i].from : all[i].to];
        next[i + 1] = *head;
        *head = i + 1;
    }
    GArray *order = g_array_new(false, true, sizeof(uint32_t));
    g_array_set_size(order, 1);
    for (guint n = 0; n < order->len; n++) {
        for (uint32_t i = first[ITEMS(order, uint32_t)[n]]; i != 0; i = next[i]) {
            uint32_t other = forward ? all[i - 1].to : all[i - 1].from;
            if (other != 0 && via[other] == 0) {
                via[other] = i;
                g_array_append_val(order, other);
            }
        }
    }
    return order;
}

/* A run that ends in an endless loop leaves it, as far as the sums go. */
static void add_ways_out(GArray *edges, uint32_t count)
{
    g_autofree uint32_t *leaves = g_new0(uint32_t, count);
    g_array_unref(search(edges, count, false, leaves));
    for (guint i = edges->len; i-- > 0;) {
        flow_edge e = ITEMS(edges, flow_edge)[i];
        if (e.to != 0 && e.to <= e.from && !leaves[e.to]++)
            g_array_append_vals(edges, &(flow_edge){.from = e.to}, 1);
    }
}

uint64_t *flows_circulate(GArray *edges, uint32_t vertex_count)
{
    add_ways_out(edges, vertex_count);
    g_autofree uint32_t *via = g_new0(uint32_t, vertex_count);
    g_autoptr(GArray) order = search(edges, vertex_count, true, via);
    g_autofree uint64_t *entering = g_new0(uint64_t, vertex_count);
    uint64_t *through = g_new0(uint64_t, vertex_count);
    flow_edge *all = ITEMS(edges, flow_edge);
    for (guint i = 0; i < edges->len; i++) {
        if (via[all[i].from] == 0 || via[all[i].to] == i + 1)
            continue;
        /* SplitMix64. */
        uint64_t bits = (i + 1ULL) * 0x9e3779b97f4a7c15U;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
        all[i].flow = bits ^ bits >> 31;
        through[all[i].from] += all[i].flow;
        entering[all[i].to] += all[i].flow;
    }
    for (guint n = order->len; n-- > 1;) {
        uint32_t v = ITEMS(order, uint32_t)[n];
        flow_edge *e = &all[via[v] - 1];
        e->flow = through[v] - entering[v];
        through[e->from] += e->flow;
    }
    guint kept = 1;
    for (guint i = 1; i < edges->len; i++)
        if (via[all[i].from] != 0)
            all[kept++] = all[i];
    g_array_set_size(edges, kept);
    return through;
}

static const code_transfer *transfer_from(const code *c, uint32_t address, uint32_t end)
{
    uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, address);
    return n < c->transfer_count && c->transfers[n].last < end ? &c->transfers[n] : NULL;
}

static GPtrArray *transfers_of(const code *c, uint32_t function)
{
    const code_function *f = &c->functions[function];
    GPtrArray *all = g_ptr_array_new();
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
        for (const code_transfer *t = transfer_from(c, r->first, r->end); t;
             t = transfer_from(c, t->last + 1, r->end))
            g_ptr_array_add(all, (void *)t);
    return all;
}

static bool stops(const code *c, const code_transfer *t)
{
    return t->kind == TRANSFER_TRAP ||
           (t->kind == TRANSFER_CALL && !t->by_table && !code_call_returns(c, t));
}

/* Whether a transfer may lead to a trap, a halt, a longjmp or code that is not known. */
static bool may_stop(const code *c, const code_transfer *from)
{
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (void *)from);
    for (guint i = 0; i < waiting->len; i++) {
        const code_transfer *t = waiting->pdata[i];
        uint32_t callee = code_function_at(c, t->target);
        bool is_unknown = t->target == CODE_NONE && t->kind != TRANSFER_RETURN && !t->table_count;
        bool halts = i > 0 && t->kind == TRANSFER_JUMP && !t->conditional &&
                     transfer_from(c, t->target, CODE_NONE) == t;
        if (stops(c, t) || is_unknown || halts || g_hash_table_size(callees) > MOST_CALLEES)
            return true;
        if (callee == CODE_NONE || (callee == t->function && t->kind != TRANSFER_CALL) ||
            !g_hash_table_add(callees, GUINT_TO_POINTER(callee)))
            continue;
        if (strstr(c->functions[callee].name, "longjmp"))
            return true;
        g_ptr_array_extend_and_steal(waiting, transfers_of(c, callee));
    }
    return false;
}

/* Blocks count from 1. */
static uint32_t block_at(const flows *f, uint32_t address)
{
    return count_below(f->starts->data, sizeof(uint32_t), f->starts->len, address + 1ULL);
}

static void list_starts(flows *f, uint32_t function, const GPtrArray *transfers)
{
    const code_function *host = &f->c->functions[function];
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(all, host->entry);
    for (uint32_t i = 0; i < host->range_count; i++)
        g_array_append_vals(all, (uint32_t[]){host->ranges[i].first, host->ranges[i].end}, 2);
    for (guint i = 0; i < transfers->len; i++) {
        const code_transfer *t = transfers->pdata[i];
        g_array_append_vals(all, t->table, t->table_count);
        g_array_append_val(all, t->next);
        if (code_function_at(f->c, t->target) == function)
            g_array_append_val(all, t->target);
    }
    g_array_sort(all, compare_words);
    for (guint i = 0; i < all->len; i++)
        if (i == 0 || ITEMS(all, uint32_t)[i] != ITEMS(all, uint32_t)[i - 1])
            g_array_append_val(f->starts, ITEMS(all, uint32_t)[i]);
}

static void lead(const flows *f, uint32_t function, GArray *edges, uint32_t from, uint32_t address)
{
    flow_edge e = {from, code_function_at(f->c, address) == function ? block_at(f, address) : 0, 0};
    g_array_append_val(edges, e);
}

static void add_ways(flows *f, const code_transfer *t, bool wary, GArray *edges)
{
    uint32_t from = block_at(f, t->address);
    bool calls = t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP;
    bool leaves = t->table_count == 0 && (wary ? may_stop(f->c, t) : stops(f->c, t));
    if (leaves)
        g_ptr_array_add(f->leavers, (void *)t);
    if (calls ? leaves : t->table_count == 0)
        lead(f, t->function, edges, from, calls ? CODE_NONE : t->target);
    for (uint32_t i = 0; i < t->table_count; i++)
        lead(f, t->function, edges, from, t->table[i]);
    if (t->conditional || (calls && !t->by_table && code_call_returns(f->c, t)))
        lead(f, t->function, edges, from, t->next);
}

/* Code that no edge reaches may be a handler of exceptions, or lie behind a jump that was not
 * resolved. A jump into a delay slot has no place in the graph. */
static bool knows_all_ways(const flows *f, const GPtrArray *transfers)
{
    bool unresolved = false;
    bool unreached = false;
    for (guint i = 0; i < transfers->len; i++) {
        const code_transfer *t = transfers->pdata[i];
        bool is_reached = f->through[block_at(f, t->address)] != 0;
        if ((!is_reached && t->kind == TRANSFER_CALL) ||
            block_at(f, t->address) != block_at(f, t->last))
            return false;
        unresolved |= t->kind == TRANSFER_INDIRECT && t->table_count == 0;
        unreached |= !is_reached;
    }
    return !(unresolved && unreached);
}

flows *flows_new(const code *c, uint32_t function, bool wary)
{
    flows *f = g_new(flows, 1);
    *f = (flows){c, g_array_new(false, false, sizeof(uint32_t)), NULL, g_ptr_array_new()};
    g_autoptr(GPtrArray) transfers = transfers_of(c, function);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(flow_edge));
    list_starts(f, function, transfers);
    lead(f, function, edges, 0, c->functions[function].entry);
    const uint32_t *starts = ITEMS(f->starts, uint32_t);
    for (uint32_t n = 1; n < f->starts->len; n++) {
        const code_transfer *t = transfer_from(c, starts[n - 1], starts[n]);
        if (code_function_at(c, starts[n - 1]) != function)
            continue;
        if (t)
            add_ways(f, t, wary, edges);
        else
            lead(f, function, edges, n, starts[n]);
    }
    f->through = flows_circulate(edges, f->starts->len + 1);
    if (!knows_all_ways(f, transfers))
        g_clear_pointer(&f->through, g_free);
    return f;
}

void flows_free(void *data)
{
    flows *f = data;
    g_array_unref(f->starts);
    g_ptr_array_unref(f->leavers);
    g_free(f->through);
    g_free(f);
}

uint64_t flows_at(const flows *f, uint32_t address)
{
    const code_transfer *t = transfer_from(f->c, address, CODE_NONE);
    uint32_t block = block_at(f, address);
    isa_insn insn;
    if (!f->through || block == 0 ||
        (t && t->address < address && code_instruction_at(f->c, t->address, &insn) && insn.annuls))
        return 0;
    return f->through[block];
}

uint64_t flows_sum(const flows *f, const GArray *addresses)
{
    uint64_t sum = 0;
    for (guint i = 0; i < addresses->len; i++) {
        uint64_t flow = flows_at(f, ITEMS(addresses, uint32_t)[i]);
        if (flow == 0)
            return 0;
        sum += flow;
    }
    return sum;
}
