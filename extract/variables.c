/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the variables of a name, in DWARF and among the symbols. */
#include "extract/resolver.h"

#include <string.h>

#define MAX_SCOPES 64
#define UNNAMED_SPACE "(anonymous namespace)::"

static void variable_free(variable *v)
{
    g_free(v->name);
    g_free(v->signed_name);
    g_clear_pointer(&v->copies, g_ptr_array_unref);
    g_free(v);
}

static const char *last_part(const char *name)
{
    const char *scope = g_strrstr(name, "::");
    return scope ? scope + 2 : name;
}

/* Clang calls a function's static "next_id.n", and the parts of a split variable "split.0". */
static const char *symbol_word(image *img, const symbol *sym)
{
    const char *name = last_part(image_source_name(img, sym));
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static GHashTable *data_symbols(resolver *r)
{
    if (r->objects)
        return r->objects;
    r->objects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    for (uint32_t i = 0; i < r->img->symbols->len; i++) {
        symbol *sym = &ITEMS(r->img->symbols, symbol)[i];
        if (sym->kind != SYMBOL_OBJECT && (sym->kind != SYMBOL_LABEL || sym->in_code))
            continue;
        char *word = (char *)symbol_word(r->img, sym);
        GSList *list = g_hash_table_lookup(r->objects, word);
        if (list)
            list->next = g_slist_prepend(list->next, sym);
        else
            g_hash_table_insert(r->objects, word, g_slist_prepend(NULL, sym));
    }
    return r->objects;
}

GPtrArray *variables_names(resolver *r)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < r->img->symbols->len; i++) {
        const symbol *sym = &ITEMS(r->img->symbols, symbol)[i];
        char *word = sym->kind == SYMBOL_OBJECT ? (char *)symbol_word(r->img, sym) : NULL;
        if (word && *word && sym->size_bytes > 0 && g_hash_table_add(seen, word))
            g_ptr_array_add(names, word);
    }
    return names;
}

static char *without_unnamed(const char *name)
{
    GString *text = g_string_new(name);
    g_string_replace(text, UNNAMED_SPACE, "", 0);
    return g_string_free(text, false);
}

static void name_entry(image *img, const dwarf_entry *e, const char *word, variable *v)
{
    const debug_tables *t = img->debug->entries;
    g_autoptr(GString) plain = g_string_new(word);
    v->signed_name = NULL;
    for (int depth = 0; depth < MAX_SCOPES; depth++) {
        e = &t->entries[debug_declaration(t, e)->parent];
        if (e->parent == 0)
            break;
        dwarf_entry all = debug_complete(t, e);
        bool function = e->tag == DW_TAG_subprogram || e->tag == DW_TAG_inlined_subroutine;
        const char *mangled = function ? debug_text(t, all.linkage_name) : NULL;
        v->in_function |= function;
        if (mangled && g_str_has_prefix(mangled, "_Z")) {
            v->signed_name =
                g_strconcat(names_demangle(img, mangled, true), "::", plain->str, NULL);
            g_string_prepend(g_string_prepend(plain, "::"), names_demangle(img, mangled, false));
            break;
        }
        if (all.name)
            g_string_prepend(g_string_prepend(plain, "::"), debug_text(t, all.name));
    }
    v->name = without_unnamed(plain->str);
}

/* Whether what was typed is the name, or its inner scopes. */
static bool is_called(const variable *v, const char *file, const char *typed)
{
    if (file && !resolver_file_matches(file, v->unit) && !resolver_file_matches(file, v->file))
        return false;
    if (!strstr(typed, "::"))
        return true;
    if (g_str_has_prefix(typed, "::"))
        return strcmp(typed + 2, v->name) == 0;
    g_autofree char *tight = resolver_squeeze(typed);
    g_autofree char *full =
        resolver_squeeze(v->signed_name && strchr(typed, '(') ? v->signed_name : v->name);
    return resolver_is_short_for(tight, full);
}

