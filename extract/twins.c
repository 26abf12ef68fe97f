/* SPDX-License-Identifier: Apache-2.0 */
/* Compilers and linkers fold identical functions into one, whose lines then count for both. */
#include "extract/counts_private.h"

#define LONGEST_STUB_BYTES 8

static bool has_code(const source_file *f, const outline *o)
{
    uint32_t last = outline_line(o, o->close);
    return sources_rows_below(f, MIN(outline_line(o, o->open) + 1, last)) <
           sources_rows_below(f, last + 1ULL);
}

/* Whether the function's address has the name of another that the source defines. */
static bool has_namesake(const counts *k, const source_function *f, uint32_t host)
{
    const GArray *all = k->img->code->names;
    const function_name *names = ITEMS(all, function_name);
    uint32_t first = COUNT_BELOW(names, all->len, function, host);
    uint32_t end = COUNT_BELOW(names, all->len, function, host + 1ULL);
    const debug_function *own = NULL;
    for (uint32_t i = first; i < end && end > first + 1 && f->described; i++) {
        const debug_function *d = names_definition(k->img, &names[i]);
        if (d && own && (d->line != own->line || g_strcmp0(d->file, own->file) != 0))
            return true;
        own = d ? d : own;
    }
    return false;
}

/* GCC gives the work of one function to another that does the same, under whatever names. */
static bool has_twin(const source_function *f)
{
    const outline *o = f->outline;
    const token *at = o->text->at;
    source_file *file = f->file;
    if (!file->codeless) {
        file->codeless = g_ptr_array_new();
        for (guint n = 0; n < file->outlines->len; n++)
            if (!has_code(file, &ITEMS(file->outlines, outline)[n]))
                g_ptr_array_add(file->codeless, &ITEMS(file->outlines, outline)[n]);
    }
    for (guint n = 0; n < file->codeless->len; n++) {
        const outline *other = file->codeless->pdata[n];
        if (other == o || other->close - other->open != o->close - o->open)
            continue;
        guint i = o->open;
        for (guint k = other->open; i < o->close; i++, k++)
            if (*at[i].text != *at[k].text &&
                !(tokens_is_name(o->text, i) && tokens_is_name(o->text, k)))
                break;
        if (i == o->close)
            return true;
    }
    return false;
}

/* Whether another function only jumps to this one, and its source does not say so. */
static bool has_stand_in(counts *k, const survey *s)
{
    if (!k->jumpers) {
        k->jumpers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        for (const code_transfer *t = k->c->transfers; t < k->c->transfers + k->c->transfer_count;
             t++) {
            uint32_t entry =
                t->function != CODE_NONE ? k->c->functions[t->function].entry : CODE_NONE;
            const debug_function *d =
                t->kind == TRANSFER_JUMP && t->address - entry <= LONGEST_STUB_BYTES
                    ? debug_function_at(k->img, entry)
                    : NULL;
            GPtrArray *same =
                d ? g_hash_table_lookup(k->jumpers, GUINT_TO_POINTER(t->target)) : NULL;
            if (d && !same)
                g_hash_table_insert(k->jumpers, GUINT_TO_POINTER(t->target),
                                    same = g_ptr_array_new());
            if (d)
                g_ptr_array_add(same, (void *)d);
        }
    }
    const GPtrArray *all =
        g_hash_table_lookup(k->jumpers, GUINT_TO_POINTER(k->c->functions[s->host].entry));
    for (guint n = 0; all && n < all->len; n++) {
        const debug_function *d = all->pdata[n];
        source_file *file = sources_file(k->files, d->file);
        const outline *o =
            sources_open(file)
                ? sources_outline_at(file, tokens_from(&file->tokens, d->line + 1, 0) - 1)
                : NULL;
        if (o && !has_code(file, o) &&
            hidden_calls(file->macros, o->text, o->open, o->close, s->name) == 0)
            return true;
    }
    return false;
}

bool twins_exist(counts *k, const source_function *f)
{
    for (guint i = 0; i < f->instances->len; i++) {
        const survey *s = &((instance *)f->instances->pdata[i])->survey;
        if (has_namesake(k, f, s->host) ||
            (s->marked && (has_stand_in(k, s) || (i == 0 && has_twin(f)))))
            return true;
    }
    return false;
}
