/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a part of the program that was compiled without -g, or stripped. A compiler's libraries
 * often are too, but know nothing of the program's headers and functions. */
#include "extract/suspects.h"

/* Those of the C library that start-up code refers to, or that a program may declare itself. */
#define LIBRARY_NAMES                                                                              \
    "atexit exit abort close fstat getpid isatty kill lseek open read sbrk write putchar puts"

static const char *base_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The names of the inputs that have no unit in DWARF. */
static GHashTable *list_bare_files(const image *img)
{
    g_autoptr(GHashTable) units = g_hash_table_new(g_str_hash, g_str_equal);
    const debug_tables *t = img->debug->entries;
    for (uint32_t i = 1; t && i < t->entry_count; i = t->entries[i].end) {
        void *name = (void *)base_of(t->texts + t->entries[i].file);
        g_hash_table_insert(
            units, name, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(units, name)) + 1));
    }
    GHashTable *bare = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < img->linked_files->len; i++) {
        void *name = (void *)base_of(img->linked_files->pdata[i]);
        guint left = GPOINTER_TO_UINT(g_hash_table_lookup(units, name));
        if (left > 0)
            g_hash_table_insert(units, name, GUINT_TO_POINTER(left - 1));
        else
            g_hash_table_add(bare, name);
    }
    return bare;
}

/* What is known of the rest of the program. */
typedef struct {
    GPtrArray *headers;  /* Of include_set: one for each source that is at hand. */
    GHashTable *folders; /* Of those sources. */
    GHashTable *targets; /* The addresses that its assembly calls or jumps to. */
} program;

static const char *last_part(const char *name)
{
    const char *scope = strrchr(name, ':');
    return scope ? scope + 1 : name;
}

static bool is_reserved(const char *name)
{
    return strchr("_.$", *name) || g_str_has_prefix(name, "std::") ||
           g_str_has_prefix(name, "operator ") || effects_are_known(name) ||
           tokens_among(&TOKEN_OF(name), LIBRARY_NAMES);
}

/* A file need not have code: Clang gives no unit to one that is empty. */
static bool gave_any(source_file *f, const GPtrArray *candidates)
{
    for (guint i = 0; i < candidates->len; i++) {
        const function_name *n = candidates->pdata[i];
        const char *file = n->symbol->file ? base_of(n->symbol->file) : "";
        if (sources_define(f, last_part(n->source)) ||
            (g_str_equal(file, base_of(f->path)) && !is_reserved(n->source)))
            return true;
    }
    return f->changed;
}

/* Whether an input of this name has its source beside the others, and gave some candidate. */
static bool is_beside(counts *k, const program *p, const char *name, const GPtrArray *candidates)
{
    GHashTableIter each;
    void *folder = NULL;
    for (g_hash_table_iter_init(&each, p->folders); g_hash_table_iter_next(&each, &folder, NULL);) {
        g_autofree char *path = g_canonicalize_filename(name, folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            gave_any(sources_file(k->files, image_keep_text(k->img, path)), candidates))
            return true;
    }
    return false;
}

static bool is_declared(const program *p, const char *name)
{
    const token word = TOKEN_OF(last_part(name));
    for (guint i = 0; i < p->headers->len; i++)
        if (includes_declare(p->headers->pdata[i], &word) ||
            includes_declare_locally(p->headers->pdata[i], &word))
            return true;
    return false;
}

static GHashTable *list_assembly_targets(const counts *k)
{
    GHashTable *targets = g_hash_table_new(NULL, NULL);
    for (const code_transfer *t = k->c->transfers; t < k->c->transfers + k->c->transfer_count;
         t++) {
        const source_line *row = source_line_at(k->img, t->address);
        if (row && row->flags & ROW_ASSEMBLY)
            g_hash_table_add(targets, GUINT_TO_POINTER(t->target));
    }
    return targets;
}

/* The program reaches a function of a library only by a name from one of the library's headers. */
static bool is_of_program(const counts *k, const program *p, const function_name *n)
{
    const code_function *f = &k->c->functions[n->function];
    return g_str_equal(n->source, "main") || f->address_taken || is_declared(p, n->source) ||
           g_hash_table_contains(p->targets, GUINT_TO_POINTER(f->entry));
}

/* Of function_name. A compiler gives each function a size, so one without is assembly. */
static GPtrArray *list_candidates(const counts *k)
{
    GPtrArray *found = g_ptr_array_new();
    const GArray *all = k->img->code->names;
    for (function_name *n = ITEMS(all, function_name); n < ITEMS(all, function_name) + all->len;
         n++)
        if (n->symbol->size_bytes > 0 &&
            !source_line_at(k->img, k->c->functions[n->function].entry))
            g_ptr_array_add(found, n);
    return found;
}

static const char *find_among(counts *k, const GPtrArray *candidates)
{
    g_autoptr(GHashTable) bare = list_bare_files(k->img);
    g_autoptr(GPtrArray) files = suspects_files(k, NULL);
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        const char *path =
            provenance_locate(((source_file *)files->pdata[i])->path, G_FILE_TEST_IS_REGULAR);
        if (!path)
            continue;
        g_autofree char *whole = g_canonicalize_filename(path, NULL);
        g_hash_table_add(folders, g_path_get_dirname(whole));
        g_ptr_array_add(headers, (void *)suspects_headers(k, files->pdata[i]));
    }
    g_autoptr(GHashTable) targets = list_assembly_targets(k);
    const program p = {headers, folders, targets};
    for (guint i = 0; i < candidates->len; i++) {
        const function_name *n = candidates->pdata[i];
        if (n->symbol->binding != BINDING_LOCAL && !is_reserved(n->source) &&
            is_of_program(k, &p, n))
            return n->source;
    }
    for (guint i = 0; i < k->img->linked_files->len; i++) {
        const char *file = base_of(k->img->linked_files->pdata[i]);
        if (g_hash_table_contains(bare, file) && !g_str_has_suffix(file, ".o") &&
            is_beside(k, &p, file, candidates))
            return file;
    }
    return "";
}

const char *undescribed_find(counts *k)
{
    if (!k->undescribed) {
        g_autoptr(GPtrArray) candidates = list_candidates(k);
        k->undescribed = candidates->len > 0 ? find_among(k, candidates) : "";
    }
    return *k->undescribed ? k->undescribed : NULL;
}