static uint32_t static_address(image *img, const dwarf_entry *e)
{
    debug_places places = debug_places_of(img->debug->entries, e);
    for (const dwarf_place *p = places.at; p < places.end; p++)
        if ((p->kind == PLACE_ADDRESS || p->kind == PLACE_FLAG) &&
            (!p->unlinked || debug_is_at_zero(img, e)))
            return p->number;
    return CODE_NONE;
}

static variable *from_entry(resolver *r, const dwarf_entry *e, const char *word)
{
    const debug_tables *t = r->img->debug->entries;
    dwarf_entry all = debug_complete(t, e);
    variable *v = g_new0(variable, 1);
    name_entry(r->img, e, word, v);
    v->entry = e;
    v->file = debug_text(t, all.file);
    v->unit = debug_unit_file(t, e);
    v->address = static_address(r->img, e);
    v->is_local = v->in_function && e->place_count == 0 && !(all.flags & ENTRY_EXTERNAL);
    v->copies = g_ptr_array_new();
    g_ptr_array_add(v->copies, (void *)e);
    if (v->in_function && (all.flags & ENTRY_EXTERNAL) && (e->flags & ENTRY_DECLARATION)) {
        g_free(v->name); /* A global, declared inside a function. */
        v->name = g_strdup(word);
        v->in_function = false;
    }
    return v;
}

/* The same text for all entries of one variable of the source. */
static char *identity(const resolver *r, const variable *v)
{
    const debug_tables *t = r->img->debug->entries;
    dwarf_entry all = debug_complete(t, v->entry);
    if ((all.flags & ENTRY_EXTERNAL) && !v->in_function)
        return g_strdup(v->name);
    g_autofree char *file = g_path_get_basename(v->file ? v->file : "");
    /* Clang gives no column, so two locals of a line differ only in their blocks. */
    const dwarf_entry *declared = debug_declaration(t, v->entry);
    const dwarf_entry *function = debug_enclosing(t, declared, DW_TAG_subprogram);
    return g_strdup_printf("%s %s %s %u %u %d", v->signed_name ? v->signed_name : v->name, file,
                           v->is_local || !v->unit ? "" : v->unit, all.line, all.column,
                           function && all.column == 0 && v->is_local ? (int)(declared - function)
                                                                      : 0);
}

static int rank(const variable *v)
{
    return v->address != CODE_NONE     ? 3
           : v->entry->place_count > 0 ? 2
                                       : !(v->entry->flags & ENTRY_DECLARATION);
}

/* Of the entries of one variable, keeps the one that says most. Takes `v`. */
static void merge(variable *kept, variable *v)
{
    g_ptr_array_add(kept->copies, (void *)v->entry);
    if (rank(v) > rank(kept)) {
        kept->entry = v->entry;
        kept->address = v->address;
        kept->file = v->file;
        kept->unit = v->unit;
        kept->is_local = v->is_local;
    }
    variable_free(v);
}

/* The name of the innermost scope that has one, or "". */
static const char *scope_of(const debug_tables *t, const dwarf_entry *e)
{
    for (int depth = 0; depth < MAX_SCOPES; depth++) {
        e = &t->entries[debug_declaration(t, e)->parent];
        uint32_t name = e->parent != 0 ? debug_complete(t, e).name : 0;
        if (e->parent == 0 || name != 0)
            return t->texts + name;
    }
    return "";
}

/* Takes the key. */
static GPtrArray *list_for(resolver *r, char *key)
{
    GPtrArray *list = g_hash_table_lookup(r->scoped, key);
    if (list)
        g_free(key);
    else
        g_hash_table_insert(r->scoped, key, list = g_ptr_array_new());
    return list;
}

