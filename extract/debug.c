/* SPDX-License-Identifier: Apache-2.0 */
/* Holds what the DWARF reader has answered, and follows the links between its entries. */
#include "extract/debug.h"

#include <string.h>

#define MAX_ORIGINS 8

debug_info *debug_new(void)
{
    debug_info *debug = g_new0(debug_info, 1);
    debug->answers = g_ptr_array_new_with_free_func((GDestroyNotify)debug_tables_free);
    debug->by_address = g_hash_table_new(NULL, NULL);
    debug->frame_places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    debug->members = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return debug;
}

void debug_free(debug_info *debug)
{
    debug_tables_free(debug_child_finish(debug->reading));
    g_ptr_array_unref(debug->answers);
    g_hash_table_unref(debug->by_address);
    g_hash_table_unref(debug->frame_places);
    g_clear_pointer(&debug->functions, g_array_unref);
    g_clear_pointer(&debug->lines, g_array_unref);
    g_clear_pointer(&debug->statements, g_array_unref);
    g_hash_table_unref(debug->members);
    g_free(debug->chains);
    g_free(debug->links);
    g_free(debug);
}

const debug_tables *debug_ask(image *img, const dwarf_request *request)
{
    bool present = img->has_dwarf || request->part == DWARF_FRAMES;
    debug_tables *t = present ? debug_child_finish(debug_child_start(img->bytes, request)) : NULL;
    g_ptr_array_add(img->debug->answers, t);
    return t;
}

void debug_expect_entries(image *img)
{
    debug_info *debug = img->debug;
    g_rec_mutex_lock(&img->lock);
    if (!debug->asked_entries && img->has_dwarf)
        debug->reading = debug_child_start(img->bytes, &(dwarf_request){.part = DWARF_ENTRIES});
    debug->asked_entries = true;
    g_rec_mutex_unlock(&img->lock);
}

const debug_tables *debug_entries(image *img)
{
    debug_info *debug = img->debug;
    g_rec_mutex_lock(&img->lock);
    if (!debug->asked_entries)
        debug_expect_entries(img);
    if (debug->reading) {
        debug_tables *t = debug_child_finish(g_steal_pointer(&debug->reading));
        g_ptr_array_add(debug->answers, t);
        for (uint32_t i = 1; t && i < t->entry_count; i = t->entries[i].end)
            debug->has_skeletons |= (t->entries[i].flags & ENTRY_SKELETON) != 0;
        debug->entries = t;
    }
    g_rec_mutex_unlock(&img->lock);
    return debug->entries;
}

const char *debug_problem(image *img)
{
    bool read = debug_entries(img) && !img->debug->lines_damaged;
    if (read && img->debug->has_skeletons)
        return "its debug information is split off into .dwo files; build without -gsplit-dwarf";
    if (read)
        return NULL;
    if (img->links_dwarf)
        return "its debug information is split off into another file; give the program as it was "
               "linked, or join the two with eu-unstrip";
    if (!img->has_dwarf)
        return "it has no debug information; build with -g";
    if (img->zstd_dwarf)
        return "its debug information is compressed with zstd; decompress it with objcopy "
               "--decompress-debug-sections";
    return "its debug information is damaged; link or copy it again";
}

const dwarf_entry *debug_declaration(const debug_tables *t, const dwarf_entry *e)
{
    for (int i = 0; i < MAX_ORIGINS && e->origin; i++)
        e = &t->entries[e->origin];
    return e;
}

dwarf_entry debug_complete(const debug_tables *t, const dwarf_entry *e)
{
    dwarf_entry all = *e;
    if (e->tag == DW_TAG_inlined_subroutine)
        all.file = all.line = 0;
    for (int i = 0; i < MAX_ORIGINS && e->origin; i++) {
        e = &t->entries[e->origin];
        all.name = all.name ? all.name : e->name;
        all.linkage_name = all.linkage_name ? all.linkage_name : e->linkage_name;
        all.type = all.type ? all.type : e->type;
        all.file = all.file ? all.file : e->file;
        all.column = all.line ? all.column : e->column;
        all.line = all.line ? all.line : e->line;
        all.flags |= e->flags & (ENTRY_EXTERNAL | ENTRY_CONSTANT);
    }
    return all;
}

