/* SPDX-License-Identifier: Apache-2.0 */
/* Finds and surveys the instances of a source function: its own code, clones and inlined copies. */
#include "extract/counts_private.h"

static void free_instance(void *data)
{
    instance *i = data;
    survey_clear(&i->survey);
    g_ptr_array_unref(i->copies);
    g_free(i);
}

void instances_free(void *data)
{
    g_ptr_array_unref(((source_function *)data)->instances);
    g_free(data);
}

static uint32_t host_of(const counts *k, const dwarf_entry *e)
{
    if (e->tag != DW_TAG_subprogram)
        e = debug_enclosing(k->img->debug->entries, e, DW_TAG_subprogram);
    return e && debug_has_code(k->img, e) ? code_function_at(k->c, (uint32_t)e->value) : CODE_NONE;
}

instance *instances_in(const source_function *f, uint32_t host, const dwarf_entry *copy)
{
    for (guint n = f->instances->len; n-- > 0;) {
        instance *i = f->instances->pdata[n];
        if (i->survey.host == host && (!copy || !i->survey.copy || i->survey.copy == copy))
            return i;
    }
    return NULL;
}

const char *instances_name(const counts *k, const debug_function *f)
{
    const debug_tables *t = k->img->debug->entries;
    const char *name = f ? debug_text(t, debug_complete(t, f->entry).name) : NULL;
    return name ? name : "";
}

/* Whether a pragma or an attribute before the function's body may choose its optimisation. */
static bool sets_options(const source_function *f)
{
    const outline *o = f->outline;
    bool found = f->file->has_pragma;
    for (guint i = o->first; i < o->open; i++)
        found |= tokens_is(o->text, i, "optimize") || tokens_is(o->text, i, "__optimize__");
    return found;
}

static const flows *flows_of(counts *k, uint32_t host, bool wary)
{
    void *key = GUINT_TO_POINTER(2 * host + wary);
    flows *f = g_hash_table_lookup(k->flows, key);
    if (!f)
        g_hash_table_insert(k->flows, key, f = flows_new(k->c, host, wary));
    return f;
}

static void add_instance(counts *k, source_function *f, uint32_t host, const debug_function *d)
{
    instance *i = instances_in(f, host, d ? d->entry : NULL);
    if (!i) {
        bool marked = survey_flags(k->img, &k->c->functions[host]) & ROW_MARKED;
        /* Code in another's function, of which DWARF lists no copy, has no call to vouch for it. */
        bool inlined =
            d ? d->inlined : debug_function_at(k->img, k->c->functions[host].entry) != NULL;
        i = g_new0(instance, 1);
        i->survey = (survey){k->img,
                             k->c,
                             f->outline,
                             instances_name(k, f->described),
                             f->file->paths,
                             host,
                             d && !marked ? d->entry : NULL,
                             .inlined = inlined,
                             .sets_options = sets_options(f)};
        const flows *plain = i->survey.flows = flows_of(k, host, false);
        const flows *wary = flows_of(k, host, true);
        i->survey.wary_flows = wary->leavers->len > plain->leavers->len ? wary : plain;
        f->is_split |= !(d && d->inlined) && strstr(k->c->functions[host].name, ".part.");
        i->copies = g_ptr_array_new();
        survey_run(&i->survey);
        g_ptr_array_add(f->instances, i);
    }
    if (d && d->inlined)
        g_ptr_array_add(i->copies, (void *)d);
    if (d && d->inlined != i->survey.inlined) /* It is inlined into itself. */
        f->fault = FAULT_CALLER;
}

static bool is_in_head(const counts *k, const outline *o, const debug_function *d)
{
    g_autofree char *name = g_strdup(instances_name(k, d));
    name[strcspn(name, "<")] = '\0';
    bool is_named = g_str_has_prefix(name, "operator") || *name == '~';
    for (guint i = o->first; i < o->open; i++)
        is_named |= tokens_is(o->text, i, name);
    return is_named;
}

static void add_described(counts *k, source_function *f)
{
    const outline *o = f->outline;
    const GPtrArray *all = f->file->described;
    guint low = 0;
    for (guint high = all->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((const debug_function *)all->pdata[middle])->line < outline_line(o, o->first))
            low = middle + 1;
        else
            high = middle;
    }
    /* A macro with no semicolon may define other functions in what looks like this one's head. */
    guint end = low;
    uint32_t head = 0;
    for (; end < all->len; end++) {
        const debug_function *d = all->pdata[end];
        if (d->line > outline_line(o, o->open))
            break;
        head = d->line != head && is_in_head(k, o, d) ? d->line : head;
    }
    for (; low < end; low++) {
        const debug_function *d = all->pdata[low];
        f->shared_line = d->line < head ? d->line : f->shared_line;
        if (d->line < head ||
            (outline_line(o, o->first) == outline_line(o, o->close) && !is_in_head(k, o, d)))
            continue;
        f->described = d;
        f->is_abstract |= d->address == CODE_NONE;
        uint32_t host = host_of(k, d->entry);
        if (host != CODE_NONE)
            add_instance(k, f, host, d);
    }
}

/* Its lines lie within another function's, but are none of its statements. */
static bool is_lambda(const counts *k, uint32_t host)
{
    return g_str_has_prefix(
        instances_name(k, debug_function_at(k->img, k->c->functions[host].entry)), "operator()");
}

source_function *instances_of(counts *k, source_file *file, outline *o)
{
    source_function *f = g_hash_table_lookup(k->functions, o);
    if (f)
        return f;
    f = g_new0(source_function, 1);
    *f = (source_function){file, o, .instances = g_ptr_array_new_with_free_func(free_instance)};
    g_hash_table_insert(k->functions, o, f);
    if (!outline_read(o, file->macros)) {
        f->fault = FAULT_OTHER_SOURCE;
        return f;
    }
    add_described(k, f);
    const uint32_t *rows = ITEMS(file->rows, uint32_t);
    /* Its first and last lines may be another function's too. */
    uint32_t end = sources_rows_below(file, outline_line(o, o->close) + (f->instances->len == 0));
    for (size_t i = sources_rows_below(file, outline_line(o, o->open) + (f->instances->len > 0));
         i < end; i++)
        if (!is_lambda(k, rows[2 * i + 1]))
            add_instance(k, f, rows[2 * i + 1], NULL);
    if (twins_exist(k, f))
        f->fault = FAULT_FOLDED;
    /* Control does not pass from end to end through either part of a split function. */
    for (guint i = 0; i < f->instances->len && !f->is_split; i++)
        balance_run(&((instance *)f->instances->pdata[i])->survey);
    return f;
}
