/* SPDX-License-Identifier: Apache-2.0 */
/* A file is judged by its check sum, which Clang gives in DWARF 5, and else by its time. */
#include "extract/provenance.h"

#include "extract/debug.h"

#include <glib/gstdio.h>
#include <string.h>

#define LIMIT_BYTES (64 << 20)

struct provenance {
    const image *img;
    const debug_tables *t; /* Or NULL. */
    GHashTable *sums;      /* By the path here. "" if the units saw different files. */
    GHashTable *units;     /* From a path as compiled to a GPtrArray of its entries. */
    GHashTable *texts;     /* From an entry's `name` to its macros, as directives. */
};

const char *provenance_locate(const char *path, GFileTest kind)
{
    if (g_file_test(path, kind))
        return path;
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/'))
        if (g_file_test(end + 1, kind))
            return end + 1;
    return NULL;
}

static void add_sum(provenance *p, const char *path, char *sum)
{
    const char *here = provenance_locate(path, G_FILE_TEST_IS_REGULAR);
    if (!here)
        return;
    char *key = g_canonicalize_filename(here, NULL);
    const char *other = g_hash_table_lookup(p->sums, key);
    g_hash_table_insert(p->sums, key, other && strcmp(other, sum) != 0 ? (char *)"" : sum);
}

/* NULL where there can be nothing to read, which spares the reader's process. */
static const debug_tables *read_tables(image *img)
{
    uint32_t count = 0;
    const source_line *rows = source_lines(img, &count);
    bool has_any = img->has_macros;
    for (uint32_t i = 0; i < count && !has_any; i++)
        has_any = rows[i].flags & ROW_CLANG;
    g_rec_mutex_lock(&img->lock);
    const debug_tables *t =
        has_any ? debug_ask(img, &(dwarf_request){.part = DWARF_SOURCES}) : NULL;
    g_rec_mutex_unlock(&img->lock);
    return t;
}

provenance *provenance_new(image *img)
{
    const debug_tables *t = read_tables(img);
    provenance *p = g_new(provenance, 1);
    *p = (provenance){
        img, t, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (uint32_t i = 1; t && i < t->entry_count; i++) {
        const dwarf_entry *e = &t->entries[i];
        g_autofree char *path = g_canonicalize_filename(t->texts + e->file, "/");
        if (e->tag == SOURCES_SUM) {
            add_sum(p, path, t->texts + e->name);
            continue;
        }
        GPtrArray *all = g_hash_table_lookup(p->units, path);
        if (!all)
            g_hash_table_insert(p->units, g_steal_pointer(&path), all = g_ptr_array_new());
        g_ptr_array_add(all, (void *)e);
    }
    return p;
}

void provenance_free(provenance *p)
{
    if (!p)
        return;
    g_hash_table_unref(p->texts);
    g_hash_table_unref(p->units);
    g_hash_table_unref(p->sums);
    g_free(p);
}

static provenance_verdict judge(const provenance *p, const char *path, const GStatBuf *facts,
                                const char *text, size_t size_bytes)
{
    g_autofree char *key = g_canonicalize_filename(path, NULL);
    const char *recorded = g_hash_table_lookup(p->sums, key);
    if (recorded) {
        g_autofree char *sum =
            g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)text, size_bytes);
        return strcmp(sum, recorded) == 0 ? PROVENANCE_PROVEN : PROVENANCE_CHANGED;
    }
    struct timespec built = p->img->written;
    bool is_newer = built.tv_sec != 0 && (facts->st_mtim.tv_sec != built.tv_sec
                                              ? facts->st_mtim.tv_sec > built.tv_sec
                                              : facts->st_mtim.tv_nsec > built.tv_nsec);
    return is_newer ? PROVENANCE_CHANGED : PROVENANCE_UNPROVEN;
}

/* Compilers take a lone carriage return for a line end, and a null for a space. */
static void read_as_compiled(char *text, size_t size_bytes)
{
    for (char *at = text; (at += strcspn(at, "\r")) < text + size_bytes; at++)
        if (*at == '\0')
            *at = ' ';
        else if (at[1] != '\n')
            *at = '\n';
}

char *provenance_read(const provenance *p, const char *path, provenance_verdict *verdict)
{
    *verdict = PROVENANCE_MISSING;
    GStatBuf facts;
    g_autofree char *text = NULL;
    size_t size_bytes = 0;
    path = provenance_locate(path, G_FILE_TEST_IS_REGULAR);
    if (!path || g_stat(path, &facts) != 0 || facts.st_size > LIMIT_BYTES ||
        !g_file_get_contents(path, &text, &size_bytes, NULL))
        return NULL;
    *verdict = judge(p, path, &facts, text, size_bytes);
    if (*verdict == PROVENANCE_CHANGED)
        return NULL;
    read_as_compiled(text, size_bytes);
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        memmove(text, text + 3, strlen(text + 3) + 1);
    return g_steal_pointer(&text);
}

static char *directives_of(provenance *p, const dwarf_entry *e)
{
    char *text = g_hash_table_lookup(p->texts, GUINT_TO_POINTER(e->name));
    if (text)
        return text;
    GString *all = g_string_new(NULL);
    size_t end = MIN((size_t)e->name + e->size_bytes, p->t->text_bytes);
    for (size_t at = e->name; at < end; at += strlen(p->t->texts + at) + 1)
        g_string_append_c(g_string_append(g_string_append(all, "#define "), p->t->texts + at),
                          '\n');
    g_hash_table_insert(p->texts, GUINT_TO_POINTER(e->name), text = g_string_free(all, false));
    return text;
}

GPtrArray *provenance_macros(provenance *p, const GPtrArray *paths, bool *whole)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    const dwarf_entry *unit = NULL;
    bool has_several = false;
    *whole = true;
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *path = g_canonicalize_filename(paths->pdata[i], "/");
        const GPtrArray *all = g_hash_table_lookup(p->units, path);
        for (guint k = 0; all && k < all->len; k++) {
            const dwarf_entry *e = all->pdata[k];
            if (e->tag == SOURCES_NO_MACROS)
                return NULL;
            *whole &= e->tag != SOURCES_LOST_MACROS;
            has_several |= unit && unit->file != e->file;
            unit = e;
            if (e->size_bytes > 0)
                g_ptr_array_add(texts, directives_of(p, e));
        }
    }
    /* What one unit has kept does not show what another has lost. */
    return texts->len > 0 && (*whole || !has_several) ? g_steal_pointer(&texts) : NULL;
}
