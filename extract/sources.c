/* SPDX-License-Identifier: Apache-2.0 */
/* Sorts an image's rows and functions by source file, and reads such a file when it is needed. */
#include "extract/sources.h"

#include "extract/mentions.h"

struct sources {
    image *img;
    const code *c;
    includes *includes;
    GHashTable *files;   /* By canonical path. */
    GHashTable *by_name; /* The same, by the image's pointer to a name. */
};

/* Rows, statements or entries in [first, end) that speak of one file, or of none. Few files are
 * ever opened, so until then these stand for a file's claims. */
typedef struct {
    claim_kind kind;
    uint32_t first, end;
} run;

static void free_file(void *data)
{
    source_file *f = data;
    g_clear_pointer(&f->outlines, g_array_unref);
    g_clear_pointer(&f->codeless, g_ptr_array_unref);
    g_clear_pointer(&f->substitutes, g_hash_table_unref);
    g_clear_pointer(&f->callers, g_hash_table_unref);
    g_clear_pointer(&f->defined, g_hash_table_unref);
    g_clear_pointer(&f->macros, hidden_free);
    g_clear_pointer(&f->claims, claims_free);
    tokens_clear(&f->tokens);
    g_hash_table_unref(f->paths);
    g_ptr_array_unref(f->described);
    g_clear_pointer(&f->rows, g_array_unref);
    g_array_unref(f->runs);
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
                           .owner = k,
                           .runs = g_array_new(false, false, sizeof(run)),
                           .includes = k->includes};
        g_hash_table_insert(k->files, f->path, f);
    }
    g_hash_table_add(f->paths, (void *)name);
    g_hash_table_insert(k->by_name, (void *)name, f);
    return f;
}

static void add_row(source_file *f, uint32_t line, uint32_t address)
{
    GArray *rows = f->rows;
    uint32_t row[] = {line, code_function_at(f->owner->c, address)};
    if (row[1] != CODE_NONE &&
        (rows->len == 0 || memcmp(rows->data + (rows->len - 1) * sizeof row, row, sizeof row) != 0))
        g_array_append_vals(rows, row, 1);
}

static bool is_entry(const sources *k, uint32_t address)
{
    uint32_t n = code_function_at(k->c, address);
    return n != CODE_NONE && k->c->functions[n].entry == address;
}

/* The file that a row, a statement or an entry speaks of, or NULL. */
static const char *file_of(const debug_info *debug, claim_kind kind, uint32_t i)
{
    if (kind == CLAIM_ROW)
        return ITEMS(debug->lines, source_line)[i].file;
    if (kind == CLAIM_MARK)
        return ITEMS(debug->statements, debug_statement)[i].file;
    const dwarf_entry *e = &debug->entries->entries[i];
    return i > 0 && e->line != 0 ? debug_text(debug->entries, e->file) : NULL;
}

static void add_runs(sources *k, claim_kind kind, uint32_t count)
{
    const debug_info *debug = k->img->debug;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const char *name = file_of(debug, kind, end++);
        const char *next = NULL;
        while (name && end < count && (!(next = file_of(debug, kind, end)) || next == name))
            end++;
        if (name)
            g_array_append_vals(sources_file(k, name)->runs, &(run){kind, first, end}, 1);
    }
}

static void add_claim(source_file *f, claim_kind kind, uint32_t i)
{
    const debug_info *debug = f->owner->img->debug;
    if (kind == CLAIM_ROW) {
        const source_line *row = &ITEMS(debug->lines, source_line)[i];
        add_row(f, row->number, row->first);
    } else if (kind == CLAIM_MARK) {
        const debug_statement *mark = &ITEMS(debug->statements, debug_statement)[i];
        /* At an entry may lie the last of the function before. */
        if (!is_entry(f->owner, mark->address))
            add_row(f, mark->line, mark->address);
        if (!mark->marked)
            return;
    }
    claims_add(f->claims, kind, i);
}

static void add_claims(source_file *f)
{
    f->rows = g_array_new(false, false, 2 * sizeof(uint32_t));
    f->claims = claims_new(f->owner->img, f->owner->c);
    for (guint n = 0; n < f->runs->len; n++) {
        const run *r = &ITEMS(f->runs, run)[n];
        for (uint32_t i = r->first; i < r->end; i++)
            if (file_of(f->owner->img->debug, r->kind, i))
                add_claim(f, r->kind, i);
    }
    g_array_sort(f->rows, compare_words);
}

sources *sources_new(image *img, const code *c)
{
    sources *k = g_new(sources, 1);
    *k = (sources){img, c, includes_new(img),
                   g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
                   g_hash_table_new(NULL, NULL)};
    uint32_t row_count = 0;
    source_lines(img, &row_count);
    add_runs(k, CLAIM_ROW, row_count);
    add_runs(k, CLAIM_MARK, img->debug->statements->len);
    add_runs(k, CLAIM_ENTRY, debug_entries(img) ? img->debug->entries->entry_count : 0);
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

static bool has_claims(void *file, uint32_t first, uint32_t end)
{
    return claims_among_lines(((source_file *)file)->claims, first, end);
}

static bool has_failed(void *file, const token *directive)
{
    return hidden_has_failed(((source_file *)file)->macros, directive);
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
    add_claims(f);
    g_autoptr(GPtrArray) paths = units_of(f);
    bool once = paths->len <= 1;
    g_ptr_array_add(paths, f->path);
    f->macros = hidden_new(f->includes, paths);
    f->tokens = tokens_read_compiled(f->text, once, (tokens_witness){has_claims, has_failed, f});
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

bool sources_define(source_file *f, const char *name)
{
    if (!f->defined) {
        f->defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (guint n = 0; sources_open(f) && n < f->outlines->len; n++) {
            const outline *o = &ITEMS(f->outlines, outline)[n];
            g_hash_table_add(f->defined, mentions_name_in(o->text, o->first, o->open));
        }
    }
    return g_hash_table_contains(f->defined, name);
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
