/* SPDX-License-Identifier: Apache-2.0 */
/* The probes that show calls and lines. rtl/observer/chip_calls.vhd is their other half. */
#include "host/chip/probes.h"
#include "host/timeline/reach.h"

#include <string.h>

static chip_code_probe *mark(chip_probes *p, uint32_t address, uint32_t flags)
{
    guint i = 0;
    while (i < p->code_probes->len &&
           g_array_index(p->code_probes, chip_code_probe, i).address != address)
        i++;
    if (i == p->code_probes->len)
        g_array_append_vals(p->code_probes, &(chip_code_probe){.address = address}, 1);
    chip_code_probe *probe = &g_array_index(p->code_probes, chip_code_probe, i);
    probe->flags |= flags;
    return probe;
}

static void mark_jump(chip_probes *p, const reach *r, const code_transfer *t, uint32_t target)
{
    const code_function *f = reach_function_entered_at(r, target);
    if (f == NULL || !r->followed[f - p->code->functions])
        return;
    bool inside = false;
    for (uint32_t i = 0; i < f->range_count; i++)
        inside = inside || (t->last >= f->ranges[i].first && t->last < f->ranges[i].end);
    mark(p, t->last, inside ? CHIP_BIT(CODE_LOOP) : CHIP_BIT(CODE_TAIL));
}

/* Tasks are told apart only by the kernel's pointer to the current one. */
static bool mark_switch(chip_probes *p, const reach *r, const code_transfer *t, GError **error)
{
    const char *name = p->code->functions[t->function].name;
    bool ends_trap = t->kind == TRANSFER_TRAP_RETURN;
    if (!ends_trap && (p->kernel == NULL || strstr(name, "longjmp") != NULL)) {
        mark(p, t->last, CHIP_BIT(CODE_STRAY));
        return true;
    }
    if (p->kernel == NULL && !p->one_task)
        return chip_refuse(error,
                           "%s may switch tasks, and the kernel is not known: give --kernel FILE, "
                           "or --kernel none if there is only one task",
                           name);
    if (p->kernel != NULL && p->platform->data_cache == PLATFORM_CACHE_WRITE_BACK)
        return chip_refuse(error, "a cache hides the kernel's choice of task");
    if (!ends_trap && r->followed[t->function])
        return chip_refuse(error, "it may end in %s, which switches tasks", name);
    mark(p, t->last, CHIP_BIT(CODE_SWITCH));
    return true;
}

static bool mark_transfers(chip_probes *p, const reach *r, GError **error)
{
    const code *c = p->code;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        if (reach_may_switch(r, t) && !mark_switch(p, r, t, error))
            return false;
        if (t->kind == TRANSFER_TRAP_RETURN) {
            mark(p, t->last, CHIP_BIT(CODE_RESUME));
        } else if (t->kind == TRANSFER_CALL) {
            if (t->target != CODE_NONE && reach_is_followed_call(r, t) &&
                reach_function_entered_at(r, t->target) == NULL)
                return chip_refuse(
                    error, "the call at 0x%08x may lead to it, and enters no function", t->address);
        } else if (t->target != CODE_NONE) {
            mark_jump(p, r, t, t->target);
        } else if (t->kind == TRANSFER_INDIRECT && t->table_count == 0 && r->through_pointers) {
            mark(p, t->last, CHIP_BIT(CODE_TAIL));
        }
        for (uint32_t i = 0; i < t->table_count; i++)
            mark_jump(p, r, t, t->table[i]);
    }
    return true;
}

static bool mark_followed(chip_probes *p, const reach *r, GError **error)
{
    for (uint32_t i = 0; i < p->code->function_count; i++) {
        const code_function *f = &p->code->functions[i];
        if (!r->followed[i])
            continue;
        mark(p, f->entry, CHIP_BIT(CODE_FOLLOWED));
        if (f->falls_in_from == CODE_NONE)
            continue;
        const code_transfer *t = code_transfer_at(p->code, f->falls_in_from);
        if (t != NULL && t->kind == TRANSFER_CALL) {
            /* It is seldom made, and seldom returns. If it is made, the tracker gives up. */
            mark(p, t->last, CHIP_BIT(CODE_STRAY));
            continue;
        }
        if (r->object[i] != CODE_NONE)
            return chip_refuse(error, "the code before %s runs on into it, with no jump", f->name);
        mark(p, f->falls_in_from, CHIP_BIT(CODE_TAIL));
    }
    return true;
}

