/* SPDX-License-Identifier: Apache-2.0 */
/* The functions that DWARF describes, and the copies of them that the symbols show to be alive. */
#include "extract/code_private.h"

#include <string.h>

static int compare_functions(const void *a, const void *b)
{
    return strcmp(((const debug_function *)a)->name, ((const debug_function *)b)->name);
}

bool debug_is_at_zero(image *img, const dwarf_entry *e)
{
    const debug_tables *t = debug_entries(img);
    dwarf_entry all = debug_complete(t, e);
    const char *name = debug_text(t, all.linkage_name ? all.linkage_name : all.name);
    const symbol *symbols = ITEMS(img->symbols, symbol);
    for (uint32_t i = 0; name && i < img->symbols->len && symbols[i].address == 0; i++) {
        size_t length = names_stem_length(symbols[i].name);
        if (strncmp(symbols[i].name, name, length) == 0 && name[length] == '\0' &&
            image_memory_at(img, 0))
            return true;
    }
    return false;
}

bool debug_has_code(image *img, const dwarf_entry *function)
{
    return (function->flags & ENTRY_HAS_VALUE) &&
           (function->value != 0 || debug_is_at_zero(img, function));
}

/* GCC splits a function and may inline the tail again, as if called from its own first line. */
static bool is_own_tail(const debug_tables *t, const dwarf_entry *copy, const dwarf_entry *all)
{
    return copy->line == all->line && copy->column == all->column &&
           g_strcmp0(debug_text(t, copy->file), debug_text(t, all->file)) == 0;
}

static GArray *read_functions(image *img, const debug_tables *t)
{
    GArray *functions = g_array_new(false, false, sizeof(debug_function));
    for (const dwarf_entry *e = t->entries; e < t->entries + t->entry_count; e++) {
        bool inlined = e->tag == DW_TAG_inlined_subroutine;
        bool has_address = e->flags & ENTRY_HAS_VALUE;
        if (inlined ? !has_address : e->tag != DW_TAG_subprogram || (e->flags & ENTRY_DECLARATION))
            continue;
        dwarf_entry all = debug_complete(t, e);
        const dwarf_entry *host = inlined ? debug_enclosing(t, e, DW_TAG_subprogram) : NULL;
        if (inlined && (!host || !debug_has_code(img, host) || is_own_tail(t, e, &all)))
            continue;
        debug_function f = {.name = debug_text(t, all.linkage_name ? all.linkage_name : all.name),
                            .file = debug_text(t, all.file),
                            .unit = debug_unit_file(t, e),
                            .entry = e,
                            .line = all.line,
                            .address = has_address ? (uint32_t)e->value : CODE_NONE,
                            .external = all.flags & ENTRY_EXTERNAL,
                            .inlined = inlined};
        if (f.name)
            g_array_append_val(functions, f);
    }
    g_array_sort(functions, compare_functions);
    for (uint32_t i = 0; i < functions->len; i++) {
        debug_function *f = &ITEMS(functions, debug_function)[i];
        if (!f->inlined && debug_has_code(img, f->entry))
            g_hash_table_insert(img->debug->by_address, GUINT_TO_POINTER(f->address), f);
    }
    return functions;
}

const GArray *debug_functions(image *img)
{
    const debug_tables *t = debug_entries(img);
    g_rec_mutex_lock(&img->lock);
    if (t && !img->debug->functions)
        img->debug->functions = read_functions(img, t);
    g_rec_mutex_unlock(&img->lock);
    return img->debug->functions;
}

const debug_function *debug_function_at(image *img, uint32_t entry)
{
    debug_functions(img);
    return g_hash_table_lookup(img->debug->by_address, GUINT_TO_POINTER(entry));
}

const dwarf_entry *debug_copy_at(image *img, uint32_t entry, uint32_t address)
{
    const debug_function *host = debug_function_at(img, entry);
    if (!host)
        return NULL;
    const debug_tables *t = debug_entries(img);
    const dwarf_entry *innermost = NULL;
    for (const dwarf_entry *e = host->entry + 1; e < t->entries + host->entry->end; e++)
        if (e->tag == DW_TAG_inlined_subroutine && debug_holds(t, e, address))
            innermost = e;
    return innermost;
}

const debug_function *debug_named(const GArray *all, const char *name, uint32_t *count)
{
    const debug_function *functions = ITEMS(all, debug_function);
    uint32_t low = 0;
    for (uint32_t high = all->len; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(functions[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < all->len && strcmp(functions[low + *count].name, name) == 0;)
        ++*count;
    return *count > 0 ? functions + low : NULL;
}

bool debug_same_function(const debug_function *a, const debug_function *b)
{
    if (a->external || b->external)
        return a->external == b->external;
    return a->unit == b->unit;
}

const debug_function *debug_definition(image *img, const char *stem, const symbol *sym)
{
    const GArray *all = debug_functions(img);
    if (!all)
        return NULL;
    uint32_t count = 0;
    const debug_function *same_name = debug_named(all, stem, &count);
    const debug_function *guess = NULL;
    bool several = false;
    for (uint32_t i = 0; i < count; i++) {
        const debug_function *f = &same_name[i];
        if (!f->inlined && f->address == sym->address)
            return f;
        /* Folded functions have no address to go by. */
        if (f->inlined || (f->address != CODE_NONE && f->address != 0) ||
            (sym->file && f->unit && !g_str_has_suffix(f->unit, sym->file)))
            continue;
        several |= guess && !debug_same_function(guess, f);
        guess = f;
    }
    if (guess && !several)
        return guess;
    /* Aliases, and C++ functions that DWARF knows by their plain name. */
    return debug_function_at(img, sym->address);
}
