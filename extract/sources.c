/* SPDX-License-Identifier: Apache-2.0 */
/* Sorts an image's rows and functions by source file, and reads such a file when it is needed. */
#include "extract/sources.h"

struct sources {
    image *img;
    const code *c;
    includes *includes;
    GHashTable *files;   /* By canonical path. */
    GHashTable *by_name; /* The same, by the image's pointer to a name. */
};

static void free_file(void *data)
{
    source_file *f = data;
    g_clear_pointer(&f->outlines, g_array_unref);
    g_clear_pointer(&f->codeless, g_ptr_array_unref);
    g_clear_pointer(&f->callers, g_hash_table_unref);
    g_clear_pointer(&f->macros, hidden_free);
    claims_free(f->claims);
    tokens_clear(&f->tokens);
    g_hash_table_unref(f->paths);
    g_ptr_array_unref(f->described);
    g_array_unref(f->rows);
    g_free(f->text);
    g_free(f->path);
    g_free(f);
}

source_file *sources_file(sources *k, const char *name)
{
    source_file *f = g_hash_table_lookup(k->by_name, name);
    if (f)
        return f;
    g_autofree char *path = g_canonicalize_filename(name ? name : "", "/");
    f = g_hash_table_lookup(k->files, path);
    if (!f) {
        f = g_new0(source_file, 1);
        *f = (source_file){g_steal_pointer(&path),
                           g_hash_table_new(NULL, NULL),
                           g_ptr_array_new(),
                           .rows = g_array_new(false, false, 2 * sizeof(uint32_t)),
                           .claims = claims_new(k->img, k->c),
                           .includes = k->includes};
        g_hash_table_insert(k->files, f->path, f);
    }
    g_hash_table_add(f->paths, (void *)name);
    g_hash_table_insert(k->by_name, (void *)name, f);
    return f;
}

static void add_row(sources *k, source_file *f, uint32_t line, uint32_t address)
{
    GArray *rows = f->rows;
    uint32_t row[] = {line, code_function_at(k->c, address)};
    if (row[1] != CODE_NONE &&
        (rows->len == 0 || memcmp(rows->data + (rows->len - 1) * sizeof row, row, sizeof row) != 0))
        g_array_append_vals(rows, row, 1);
}

static bool is_entry(const sources *k, uint32_t address)
{
    uint32_t n = code_function_at(k->c, address);
    return n != CODE_NONE && k->c->functions[n].entry == address;
}

static void add_rows(sources *k)
{
    uint32_t count = 0;
    const source_line *rows = source_lines(k->img, &count);
    source_file *f = NULL;
    for (uint32_t i = 0; i < count; i++) {
        f = f && rows[i].file == rows[i - 1].file ? f : sources_file(k, rows[i].file);
        add_row(k, f, rows[i].number, rows[i].first);
        claims_add(f->claims, CLAIM_ROW, i);
    }
    const GArray *all = k->img->debug->statements;
    const debug_statement *marks = ITEMS(all, debug_statement);
    for (uint32_t i = 0; i < all->len; i++) {
        f = i > 0 && marks[i].file == marks[i - 1].file ? f : sources_file(k, marks[i].file);
        if (!is_entry(k, marks[i].address)) /* There may lie the last of the function before. */
            add_row(k, f, marks[i].line, marks[i].address);
        if (marks[i].marked)
            claims_add(f->claims, CLAIM_MARK, i);
    }
}

static void add_entries(sources *k)
{
    const debug_tables *t = debug_entries(k->img);
    source_file *f = NULL;
    for (uint32_t i = 1, last = 0; t && i < t->entry_count; i++) {
        const dwarf_entry *e = &t->entries[i];
        if (e->file == 0 || e->line == 0)
            continue;
        f = e->file == last ? f : sources_file(k, debug_text(t, last = e->file));
        claims_add(f->claims, CLAIM_ENTRY, i);
    }
}

sources *sources_new(image *img, const code *c)
{
    sources *k = g_new(sources, 1);
    *k = (sources){img, c, includes_new(img),
                   g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
                   g_hash_table_new(NULL, NULL)};
    add_rows(k);
    add_entries(k);
    const GArray *all = debug_functions(img);
    for (uint32_t i = 0; all && i < all->len; i++) {
        debug_function *f = &ITEMS(all, debug_function)[i];
        g_ptr_array_add(sources_file(k, f->file)->described, f);
    }
    return k;
}

