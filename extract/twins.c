/* SPDX-License-Identifier: Apache-2.0 */
/* Compilers and linkers fold identical functions into one, whose lines then count for both. */
#include "extract/counts_private.h"

#define LONGEST_STUB_BYTES 8

/* What is left of a function that was folded has the position of its head. */
static bool has_code(const source_file *f, const outline *o)
{
    guint i = o->open + 1;
    while (i <= o->close && !o->text->at[i].claimed)
        i++;
    uint32_t last = outline_line(o, o->close);
    return i <= o->close && sources_rows_below(f, MIN(outline_line(o, o->open) + 1, last)) <
                                sources_rows_below(f, last + 1ULL);
}

static bool calls_any(GHashTable *callees, GHashTable *names)
{
    GHashTableIter each;
    void *callee = NULL;
    for (g_hash_table_iter_init(&each, callees); g_hash_table_iter_next(&each, &callee, NULL);)
        if (g_hash_table_contains(names, callee))
            return true;
    return false;
}

/* Notes the functions that the code of a token leads to, though it does not name them. */
static void add_substitutes(const counts *k, source_file *file, guint i, GHashTable *callees)
{
    const code *c = k->c;
    for (claims_places p = claims_places_of(file->claims, i, i + 1); p.at != p.end; p.at++) {
        for (uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, p.at->first);
             n < c->transfer_count && c->transfers[n].address < p.at->end; n++) {
            uint32_t target = c->transfers[n].target;
            const char *name = instances_name(k, debug_function_at(k->img, target));
            token word = TOKEN_OF(name);
            if (*name && !(callees ? g_hash_table_contains(callees, &word)
                                   : tokens_equal(&word, &file->tokens.at[i])))
                g_hash_table_add(file->substitutes, GUINT_TO_POINTER(target));
        }
    }
}

/* GCC sends the calls of a folded function to its twin, and the linker may discard all the rest. */
static void list_codeless(const counts *k, source_file *file)
{
    file->codeless = g_ptr_array_new();
    file->substitutes = g_hash_table_new(NULL, NULL);
    const tokens *t = &file->tokens;
    g_autoptr(GHashTable) names = g_hash_table_new(tokens_hash, tokens_equal);
    for (guint n = 0; n < file->outlines->len; n++) {
        outline *o = &ITEMS(file->outlines, outline)[n];
        if (has_code(file, o))
            continue;
        g_ptr_array_add(file->codeless, o);
        for (guint i = o->first; i < o->open; i = tokens_past(t, i))
            if (tokens_is_name(t, i) && tokens_is(t, i + 1, "("))
                g_hash_table_add(names, &t->at[i]);
    }
    for (guint i = 0; i < t->last && file->codeless->len > 0; i++) {
        if (!t->at[i].claimed || !tokens_is_name(t, i))
            continue;
        GHashTable *callees = hidden_callees(file->macros, &t->at[i]);
        if (callees ? calls_any(callees, names) : g_hash_table_contains(names, &t->at[i]))
            add_substitutes(k, file, i, callees);
    }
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
    const source_file *file = f->file;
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
    bool is_first = true;
    for (guint i = 0; i < f->instances->len; i++) {
        const survey *s = &((instance *)f->instances->pdata[i])->survey;
        if (has_namesake(k, f, s->host))
            return true;
        if (!s->marked)
            continue;
        if (!f->file->codeless)
            list_codeless(k, f->file);
        void *entry = GUINT_TO_POINTER(k->c->functions[s->host].entry);
        if (has_stand_in(k, s) || (is_first && has_twin(f)) ||
            (!s->inlined && (!has_code(f->file, f->outline) ||
                             g_hash_table_contains(f->file->substitutes, entry))))
            return true;
        is_first = false;
    }
    return false;
}