static bool check_tap(const platform *p, const object *o, GError **error)
{
    if (p->tap == FILTER_TAP_RETIRE && p->retire_pc_only)
        return chip_refuse(error, "this retirement port does not show traps");
    if (p->tap == FILTER_TAP_BUS && (!p->marks_jumps || p->code_cache))
        return chip_refuse(error, "this core's fetches do not show its jumps: use --tap retire");
    if (p->tap == FILTER_TAP_BUS && o->kind != OBJECT_FUNCTION)
        return chip_refuse(error, "a fetch of %s does not show that it ran: use --tap retire",
                           o->name);
    return true;
}

/* A jump back to a function's entry is no entry, and the tracker then raises nothing there. */
static bool heads_looping_function(const code *c, uint32_t address)
{
    uint32_t f = code_function_at(c, address);
    if (f == CODE_NONE || c->functions[f].entry != address)
        return false;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->function == f && t->target == address && t->kind != TRANSFER_CALL)
            return true;
    return false;
}

/* A handler returns from a trap, jumps on to code that does, or never returns. */
static bool may_be_a_vector(const chip_probes *p, const object *o)
{
    const code *c = p->code;
    if (p->platform->has_trap_vector && p->platform->trap_vector == o->address)
        return true;
    uint32_t f = code_function_at(c, o->address);
    if (f == CODE_NONE || !c->functions[f].address_taken)
        return false;
    bool returns = false;
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        if (t->function == f && t->kind == TRANSFER_TRAP_RETURN)
            return true;
        returns = returns || (t->function == f && t->kind == TRANSFER_RETURN);
    }
    return !returns;
}

/* Lists the kind of source that an arrival at these objects is, and then their addresses. */
static bool list_places(const chip_probes *p, const GPtrArray *objects, GArray *places,
                        GError **error)
{
    object_kind kind = ((const object *)objects->pdata[0])->kind;
    uint32_t source = kind == OBJECT_FUNCTION ? WIRE_CHIP_SOURCE_ENTER : WIRE_CHIP_SOURCE_HIT;
    g_array_append_val(places, source);
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind != kind || (kind != OBJECT_FUNCTION && o->address_count == 0))
            return chip_refuse(error, "%s stands for events of several kinds", o->name);
        if (o->uncertain)
            return chip_refuse(error, "%s is refused, because %s", o->name, o->caveat);
        if (!check_tap(p->platform, o, error))
            return false;
        if (kind == OBJECT_FUNCTION)
            g_array_append_val(places, o->address);
        for (uint32_t k = 0; k < o->address_count; k++) {
            if (heads_looping_function(p->code, o->addresses[k]))
                return chip_refuse(error, "%s begins both a function and a loop", o->name);
            g_array_append_val(places, o->addresses[k]);
        }
    }
    return true;
}

bool chip_code_source(chip_probes *p, const GPtrArray *objects, bool exits, chip_source *source,
                      GError **error)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!list_places(p, objects, places, error))
        return false;
    *source =
        (chip_source){.kind = exits ? WIRE_CHIP_SOURCE_EXIT : g_array_index(places, uint32_t, 0)};
    for (guint i = 0; i < objects->len && !exits; i++)
        source->may_trap = source->may_trap || may_be_a_vector(p, objects->pdata[i]);

    g_autoptr(GBytes) key = g_bytes_new(places->data, places->len * sizeof(uint32_t));
    if (g_ptr_array_find_with_equal_func(p->lines, key, g_bytes_equal, &source->line))
        return true;
    source->line = p->lines->len;
    g_ptr_array_add(p->lines, g_steal_pointer(&key));
    g_autoptr(reach) r = reach_new(p->code, objects, false);
    return mark_followed(p, r, error) && mark_transfers(p, r, error);
}

void chip_connect_code(chip_probes *p, chip_source source, unsigned side, unsigned monitor)
{
    size_t size_bytes = 0;
    const uint32_t *places = g_bytes_get_data(p->lines->pdata[source.line], &size_bytes);
    for (size_t i = 1; i < size_bytes / sizeof *places; i++)
        mark(p, places[i], 0)->raises[side] |= 1U << monitor;
}

bool chip_check_not_recursive(const chip_probes *p, const object *o, GError **error)
{
    const code *c = p->code;
    uint32_t own = code_function_at(c, o->address);
    g_autoptr(graph) g = graph_new(c);
    g_autofree bool *reached = g_new0(bool, graph_node_count(c));
    reached[graph_node_of(c, own)] = true;
    graph_spread(g, reached, (graph_rule){.no_runs = true, .also = GRAPH_CALLS});
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->function != CODE_NONE && reached[t->function] && t->target == o->address &&
            (t->kind == TRANSFER_CALL || t->function != own))
            return chip_refuse(error, "%s is recursive", o->name);
    return true;
}