/* The entries that a name may mean. Sorting them by scope spares naming every `i` in the image. */
static const GPtrArray *candidates(resolver *r, const char *typed)
{
    const char *word = last_part(typed);
    if (!r->scoped)
        r->scoped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                          (GDestroyNotify)g_ptr_array_unref);
    bool known = g_hash_table_contains(r->scoped, word);
    GPtrArray *all = list_for(r, g_strdup(word));
    for (const dwarf_entry *e = known ? NULL : debug_first_named(r->img, word); e;
         e = debug_next_named(r->img, e)) {
        if (e->tag != DW_TAG_variable && e->tag != DW_TAG_formal_parameter)
            continue;
        const char *scope = scope_of(r->img->debug->entries, e);
        g_ptr_array_add(all, (void *)e);
        g_ptr_array_add(
            list_for(r, g_strdup_printf("%.*s::%s", (int)strcspn(scope, "<"), scope, word)),
            (void *)e);
    }
    if (word == typed || strpbrk(typed, "(< "))
        return all;
    const char *outer = g_strrstr_len(typed, word - typed - 2, "::");
    return list_for(r, g_strdup(outer ? outer + 2 : typed));
}

static void add_entries(resolver *r, const char *typed, GPtrArray *all)
{
    const char *word = last_part(typed);
    const GPtrArray *entries = candidates(r, typed);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < entries->len; i++) {
        const dwarf_entry *e = entries->pdata[i];
        variable *v = from_entry(r, e, word);
        char *key = identity(r, v);
        variable *kept = g_hash_table_lookup(seen, key);
        g_hash_table_insert(seen, key, kept ? kept : v);
        if (kept)
            merge(kept, v);
        else
            g_ptr_array_add(all, v);
    }
}

static variable *from_symbol(const resolver *r, const symbol *sym)
{
    variable *v = g_new0(variable, 1);
    g_autofree char *name = without_unnamed(image_source_name(r->img, sym));
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    v->name = g_strjoinv("::", parts);
    v->in_function = strchr(sym->name, '.') && !strstr(sym->name, ".lto_priv.");
    v->unit = sym->file;
    v->symbol = sym;
    v->address = sym->address;
    return v;
}

/* Whether a symbol is the storage of a variable from DWARF, or a part of it. */
static bool claim(const resolver *r, variable *v, const variable *from)
{
    const symbol *sym = from->symbol;
    if (!v->entry)
        return false;
    const debug_tables *t = r->img->debug->entries;
    debug_places places = debug_places_of(t, v->entry);
    bool same = false;
    for (const dwarf_place *p = places.at; p < places.end; p++)
        same |= p->number == sym->address && v->address != CODE_NONE;
    /* Declared in C, but defined in assembly, a linker script or a file without DWARF; or weak. */
    if (!same && sym->binding != BINDING_LOCAL && strcmp(v->name, from->name) == 0 &&
        (debug_complete(t, v->entry).flags & ENTRY_EXTERNAL)) {
        v->address = sym->address;
        v->by_symbol = same = true;
    }
    if (same && v->address == sym->address)
        v->symbol = sym;
    return same;
}

static void add_symbols(resolver *r, const char *word, GPtrArray *all)
{
    uint32_t described = all->len;
    for (GSList *l = g_hash_table_lookup(data_symbols(r), word); l; l = l->next) {
        variable *v = from_symbol(r, l->data);
        bool claimed = false;
        for (uint32_t i = 0; i < described && !claimed; i++)
            claimed = claim(r, all->pdata[i], v);
        if (claimed || v->symbol->size_bytes == 0)
            variable_free(v);
        else
            g_ptr_array_add(all, v);
    }
}

/* Numbers the variables that no name tells apart. */
static void number(GPtrArray *all)
{
    g_autoptr(GHashTable) last = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < all->len; i++) {
        variable *v = all->pdata[i];
        g_autofree char *unit = g_path_get_basename(v->unit ? v->unit : "");
        char *key = g_strconcat(unit, ":", v->signed_name ? v->signed_name : v->name, NULL);
        variable *before = g_hash_table_lookup(last, key);
        g_hash_table_insert(last, key, v);
        if (before) {
            before->ordinal = MAX(before->ordinal, 1);
            v->ordinal = before->ordinal + 1;
        }
    }
}