const dwarf_entry *debug_enclosing(const debug_tables *t, const dwarf_entry *e, unsigned tag)
{
    while (e->parent != 0) {
        e = &t->entries[e->parent];
        if (e->tag == tag)
            return e;
    }
    return NULL;
}

const char *debug_unit_file(const debug_tables *t, const dwarf_entry *e)
{
    e = debug_declaration(t, e); /* Link-time optimisation puts the code in units of its own. */
    while (e->parent != 0)
        e = &t->entries[e->parent];
    return debug_text(t, e->file);
}

static bool is_indexed(unsigned tag)
{
    return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_typedef ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_enumeration_type;
}

static const char *name_of(const debug_tables *t, const dwarf_entry *e)
{
    return t->texts + (e->name ? e->name : debug_complete(t, e).name);
}

static void index_names(debug_info *debug, const debug_tables *t)
{
    debug->chains = g_new0(uint32_t, t->entry_count);
    debug->links = g_new0(uint32_t, t->entry_count);
    for (uint32_t i = t->entry_count; i-- > 1;) {
        const char *name = is_indexed(t->entries[i].tag) ? name_of(t, &t->entries[i]) : "";
        if (!*name)
            continue;
        uint32_t *first = &debug->chains[g_str_hash(name) % t->entry_count];
        debug->links[i] = *first;
        *first = i;
    }
}

static const dwarf_entry *named_from(const debug_info *debug, uint32_t i, const char *name)
{
    const debug_tables *t = debug->entries;
    while (i != 0 && strcmp(name_of(t, &t->entries[i]), name) != 0)
        i = debug->links[i];
    return i != 0 ? &t->entries[i] : NULL;
}

const dwarf_entry *debug_first_named(image *img, const char *name)
{
    const debug_tables *t = debug_entries(img);
    if (!t)
        return NULL;
    g_rec_mutex_lock(&img->lock);
    if (!img->debug->chains)
        index_names(img->debug, t);
    g_rec_mutex_unlock(&img->lock);
    return named_from(img->debug, img->debug->chains[g_str_hash(name) % t->entry_count], name);
}

const dwarf_entry *debug_next_named(const image *img, const dwarf_entry *e)
{
    const debug_tables *t = img->debug->entries;
    return named_from(img->debug, img->debug->links[e - t->entries], name_of(t, e));
}

void debug_read_frame_places(image *img, const GPtrArray *entries)
{
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(uint32_t));
    GHashTable *known = img->debug->frame_places;
    g_rec_mutex_lock(&img->lock);
    for (uint32_t i = 0; i < entries->len; i++) {
        uint32_t key = ((const dwarf_entry *)entries->pdata[i])->key;
        if (g_hash_table_contains(known, GUINT_TO_POINTER(key)))
            continue;
        g_hash_table_insert(known, GUINT_TO_POINTER(key), NULL);
        g_array_append_val(keys, key);
    }
    dwarf_request request = {DWARF_PLACES, ITEMS(keys, uint32_t), keys->len};
    const debug_tables *t = keys->len > 0 ? debug_ask(img, &request) : NULL;
    for (uint32_t i = 1; t && i < t->entry_count; i++) {
        debug_places places = debug_places_of(t, &t->entries[i]);
        g_hash_table_insert(known, GUINT_TO_POINTER(t->entries[i].key),
                            g_memdup2(&places, sizeof places));
    }
    g_rec_mutex_unlock(&img->lock);
}

const debug_places *debug_frame_places(image *img, const dwarf_entry *e)
{
    g_rec_mutex_lock(&img->lock);
    const debug_places *places =
        g_hash_table_lookup(img->debug->frame_places, GUINT_TO_POINTER(e->key));
    g_rec_mutex_unlock(&img->lock);
    return places;
}
