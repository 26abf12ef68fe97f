/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the objects of one type. */
#include "extract/instances.h"

#include "extract/debug.h"

#define MAX_DEPTH 32
#define MAX_INSTANCES 4096U

typedef struct {
    const debug_tables *tables;
    const char *name;
    bool *barren; /* By entry: a type that holds no instance. */
    GArray *found;
} search;

static uint32_t collect(const search *s, uint32_t type, uint32_t address, unsigned depth);

static uint32_t collect_array(const search *s, const dwarf_entry *array, uint32_t address,
                              unsigned depth)
{
    uint32_t count = 1;
    FOR_CHILDREN(range, s->tables, array)
    count = (uint32_t)MIN(count * MIN(range->value, MAX_INSTANCES), MAX_INSTANCES);
    guint before = s->found->len;
    uint32_t stride_bytes = count > 0 ? collect(s, array->type, address, depth) : 0;
    for (uint32_t i = 1; i < count && s->found->len > before; i++)
        collect(s, array->type, address + i * stride_bytes, depth);
    return count * stride_bytes;
}

/* Returns the type's size, if it holds any instance. */
static uint32_t collect(const search *s, uint32_t type, uint32_t address, unsigned depth)
{
    if (type == 0 || s->barren[type] || depth > MAX_DEPTH || s->found->len >= MAX_INSTANCES)
        return 0;
    const dwarf_entry *e = &s->tables->entries[type];
    guint before = s->found->len;
    uint32_t size_bytes = e->size_bytes;
    if (g_strcmp0(debug_text(s->tables, e->name), s->name) == 0) {
        g_array_append_val(s->found, address);
        for (; size_bytes == 0 && e->type != 0 && depth < MAX_DEPTH; depth++) {
            e = &s->tables->entries[e->type];
            size_bytes = e->size_bytes;
        }
    } else if (e->tag == DW_TAG_array_type) {
        size_bytes = collect_array(s, e, address, depth + 1);
    } else if (e->tag == DW_TAG_typedef || e->tag == DW_TAG_const_type ||
               e->tag == DW_TAG_volatile_type) {
        size_bytes = collect(s, e->type, address, depth + 1);
    } else if (e->tag == DW_TAG_structure_type || e->tag == DW_TAG_class_type ||
               e->tag == DW_TAG_union_type) {
        FOR_CHILDREN(member, s->tables, e)
        if ((member->tag == DW_TAG_member || member->tag == DW_TAG_inheritance) &&
            (member->flags & ENTRY_DECLARATION) == 0)
            collect(s, member->type, address + (uint32_t)(member->value / 8), depth + 1);
    }
    s->barren[type] = s->found->len == before;
    return size_bytes;
}

GArray *instances_find(image *img, const char *type)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const debug_tables *t = debug_entries(img);
    if (t == NULL)
        return found;
    const char *space = strrchr(type, ' ');
    g_autofree bool *barren = g_new0(bool, t->entries->end);
    search s = {t, space != NULL ? space + 1 : type, barren, found};
    for (const dwarf_entry *e = t->entries; e < t->entries + t->entries->end; e++) {
        if (e->tag != DW_TAG_variable || e->place_count != 1 || (e->flags & ENTRY_IN_FRAME) != 0)
            continue;
        const dwarf_place *place = debug_places_of(t, e).at;
        if (place->kind == PLACE_ADDRESS && !place->unlinked)
            collect(&s, debug_complete(t, e).type, place->number, 0);
    }
    return found;
}