void sources_free(sources *k)
{
    g_hash_table_unref(k->by_name);
    g_hash_table_unref(k->files);
    includes_free(k->includes);
    g_free(k);
}

static int compare_described(const void *a, const void *b)
{
    return COMPARE((*(debug_function *const *)a)->line, (*(debug_function *const *)b)->line);
}

static bool has_claims(void *all, uint32_t first, uint32_t end)
{
    return claims_among_lines(all, first, end);
}

/* The files that were compiled with this one in them. */
static GPtrArray *units_of(const source_file *f)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *units = g_ptr_array_new();
    for (guint i = 0; i < f->described->len; i++) {
        char *unit = (char *)((const debug_function *)f->described->pdata[i])->unit;
        if (unit && g_hash_table_add(seen, unit))
            g_ptr_array_add(units, unit);
    }
    return units;
}

bool sources_open(source_file *f)
{
    if (f->opened)
        return f->text != NULL;
    f->opened = true;
    provenance_verdict verdict;
    f->text = includes_read_text(f->includes, f->path, &verdict);
    f->changed = verdict == PROVENANCE_CHANGED;
    if (!f->text)
        return false;
    g_array_sort(f->rows, compare_words);
    g_autoptr(GPtrArray) paths = units_of(f);
    f->tokens = tokens_read_compiled(f->text, paths->len <= 1, has_claims, f->claims);
    g_ptr_array_add(paths, f->path);
    f->macros = hidden_new(f->includes, paths);
    f->has_pragma = strstr(f->text, "GCC optimize") != NULL;
    f->outlines = outline_list(&f->tokens);
    g_ptr_array_sort(f->described, compare_described);
    for (guint i = 0; i < f->outlines->len; i++) {
        ITEMS(f->outlines, outline)[i].claims = f->claims;
        ITEMS(f->outlines, outline)[i].proven = verdict == PROVENANCE_PROVEN;
    }
    uint32_t misfit = claims_match(f->claims, &f->tokens, f->outlines, f->macros);
    f->misfit = verdict == PROVENANCE_PROVEN ? 0 : misfit;
    f->changed = f->misfit != 0;
    if (f->changed)
        g_clear_pointer(&f->text, g_free);
    return !f->changed;
}

outline *sources_outline_at(const source_file *f, guint token_index)
{
    outline *all = ITEMS(f->outlines, outline);
    uint32_t n = COUNT_BELOW(all, f->outlines->len, close, token_index);
    return n < f->outlines->len && all[n].first <= token_index ? &all[n] : NULL;
}

uint32_t sources_rows_below(const source_file *f, uint64_t line)
{
    return count_below(f->rows->data, 2 * sizeof(uint32_t), f->rows->len, line);
}

static void add_caller(source_file *f, outline *o, const token *callee)
{
    g_autofree char *name = g_strndup(callee->text, callee->length);
    GPtrArray *all = g_hash_table_lookup(f->callers, name);
    if (!all)
        g_hash_table_insert(f->callers, g_steal_pointer(&name), all = g_ptr_array_new());
    if (all->len == 0 || all->pdata[all->len - 1] != o)
        g_ptr_array_add(all, o);
}

static void add_user(source_file *f, outline *o, const token *name)
{
    add_caller(f, o, name);
    GHashTable *callees = hidden_callees(f->macros, name);
    g_autoptr(GList) all = callees ? g_hash_table_get_keys(callees) : NULL;
    for (const GList *callee = all; callee; callee = callee->next)
        add_caller(f, o, callee->data);
}

const GPtrArray *sources_callers(source_file *f, const char *name)
{
    if (!f->callers) {
        f->callers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)g_ptr_array_unref);
        for (guint n = 0; n < f->outlines->len; n++) {
            outline *o = &ITEMS(f->outlines, outline)[n];
            for (guint i = o->open; i < o->close; i++)
                if (tokens_is_name(&f->tokens, i))
                    add_user(f, o, &f->tokens.at[i]);
        }
    }
    return g_hash_table_lookup(f->callers, name);
}
