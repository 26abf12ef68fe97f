/* SPDX-License-Identifier: Apache-2.0 */
/* Lists the entries, exits, memory and slots of objects. */
#include "extract/points.h"

#include "extract/code_private.h"

#include <inttypes.h>

static bool is_exit(const code *c, const code_transfer *t)
{
    if (t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP)
        return false;
    if (t->target != CODE_NONE)
        return code_function_at(c, t->target) != t->function;
    return t->table_count == 0;
}

static void add_exits(const code *c, point p, GArray *points)
{
    uint32_t function = code_function_at(c, p.owner->address);
    p.kind = POINT_EXIT;
    p.size_bytes = 0;
    for (uint32_t i = 0; function != CODE_NONE && i < c->functions[function].range_count; i++) {
        code_range range = c->functions[function].ranges[i];
        for (uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, address, range.first);
             n < c->transfer_count && c->transfers[n].address < range.end; n++) {
            p.exit = &c->transfers[n];
            p.address = p.exit->address;
            bool inside = p.exit->target - range.first < range.end - range.first;
            if (!inside && is_exit(c, p.exit))
                g_array_append_val(points, p);
        }
    }
}

static void add_points(const code *c, point p, bool in_span, GArray *points)
{
    const object *o = p.owner;
    if (o->kind == OBJECT_STACK || (o->kind == OBJECT_FUNCTION && o->access != OBJECT_EXITS)) {
        p.kind = o->kind == OBJECT_STACK ? POINT_STACK : POINT_ENTRY;
        p.address = o->address;
        p.size_bytes = o->size_bytes;
        g_array_append_val(points, p);
    }
    if (o->kind == OBJECT_FUNCTION && (!in_span || o->access == OBJECT_EXITS))
        add_exits(c, p, points);
    for (uint32_t i = 0; i < o->address_count; i++) {
        p.kind = o->kind == OBJECT_INLINED ? POINT_ENTRY : POINT_HIT;
        p.address = o->addresses[i];
        g_array_append_val(points, p);
    }
    for (uint32_t i = 0; i < o->piece_count; i++) {
        p.kind = POINT_MEMORY;
        p.address = o->pieces[i].address;
        p.size_bytes = o->pieces[i].size_bytes;
        g_array_append_val(points, p);
    }
    for (uint32_t i = 0; i < o->slot_count; i++) {
        p.kind = POINT_SLOT;
        p.slot = &o->slots[i];
        p.address = p.slot->first;
        p.size_bytes = o->size_bytes;
        g_array_append_val(points, p);
    }
}

GArray *points_of(image *img, const object *o)
{
    const code *c = code_of(img, NULL);
    GArray *points = g_array_new(false, false, sizeof(point));
    add_points(c, (point){.owner = o}, false, points);
    for (uint32_t i = 0; o->from && i < o->from->len; i++)
        add_points(c, (point){.owner = o->from->pdata[i]}, true, points);
    for (uint32_t i = 0; o->to && i < o->to->len; i++)
        add_points(c, (point){.owner = o->to->pdata[i], .at_end = true}, true, points);
    return points;
}

static char *exit_note(const code *c, const code_transfer *t)
{
    const char *when = t->conditional ? "conditional " : "";
    if (t->kind == TRANSFER_RETURN || t->kind == TRANSFER_TRAP_RETURN)
        return g_strconcat(when, t->kind == TRANSFER_RETURN ? "return" : "return from a trap",
                           NULL);
    if (t->target == CODE_NONE)
        return g_strconcat(when, "tail call or jump, target unknown", NULL);
    uint32_t callee = code_function_at(c, t->target);
    if (callee == CODE_NONE)
        return g_strdup_printf("%stail call to 0x%08x", when, t->target);
    return g_strconcat(when, "tail call to ", c->functions[callee].name, NULL);
}

static char *entry_note(image *img, const point *p)
{
    const code *c = code_of(img, NULL);
    if (p->owner->kind != OBJECT_FUNCTION) {
        uint32_t host = code_function_at(c, p->address);
        return g_strconcat(p->kind == POINT_ENTRY ? "no exact exit: inlined in " : "in ",
                           host == CODE_NONE ? "no function" : c->functions[host].name, NULL);
    }
    if (!image_section_at(img, p->address))
        return g_strdup("exits unknown: this file is split debug information, without the code");
    g_autoptr(GArray) exits = g_array_new(false, false, sizeof(point));
    add_exits(c, *p, exits);
    return g_strdup(exits->len == 0 ? "no exit: it never returns" : "");
}

static char *memory_note(const object *o)
{
    const value_field *f = o->fields;
    if (o->field_count == 1 && f->scale != 0)
        return g_strdup_printf("0 stands for %" PRId64 " and 1 for %" PRId64, f->bias,
                               (int64_t)((uint64_t)f->bias + (uint64_t)f->scale));
    if (o->field_count != 1 || f->width_bits == 8 * f->size_bytes)
        return g_strdup("");
    return g_strdup_printf("mask 0x%0*" PRIx64, 2 * (int)f->size_bytes,
                           (((uint64_t)1 << f->width_bits) - 1) << f->shift_bits);
}

static char *slot_note(const object_slot *slot)
{
    if (slot->base == OBJECT_BASE_CFA)
        return g_strdup_printf("cfa%+d, until 0x%08x", slot->offset_bytes, slot->end);
    return g_strdup_printf("no fixed frame offset: r%u%+d, until 0x%08x", slot->base,
                           slot->offset_bytes, slot->end);
}

char *points_note(image *img, const point *p)
{
    switch (p->kind) {
    case POINT_EXIT:
        return exit_note(code_of(img, NULL), p->exit);
    case POINT_MEMORY:
        return memory_note(p->owner);
    case POINT_SLOT:
        return slot_note(p->slot);
    case POINT_STACK:
        return g_strdup("the region is chosen for the run");
    default:
        return entry_note(img, p);
    }
}
