/* SPDX-License-Identifier: Apache-2.0 */
/* The members of records, read as they are needed. */
#include "extract/debug.h"

#define MAX_LEVELS 64
#define MAX_MISSES 4 /* After that many, one run reads all the records. */

static uint32_t index_of_key(const debug_tables *t, uint32_t key)
{
    uint32_t n = COUNT_BELOW(t->entries, t->entry_count, key, key);
    return n < t->entry_count && t->entries[n].key == key ? n : 0;
}

/* Asks for the record that a type holds, if there is one that is not yet read. */
static void want(debug_info *debug, uint32_t type, GArray *keys)
{
    const dwarf_entry *e = &debug->entries->entries[type];
    for (int i = 0; i < MAX_LEVELS && e->size_bytes == 0 && e->tag != DW_TAG_pointer_type &&
                    (e->type || e->origin);
         i++)
        e = &debug->entries->entries[e->type ? e->type : e->origin];
    if (!debug_is_record(e) || g_hash_table_contains(debug->members, e))
        return;
    g_hash_table_insert(debug->members, (void *)e, g_array_new(false, false, sizeof(debug_member)));
    g_array_append_vals(keys, &e->key, 1);
}

static void keep(debug_info *debug, const debug_tables *t, const dwarf_entry *record, GArray *keys)
{
    const dwarf_entry *own = &debug->entries->entries[index_of_key(debug->entries, record->key)];
    GArray *members = g_hash_table_lookup(debug->members, own);
    FOR_CHILDREN(child, t, record)
    {
        debug_member m = {debug_text(t, child->name), child->value,
                          index_of_key(debug->entries, child->key), child->width_bits,
                          child->end == record->end};
        if (!members || (child->flags & ENTRY_VARYING) || m.offset_bits > 8ULL * UINT32_MAX)
            continue;
        g_array_append_val(members, m);
        want(debug, m.type, keys);
    }
}

void debug_read_members(image *img, const GArray *types)
{
    debug_info *debug = img->debug;
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(uint32_t));
    g_rec_mutex_lock(&img->lock);
    for (uint32_t i = 0; i < types->len; i++)
        want(debug, ITEMS(types, uint32_t)[i], keys);
    for (int level = 0; keys->len > 0; level++) {
        dwarf_request request = {DWARF_MEMBERS, ITEMS(keys, uint32_t), keys->len};
        const debug_tables *t = level < MAX_LEVELS ? debug_ask(img, &request) : NULL;
        debug->members_damaged |= !t;
        g_array_set_size(keys, 0);
        for (uint32_t i = 1; t && i < t->entry_count; i = t->entries[i].end)
            keep(debug, t, &t->entries[i], keys);
    }
    g_rec_mutex_unlock(&img->lock);
}

const GArray *debug_members(image *img, const dwarf_entry *record)
{
    debug_info *debug = img->debug;
    const debug_tables *t = debug->entries;
    g_rec_mutex_lock(&img->lock);
    if (!g_hash_table_contains(debug->members, record)) {
        g_autoptr(GArray) types = g_array_new(false, false, sizeof(uint32_t));
        bool all = ++debug->members_missed == MAX_MISSES;
        for (uint32_t i = 0; i < t->entry_count; i++)
            if (&t->entries[i] == record || (all && debug_is_record(&t->entries[i])))
                g_array_append_val(types, i);
        debug_read_members(img, types);
    }
    if (!g_hash_table_contains(debug->members, record))
        g_hash_table_insert(debug->members, (void *)record,
                            g_array_new(false, false, sizeof(debug_member)));
    const GArray *members = g_hash_table_lookup(debug->members, record);
    g_rec_mutex_unlock(&img->lock);
    return members;
}