/* How well a variable that answers to a name fits it: all of its name, and having storage. */
static int fit(const variable *v, const char *typed)
{
    bool whole = strcmp(v->name, typed) == 0;
    return 4 * whole + 2 * !v->is_local + (v->address != CODE_NONE);
}

static GPtrArray *keep_called(GPtrArray *all, const char *file, const char *name, uint32_t ordinal,
                              bool best_only)
{
    int best = 0;
    g_autofree int *fits = g_new(int, all->len + 1);
    for (uint32_t i = 0; i < all->len; i++) {
        const variable *v = all->pdata[i];
        bool called = is_called(v, file, name) && (ordinal == 0 || ordinal == v->ordinal);
        fits[i] = !called ? -1 : best_only ? fit(v, name) : 0;
        best = MAX(best, fits[i]);
    }
    GPtrArray *kept = g_ptr_array_new_with_free_func((GDestroyNotify)variable_free);
    for (uint32_t i = 0; i < all->len; i++) {
        if (fits[i] == best)
            g_ptr_array_add(kept, all->pdata[i]);
        else
            variable_free(all->pdata[i]);
    }
    return kept;
}

static GPtrArray *find(resolver *r, const char *file, const char *name, bool best_only)
{
    const char *tilde = strrchr(last_part(name), '~');
    g_autofree char *plain = g_strndup(name, tilde ? (size_t)(tilde - name) : strlen(name));
    uint32_t ordinal = tilde ? (uint32_t)MAX(g_ascii_strtoull(tilde + 1, NULL, 10), 1) : 0;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    add_entries(r, plain, all);
    add_symbols(r, last_part(plain), all);
    number(all);
    return keep_called(all, file, plain, ordinal, best_only);
}

GPtrArray *variables_find_all(resolver *r, const char *file, const char *name)
{
    return find(r, file, name, false);
}

GPtrArray *variables_find_symbols(resolver *r, const char *file, const char *name)
{
    GPtrArray *found = g_ptr_array_new();
    for (GSList *l = g_hash_table_lookup(data_symbols(r), name); l; l = l->next) {
        const symbol *sym = l->data;
        if (sym->kind == SYMBOL_OBJECT && !sym->in_code && strcmp(sym->name, name) == 0 &&
            (!file || resolver_file_matches(file, sym->file)))
            g_ptr_array_add(found, l->data);
    }
    return found;
}

GPtrArray *variables_of(resolver *r, const query *q, const char **path)
{
    const char *word = last_part(q->name);
    *path = word + strcspn(word, ".[- ");
    g_autofree char *root = g_strndup(q->name, (size_t)(*path - q->name));
    return find(r, q->file, root, true);
}

static bool selects_one(resolver *r, const char *file, const char *name)
{
    g_autoptr(GPtrArray) same = find(r, file, name, true);
    return same->len <= 1;
}

char *variables_shown(resolver *r, const variable *v)
{
    g_autofree char *ordinal = v->ordinal ? g_strdup_printf("~%u", v->ordinal) : NULL;
    char *name = g_strconcat(v->name, ordinal, NULL);
    if (selects_one(r, NULL, name))
        return name;
    if (v->signed_name) {
        g_free(name);
        name = g_strconcat(v->signed_name, ordinal, NULL);
    }
    if (!v->unit || (v->signed_name && selects_one(r, NULL, name)))
        return name;
    /* As many of the last folders as it takes. */
    const char *file = v->unit + strlen(v->unit);
    do {
        for (file -= file > v->unit; file > v->unit && file[-1] != '/';)
            file--;
    } while (file > v->unit && !selects_one(r, file, name));
    char *shown = g_strconcat(file, ":", name, NULL);
    g_free(name);
    return shown;
}
