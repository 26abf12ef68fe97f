/* SPDX-License-Identifier: Apache-2.0 */
/* Natural loops, by a depth-first search and Tarjan's test of reducibility. */
#include "host/analysis/wcet/model.h"

typedef struct {
    uint32_t number, last; /* In preorder from 1: its own, and the highest beneath it. */
    uint32_t next_edge;
    uint32_t first_in;  /* A list of the edges into it, through `next_in`. */
    uint32_t outermost; /* Leads to the header of the outermost loop found round it so far. */
    bool entered;       /* It is called, or is the root. */
} visit;

typedef struct {
    model *m;
    visit *visits;
    uint32_t *next_in;
    GArray *order; /* Of blocks, in preorder. */
    GArray *stack;
} finder;

static bool is_beneath(const finder *f, uint32_t b, uint32_t above)
{
    return f->visits[b].number >= f->visits[above].number &&
           f->visits[b].number <= f->visits[above].last;
}

static uint32_t pop(GArray *stack)
{
    uint32_t top = g_array_index(stack, uint32_t, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return top;
}

static void open_block(finder *f, uint32_t b)
{
    if (f->visits[b].number != 0)
        return;
    g_array_append_val(f->order, b);
    g_array_append_val(f->stack, b);
    f->visits[b].number = f->order->len;
}

static void search(finder *f, uint32_t entry)
{
    f->visits[entry].entered = true;
    for (open_block(f, entry); f->stack->len > 0;) {
        uint32_t b = g_array_index(f->stack, uint32_t, f->stack->len - 1);
        if (f->visits[b].next_edge == f->m->blocks[b].edge_count) {
            f->visits[pop(f->stack)].last = f->order->len;
            continue;
        }
        uint32_t index = f->m->blocks[b].first_edge + f->visits[b].next_edge++;
        const edge *e = &f->m->edges[index];
        if (!e->covered || e->to == NONE)
            continue;
        f->next_in[index] = f->visits[e->to].first_in;
        f->visits[e->to].first_in = index;
        open_block(f, e->to);
    }
}

static uint32_t outermost_of(finder *f, uint32_t b)
{
    while (f->visits[b].outermost != b)
        b = f->visits[b].outermost = f->visits[f->visits[b].outermost].outermost;
    return b;
}

/* Walks back from the header's back edges, over whole inner loops. */
static void gather_loop(finder *f, uint32_t header)
{
    model *m = f->m;
    for (uint32_t e = f->visits[header].first_in; e != NONE; e = f->next_in[e]) {
        m->edges[e].back = is_beneath(f, m->edges[e].from, header);
        if (m->edges[e].back)
            g_array_append_val(f->stack, m->edges[e].from);
    }
    if (f->stack->len == 0)
        return;
    uint32_t index = m->blocks[header].loop = m->loops->len;
    loop l = {.header = header, .parent = NONE, .exit = NONE, .least = UINT64_MAX};
    g_array_append_val(m->loops, l);
    while (f->stack->len > 0) {
        uint32_t b = outermost_of(f, pop(f->stack));
        if (b == header)
            continue;
        if (!is_beneath(f, b, header) || f->visits[b].entered) {
            g_autofree char *place = model_place(m, m->blocks[header].first);
            model_refuse(
                m,
                "the loop in %s is irreducible: it can be entered at more than one "
                "block, so it has no count to bound; if the source has no such loop, build with "
                "-fno-thread-jumps, or else -O1",
                place);
            return;
        }
        f->visits[b].outermost = header;
        if (m->blocks[b].loop == NONE)
            m->blocks[b].loop = index;
        else
            MODEL_AT(m->loops, loop, m->blocks[b].loop)->parent = index;
        for (uint32_t e = f->visits[b].first_in; e != NONE; e = f->next_in[e])
            g_array_append_val(f->stack, m->edges[e].from);
    }
}

void loops_find(model *m)
{
    g_autofree visit *visits = g_new(visit, m->block_count);
    g_autofree uint32_t *next_in = g_new(uint32_t, m->edge_count);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    finder f = {m, visits, next_in, order, stack};
    for (uint32_t b = 0; b < m->block_count; b++)
        visits[b] = (visit){.first_in = NONE, .outermost = b};
    search(&f, m->root);
    for (const edge *e = m->edges; e < m->edges + m->edge_count; e++)
        if (e->covered && e->kind == EDGE_CALL)
            search(&f, e->callee);
    for (guint i = order->len; i-- > 0 && m->refusal == NULL;)
        gather_loop(&f, g_array_index(order, uint32_t, i));
    for (guint i = m->loops->len; i-- > 0;) {
        loop *l = MODEL_AT(m->loops, loop, i);
        l->depth = l->parent != NONE ? MODEL_AT(m->loops, loop, l->parent)->depth + 1 : 0;
        m->deepest = MAX(m->deepest, l->depth + 1);
    }
}

bool loops_hold(const model *m, uint32_t index, uint32_t block_index)
{
    uint32_t l = block_index != NONE ? m->blocks[block_index].loop : NONE;
    while (l < index)
        l = MODEL_AT(m->loops, loop, l)->parent;
    return l == index;
}
