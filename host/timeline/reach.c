/* SPDX-License-Identifier: Apache-2.0 */
/* Which calls must be followed to time the watched functions. */
#include "host/timeline/reach.h"

uint32_t reach_function_at(const reach *r, uint32_t address)
{
    return graph_node_of(r->code, code_function_at(r->code, address));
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

/* A routine that changes stacks may end under another symbol, by a jump or by running on. Only
 * routines that are called count: start-up code loads its first stack and goes on, too. */
static void find_switched(reach *r)
{
    const code *c = r->code;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        const code_function *callee = t->kind == TRANSFER_CALL && t->target != CODE_NONE
                                          ? reach_function_entered_at(r, t->target)
                                          : NULL;
        if (callee != NULL && code_switches_stack(c, (uint32_t)(callee - c->functions)))
            r->switched[callee - c->functions] = true;
    }
    graph_spread(r->graph, r->switched, (graph_rule){0});
    for (uint32_t f = 0; f < c->function_count; f++)
        r->switched[f] = r->switched[f] || code_switches_stack(c, f);
}

reach *reach_new(const code *c, const GPtrArray *objects, bool any_pointer)
{
    size_t node_count = graph_node_count(c);
    reach *r = g_new0(reach, 1);
    r->code = c;
    r->graph = graph_new(c);
    r->object = g_new(uint32_t, node_count);
    r->followed = g_new0(bool, node_count);
    r->switched = g_new0(bool, node_count);
    g_autofree bool *pointed = g_new(bool, node_count);
    for (size_t i = 0; i < node_count; i++) {
        r->object[i] = CODE_NONE;
        pointed[i] = any_pointer || i >= c->function_count || c->functions[i].address_taken;
    }
    find_switched(r);

    bool any_watched = false;
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind == OBJECT_FUNCTION && reach_function_entered_at(r, o->address) != NULL) {
            r->object[reach_function_at(r, o->address)] = i;
            any_watched = r->followed[reach_function_at(r, o->address)] = true;
        }
    }
    /* A longjmp is understood through the frame of the function that called setjmp. */
    for (uint32_t i = 0; any_watched && i < c->transfer_count; i++) {
        if (reach_calls_setjmp(r, &c->transfers[i])) {
            r->followed[graph_node_of(c, c->transfers[i].function)] = true;
            r->followed[reach_function_at(r, c->transfers[i].target)] = true;
        }
    }
    graph_spread(r->graph, r->followed,
                 (graph_rule){.backwards = true, .also = GRAPH_STRAYS, .pointed = pointed});
    r->through_pointers = r->followed[graph_pointer_node(c)];
    return r;
}

void reach_free(reach *r)
{
    if (r == NULL)
        return;
    graph_free(r->graph);
    g_free(r->object);
    g_free(r->followed);
    g_free(r->switched);
    g_free(r);
}
