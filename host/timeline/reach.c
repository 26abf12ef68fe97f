/* SPDX-License-Identifier: Apache-2.0 */
/* Which calls must be followed to time the watched functions. */
#include "host/timeline/reach.h"

/* A way from one function into another that is no call. */
typedef struct {
    uint32_t from;
    uint32_t sibling; /* The next edge into the same function, or CODE_NONE. */
} edge;

/* Its nodes are reach's functions, and after them one for "wherever a pointer leads". */
typedef struct {
    GArray *edges;
    uint32_t *first_into;
    uint32_t pointer;
} graph;

static uint32_t node_of(const code *c, uint32_t function)
{
    return function != CODE_NONE ? function : c->function_count;
}

uint32_t reach_function_at(const reach *r, uint32_t address)
{
    return node_of(r->code, code_function_at(r->code, address));
}

const code_function *reach_function_entered_at(const reach *r, uint32_t address)
{
    uint32_t f = code_function_at(r->code, address);
    return f != CODE_NONE && r->code->functions[f].entry == address ? &r->code->functions[f] : NULL;
}

uint32_t reach_entry_at(const reach *r, uint32_t address)
{
    const code_function *f = reach_function_entered_at(r, address);
    return f != NULL ? r->object[f - r->code->functions] : CODE_NONE;
}

bool reach_enters(const reach *r, uint32_t from, uint32_t to)
{
    if (reach_entry_at(r, to) == CODE_NONE)
        return false;
    const code_function *f = reach_function_entered_at(r, to);
    for (uint32_t i = 0; i < f->range_count; i++)
        if (from >= f->ranges[i].first && from < f->ranges[i].end)
            return false;
    return true;
}

bool reach_calls_setjmp(const reach *r, const code_transfer *t)
{
    if (t->kind != TRANSFER_CALL || t->target == CODE_NONE)
        return false;
    const code_function *callee = reach_function_entered_at(r, t->target);
    return callee != NULL && strstr(callee->name, "setjmp") != NULL;
}

bool reach_is_followed_call(const reach *r, const code_transfer *t)
{
    if (t->kind != TRANSFER_CALL)
        return false;
    if (t->target == CODE_NONE)
        return r->through_pointers;
    /* A call into the midst of its own function only reads the PC, or is a long jump. */
    uint32_t callee = reach_function_at(r, t->target);
    return r->followed[callee] &&
           (callee != t->function || r->code->functions[callee].entry == t->target);
}

bool reach_may_switch(const reach *r, const code_transfer *t)
{
    bool leaves = t->kind == TRANSFER_RETURN || t->kind == TRANSFER_TRAP_RETURN ||
                  (t->kind == TRANSFER_INDIRECT && t->table_count == 0);
    return leaves && t->function != CODE_NONE && r->switched[t->function];
}

static void add_edge(graph *g, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    edge e = {from, g->first_into[to]};
    g->first_into[to] = g->edges->len;
    g_array_append_val(g->edges, e);
}

static void add_edges(graph *g, const reach *r, bool any_pointer)
{
    const code *c = r->code;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        uint32_t from = node_of(c, t->function);
        if (t->kind == TRANSFER_CALL)
            continue;
        if (t->target != CODE_NONE)
            add_edge(g, from, reach_function_at(r, t->target));
        else if (t->kind == TRANSFER_INDIRECT && t->table_count == 0)
            add_edge(g, from, g->pointer);
        for (uint32_t i = 0; i < t->table_count; i++)
            add_edge(g, from, reach_function_at(r, t->table[i]));
    }
    for (uint32_t f = 0; f < c->function_count; f++) {
        if (c->functions[f].falls_in_from != CODE_NONE)
            add_edge(g, reach_function_at(r, c->functions[f].falls_in_from), f);
        if (c->functions[f].address_taken || any_pointer)
            add_edge(g, g->pointer, f);
    }
    add_edge(g, g->pointer, c->function_count);
}

static void follow(reach *r, GArray *pending, uint32_t node)
{
    if (!r->followed[node])
        g_array_append_val(pending, node);
    r->followed[node] = true;
}

/* A routine that changes stacks may end under another symbol, by a jump or by running on. Only
 * routines that are called count: start-up code loads its first stack and goes on, too. */
static void find_switched(reach *r, const graph *g)
{
    const code *c = r->code;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        const code_function *callee = t->kind == TRANSFER_CALL && t->target != CODE_NONE
                                          ? reach_function_entered_at(r, t->target)
                                          : NULL;
        if (callee != NULL && callee->switches_stack)
            r->switched[callee - c->functions] = true;
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t f = 0; f < c->function_count; f++)
            for (uint32_t e = g->first_into[f]; e != CODE_NONE && !r->switched[f];
                 e = g_array_index(g->edges, edge, e).sibling)
                if (r->switched[g_array_index(g->edges, edge, e).from])
                    grew = r->switched[f] = true;
    }
    for (uint32_t f = 0; f < c->function_count; f++)
        r->switched[f] = r->switched[f] || c->functions[f].switches_stack;
}

reach *reach_new(const code *c, const GPtrArray *objects, bool any_pointer)
{
    uint32_t node_count = c->function_count + 2;
    reach *r = g_new0(reach, 1);
    r->code = c;
    r->object = g_new(uint32_t, node_count);
    r->followed = g_new0(bool, node_count);
    r->switched = g_new0(bool, node_count);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(edge));
    g_autofree uint32_t *first_into = g_new(uint32_t, node_count);
    for (uint32_t i = 0; i < node_count; i++)
        r->object[i] = first_into[i] = CODE_NONE;
    graph g = {edges, first_into, node_count - 1};
    add_edges(&g, r, any_pointer);
    find_switched(r, &g);

    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind == OBJECT_FUNCTION && reach_function_entered_at(r, o->address) != NULL) {
            r->object[reach_function_at(r, o->address)] = i;
            follow(r, pending, reach_function_at(r, o->address));
        }
    }
    /* A longjmp is understood through the frame of the function that called setjmp. */
    bool any_watched = pending->len > 0;
    for (uint32_t i = 0; any_watched && i < c->transfer_count; i++) {
        if (reach_calls_setjmp(r, &c->transfers[i])) {
            follow(r, pending, node_of(c, c->transfers[i].function));
            follow(r, pending, reach_function_at(r, c->transfers[i].target));
        }
    }
    for (guint i = 0; i < pending->len; i++)
        for (uint32_t e = first_into[g_array_index(pending, uint32_t, i)]; e != CODE_NONE;
             e = g_array_index(edges, edge, e).sibling)
            follow(r, pending, g_array_index(edges, edge, e).from);
    r->through_pointers = r->followed[g.pointer];
    return r;
}

void reach_free(reach *r)
{
    if (r == NULL)
        return;
    g_free(r->object);
    g_free(r->followed);
    g_free(r->switched);
    g_free(r);
}
