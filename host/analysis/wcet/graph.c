/* SPDX-License-Identifier: Apache-2.0 */
/* The control-flow graph of a function and all that it calls. */
#include "host/analysis/wcet/model.h"

/* An edge, by addresses. */
typedef struct {
    edge_kind kind;
    uint32_t to, callee;
} way;

typedef struct {
    model *m;
    GHashTable *seen_targets; /* By the address of an indirect call: a GArray of uint32_t. */
    GArray *ways;
    bool sees_next; /* The tap shows a jump to the very next instruction. */
} builder;

/* Where the code that holds an address ends. */
static uint32_t limit_of(const code *c, uint32_t address)
{
    uint32_t f = code_function_at(c, address);
    for (uint32_t i = 0; f != NONE && i < c->functions[f].range_count; i++)
        if (address >= c->functions[f].ranges[i].first && address < c->functions[f].ranges[i].end)
            return c->functions[f].ranges[i].end;
    for (uint32_t i = 0; i < c->function_count; i++)
        if (c->functions[i].entry > address)
            return c->functions[i].entry;
    return UINT32_MAX;
}

/* The straight code from an address on. */
static block stretch_at(const code *c, uint32_t address)
{
    uint32_t low = 0;
    for (uint32_t high = c->transfer_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (c->transfers[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    block b = {.first = address, .end = limit_of(c, address), .loop = NONE};
    if (low < c->transfer_count && c->transfers[low].address < b.end) {
        b.transfer = &c->transfers[low];
        b.end = b.transfer->next;
    } else if (b.end == UINT32_MAX) {
        b.end = address + 1;
    }
    return b;
}

/* False at the end of a function, as after a call that does not return. */
static bool goes_on(const code *c, const block *b)
{
    uint32_t next = code_function_at(c, b->end);
    if (next == NONE || next == code_function_at(c, b->first))
        return next == code_function_at(c, b->first) && (next != NONE || b->transfer != NULL);
    return c->functions[next].entry != b->end || c->functions[next].falls_in_from != NONE;
}

static void add_way(builder *g, const block *b, edge_kind kind, uint32_t to, uint32_t callee)
{
    way w = {kind == EDGE_JUMP && to == b->end && !g->sees_next ? EDGE_FALL : kind, to, callee};
    for (const way *old = MODEL_AT(g->ways, way, 0); old < MODEL_AT(g->ways, way, g->ways->len);
         old++)
        if (old->kind == w.kind && old->to == to && old->callee == callee)
            return;
    g_array_insert_val(g->ways, w.kind == EDGE_FALL ? 0 : g->ways->len, w);
}

static void find_ways(builder *g, block *b)
{
    const code *c = g->m->code;
    const code_transfer *t = b->transfer;
    g_array_set_size(g->ways, 0);
    bool straight = t == NULL || t->kind == TRANSFER_TRAP;
    if (straight ? goes_on(c, b) : t->conditional || t->kind == TRANSFER_BRANCH)
        add_way(g, b, EDGE_FALL, b->end, NONE);
    if (straight)
        return;
    if (t->kind == TRANSFER_RETURN || t->kind == TRANSFER_TRAP_RETURN) {
        add_way(g, b, EDGE_RETURN, NONE, NONE);
        return;
    }
    if (graph_switches(b)) {
        for (uint32_t i = 0; i < MAX(t->table_count, 1); i++)
            add_way(g, b, EDGE_CALL, t->table_count > 0 ? t->table[i] : NONE, t->target);
        b->targets_declared = true;
        return;
    }
    const uint32_t *targets = t->target != NONE ? &t->target : t->table;
    uint32_t count = t->target != NONE ? 1 : t->table_count;
    b->targets_declared = count > 0;
    if (count == 0) {
        GArray *list = g_hash_table_lookup(g->m->targets, GUINT_TO_POINTER(t->address));
        b->targets_declared = list != NULL;
        if (list == NULL)
            list = g_hash_table_lookup(g->seen_targets, GUINT_TO_POINTER(t->address));
        targets = list != NULL ? MODEL_AT(list, uint32_t, 0) : NULL;
        count = list != NULL ? list->len : 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (t->kind == TRANSFER_CALL)
            add_way(g, b, EDGE_CALL, goes_on(c, b) ? b->end : NONE, targets[i]);
        else
            add_way(g, b, EDGE_JUMP, targets[i], NONE);
    }
}

static void note_seen_targets(builder *g)
{
    for (guint i = 0; i < g->m->busiest->len; i++) {
        const timed_run *r = g->m->busiest->pdata[i];
        const code_transfer *t = code_transfer_at(g->m->code, r->origin);
        if (t == NULL || t->target != NONE ||
            (t->kind != TRANSFER_CALL && t->kind != TRANSFER_INDIRECT))
            continue;
        void *key = GUINT_TO_POINTER(t->address);
        if (!g_hash_table_contains(g->seen_targets, key))
            g_hash_table_insert(g->seen_targets, key, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
        g_array_append_val(g_hash_table_lookup(g->seen_targets, key), r->target);
    }
}

static int by_address(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static GArray *find_leaders(builder *g)
{
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_hash_table_add(known, GUINT_TO_POINTER(g->m->entry));
    g_array_append_val(leaders, g->m->entry);
    for (guint i = 0; i < leaders->len; i++) {
        block b = stretch_at(g->m->code, g_array_index(leaders, uint32_t, i));
        find_ways(g, &b);
        for (guint j = 0; j < 2 * g->ways->len; j++) {
            const way *w = MODEL_AT(g->ways, way, j / 2);
            uint32_t address = j % 2 == 0 ? w->to : w->callee;
            if (address != NONE && g_hash_table_add(known, GUINT_TO_POINTER(address)))
                g_array_append_val(leaders, address);
        }
    }
    g_array_sort(leaders, by_address);
    return leaders;
}

uint32_t graph_block_at(const model *m, uint32_t address)
{
    uint32_t low = 0;
    for (uint32_t high = m->block_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (m->blocks[middle].first <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < m->blocks[low - 1].end ? low - 1 : NONE;
}

static void add_blocks(builder *g, const GArray *leaders)
{
    model *m = g->m;
    m->block_count = leaders->len;
    m->blocks = g_new(block, m->block_count);
    for (uint32_t i = m->block_count; i-- > 0;) {
        block *b = &m->blocks[i];
        *b = stretch_at(m->code, g_array_index(leaders, uint32_t, i));
        if (i + 1 < m->block_count && b[1].first < b->end) {
            b->end = b[1].first;
            b->transfer = b->transfer != NULL && b->transfer->address < b->end ? b->transfer : NULL;
        }
    }
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(edge));
    for (uint32_t i = 0; i < m->block_count; i++) {
        block *b = &m->blocks[i];
        find_ways(g, b);
        b->first_edge = edges->len;
        b->edge_count = g->ways->len;
        for (guint j = 0; j < g->ways->len; j++) {
            const way *w = MODEL_AT(g->ways, way, j);
            edge e = {i,    graph_block_at(m, w->to), graph_block_at(m, w->callee), w->kind, false,
                      false};
            g_array_append_val(edges, e);
        }
    }
    m->edge_count = edges->len;
    m->edges = (edge *)(void *)g_array_free(edges, FALSE);
    m->root = graph_block_at(m, m->entry);
}

static uint32_t edge_of_jump(const model *m, const block *b, const timed_run *r)
{
    for (uint32_t i = b->first_edge; i < b->first_edge + b->edge_count; i++) {
        const edge *e = &m->edges[i];
        uint32_t to = e->kind == EDGE_CALL ? e->callee : e->to;
        if (e->kind == EDGE_RETURN || (e->kind != EDGE_FALL && m->blocks[to].first == r->target))
            return i;
    }
    return NONE;
}

static bool lay_run(model *m, timed_run *r)
{
    r->first = graph_block_at(m, r->start);
    r->last = graph_block_at(m, r->origin);
    if (r->last == NONE || r->first > r->last || m->blocks[r->first].first != r->start ||
        m->blocks[r->last].transfer == NULL || m->blocks[r->last].transfer->last != r->origin)
        return false;
    for (block *b = &m->blocks[r->first]; b < &m->blocks[r->last]; b++) {
        if (b->edge_count == 0 || m->edges[b->first_edge].kind != EDGE_FALL ||
            m->edges[b->first_edge].to != (uint32_t)(b + 1 - m->blocks))
            return false;
        b->covered = m->edges[b->first_edge].covered = true;
    }
    m->blocks[r->last].covered = true;
    r->edge = edge_of_jump(m, &m->blocks[r->last], r);
    if (r->edge != NONE && !graph_switches(&m->blocks[r->last]))
        m->edges[r->edge].covered = true;
    return r->edge != NONE;
}

/* A jump that breaks a declaration explains the runs after it, so it is looked for first. */
static void check_targets(model *m)
{
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        uint32_t b = graph_block_at(m, r->origin);
        if (b == NONE || m->blocks[b].transfer == NULL ||
            edge_of_jump(m, &m->blocks[b], r) != NONE ||
            !g_hash_table_contains(m->targets, GUINT_TO_POINTER(m->blocks[b].transfer->address)))
            continue;
        g_autofree char *origin = model_place(m, r->origin);
        g_autofree char *target = model_place(m, r->target);
        model_violate(m, "%s went to %s, which is not among its declared targets", origin, target);
    }
}

/* Covers the edge to each case that a helper returned to, from each switch that ran. */
static void cover_cases(model *m)
{
    g_autoptr(GHashTable) cases = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        const block *b = &m->blocks[r->last];
        if (b->transfer->by_table && !graph_switches(b))
            g_hash_table_add(cases, GUINT_TO_POINTER(r->target));
    }
    for (edge *e = m->edges; e < m->edges + m->edge_count; e++)
        if (graph_switches(&m->blocks[e->from]) && m->blocks[e->from].covered && e->to != NONE)
            e->covered = g_hash_table_contains(cases, GUINT_TO_POINTER(m->blocks[e->to].first));
}

static void check_tables(model *m)
{
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        const code_transfer *t = code_transfer_at(m->code, r->origin);
        if (t == NULL || !t->by_table || t->kind != TRANSFER_CALL || t->table_count > 0)
            continue;
        g_autofree char *place = model_place(m, r->origin);
        model_refuse(
            m,
            "the size of the switch's table in %s is not known: compile it with -fno-jump-tables",
            place);
    }
}

void graph_build(model *m)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) ways = g_array_sized_new(FALSE, FALSE, sizeof(way), 2);
    const filter *f = recording_setup(m->request->recordings[0])->filter;
    builder g = {m, seen, ways, f->tap == FILTER_TAP_BUS};
    note_seen_targets(&g);
    g_autoptr(GArray) leaders = find_leaders(&g);
    add_blocks(&g, leaders);
    check_targets(m);
    check_tables(m);
    for (guint i = 0; i < m->busiest->len && m->refusal == NULL; i++) {
        timed_run *r = m->busiest->pdata[i];
        if (lay_run(m, r))
            continue;
        g_autofree char *start = model_place(m, r->start);
        g_autofree char *origin = model_place(m, r->origin);
        model_refuse(m,
                     "control ran from %s and jumped from %s in a way that the image does not "
                     "show, as after a longjmp",
                     start, origin);
    }
    if (m->refusal == NULL)
        cover_cases(m);
}
