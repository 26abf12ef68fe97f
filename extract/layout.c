/* SPDX-License-Identifier: Apache-2.0 */
/* Finds types by name, for analyses that read structures. */
#include "extract/resolver.h"

#include <string.h>

static bool find_type(image *img, const char *root, type_part *part)
{
    const char *space = strrchr(root, ' ');
    for (const dwarf_entry *e = debug_first_named(img, space ? space + 1 : root); e;
         e = debug_next_named(img, e)) {
        if (e->tag == DW_TAG_variable || e->tag == DW_TAG_formal_parameter ||
            (space && e->tag == DW_TAG_typedef))
            continue;
        *part = type_start(img, root, (uint32_t)(e - img->debug->entries->entries));
        if (part->type && !(part->type->flags & ENTRY_DECLARATION))
            return true;
    }
    return false;
}

static bool find_root(image *img, const char *root, type_part *part, GError **error)
{
    if (!debug_entries(img))
        return image_fail(img, error, "the type of '%s' is not known: %s", root,
                          debug_problem(img));
    bool pointed = root[0] == '*';
    if (!pointed && find_type(img, root, part))
        return true;
    g_auto(resolver) r = {.img = img};
    g_autofree char *text = g_strdup(root + pointed);
    char *colon = resolver_file_colon(text);
    if (colon)
        *colon = '\0';
    const char *path = NULL;
    g_autoptr(GPtrArray) found = variables_of(
        &r, &(query){.text = root, .file = colon ? text : NULL, .name = colon ? colon + 1 : text},
        &path);
    const variable *v = found->len == 1 ? found->pdata[0] : NULL;
    if (!v || !v->entry || v->is_local)
        return image_fail(img, error, "'%s' %s", root,
                          found->len > 1 ? "is ambiguous; write FILE:NAME"
                                         : "names no type, and no variable whose type is recorded");
    *part = type_start(img, root, debug_complete(img->debug->entries, v->entry).type);
    part->room_bytes = v->symbol ? v->symbol->size_bytes : 0;
    g_autoptr(GString) name = g_string_new(v->name);
    return type_follow(part, path, name, error) && (!pointed || type_dereference(part, error));
}

layout *layout_find(image *img, const char *root, const char *path, GError **error)
{
    type_part part;
    g_autoptr(GString) name = g_string_new(root);
    g_autofree char *steps = g_strconcat(strchr(".[", *path) ? "" : ".", path, NULL);
    return find_root(img, root, &part, error) && type_follow(&part, steps, name, error)
               ? type_layout(&part, error)
               : NULL;
}

static void clear_instance(void *instance)
{
    g_free(((layout_instance *)instance)->name);
}

static int compare_instances(const void *a, const void *b)
{
    return COMPARE(((const layout_instance *)a)->address, ((const layout_instance *)b)->address);
}

GArray *layout_instances(image *img, const char *root, GError **error)
{
    type_search search = {0};
    if (!find_root(img, root, &search.wanted, error))
        return NULL;
    const debug_tables *t = debug_entries(img);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    search.name = name;
    search.found = g_array_new(false, false, sizeof(layout_instance));
    g_array_set_clear_func(search.found, clear_instance);
    for (const dwarf_entry *e = t->entries; e < t->entries + t->entry_count; e++) {
        const dwarf_place *p = debug_places_of(t, e).at;
        if (e->tag != DW_TAG_variable || e->place_count != 1 || p->kind != PLACE_ADDRESS ||
            p->size_bytes > 0 || (p->unlinked && !debug_is_at_zero(img, e)) ||
            !g_hash_table_add(seen, GUINT_TO_POINTER(p->number + 1)))
            continue;
        dwarf_entry whole = debug_complete(t, e);
        type_part part = type_start(img, root, whole.type);
        g_string_assign(name, t->texts + whole.name);
        search.address = p->number;
        search.steps = 0;
        type_find_instances(&search, &part);
    }
    g_array_sort(search.found, compare_instances);
    return search.found;
}
