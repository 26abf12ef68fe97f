/* SPDX-License-Identifier: Apache-2.0 */
/* Checks that an inlined copy runs as often as the statement that calls it. */
#include "extract/counts_private.h"

#define DEEPEST 64
#define MOST_COPIES 256 /* In one host. Keeps the time in bounds. */

/* The function that holds the call of an inlined copy, and the call's node; or NULL. */
static source_function *caller_of(counts *k, const dwarf_entry *copy, uint32_t *node)
{
    source_file *file = sources_file(k->files, debug_text(k->img->debug->entries, copy->file));
    outline *o =
        sources_open(file)
            ? sources_outline_at(file, tokens_from(&file->tokens, copy->line, copy->column))
            : NULL;
    source_function *f = o ? instances_of(k, file, o) : NULL;
    *node = f && f->fault == FAULT_NONE ? outline_node_at(o, copy->line, copy->column) : NODE_NONE;
    return *node != NODE_NONE ? f : NULL;
}

static bool calls_another(const counts *k, const outline *o, const outline_node *node)
{
    uint32_t count = 0;
    for (guint i = node->first; i < node->end && count == 0; i++) {
        g_autofree char *name = g_strndup(o->text->at[i].text, o->text->at[i].length);
        if (tokens_is(o->text, i + 1, "("))
            debug_named(debug_functions(k->img), name, &count);
    }
    return count > 0;
}

/* Where an inlined copy is called. */
typedef struct {
    source_function *function;
    instance *instance;
    uint32_t node;
} site;

static site site_of(counts *k, uint32_t host, const debug_function *copy)
{
    const debug_tables *t = k->img->debug->entries;
    const dwarf_entry *parent = debug_enclosing(t, copy->entry, DW_TAG_inlined_subroutine);
    site at = {.node = NODE_NONE};
    at.function = caller_of(k, copy->entry, &at.node);
    if (at.function)
        at.instance =
            instances_in(at.function, host,
                         parent ? parent : debug_enclosing(t, copy->entry, DW_TAG_subprogram));
    return at;
}

/* Whether each run of a site's statement enters this copy, or its duplicates, once for each call
 * that the statement names. Then the flow into the copy needs no sign in the code. */
static bool is_plain_site(counts *k, const source_function *callee, const survey *s, site at)
{
    const outline_node *node = &at.function->outline->nodes[at.node];
    uint32_t named = outline_calls(at.function->outline, node->first, node->end, s->name);
    uint32_t written = 0;
    for (guint i = node->first; i < node->end; i++)
        written += tokens_is(at.function->outline->text, i, s->name);
    g_autoptr(GArray) made = callsites_real(k, callee, s);
    if (named == 0 || named != written || made->len > 0 || callee->is_split ||
        node->hides & ~(unsigned)(HIDES_ACCESS | HIDES_CALL | HIDES_INLINED))
        return false;
    uint32_t copies = 0;
    for (guint n = 0; n < callee->instances->len; n++) {
        const instance *i = callee->instances->pdata[n];
        for (guint c = 0; c < i->copies->len && i->survey.host == s->host; c++) {
            site other = site_of(k, s->host, i->copies->pdata[c]);
            copies += other.instance == at.instance && other.node == at.node;
        }
    }
    return s->marked ? copies >= named : copies == named;
}

/* Whether the inlined copies are entered just when the statements that call them run. Where they
 * do not show that, it keeps the verdicts that follow from the flow of those statements. */
static bool is_called_soundly(counts *k, const source_function *f, instance *i, int depth)
{
    survey *s = &i->survey;
    if (!s->inlined || (!s->optimised && i->copies->len > 0))
        return true;
    if (i->judged || depth > DEEPEST || i->copies->len == 0)
        return i->sound;
    i->judged = true;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(uint32_t));
    callsites all = {points, 0, true, true};
    for (guint n = 0; n < i->copies->len; n++) {
        site at = site_of(k, s->host, i->copies->pdata[n]);
        if (!at.instance || !is_called_soundly(k, at.function, at.instance, depth + 1))
            return false;
        const outline *o = at.function->outline;
        const outline_node *node = &o->nodes[at.node];
        uint32_t times = s->marked ? outline_calls(o, node->first, node->end, s->name) : 1;
        /* GCC may have inlined this function in place of an identical one. */
        if (at.node == NODE_ENTRY || (times == 0 && calls_another(k, o, node)))
            return false;
        const verdict *v = &at.instance->survey.verdicts[at.node];
        if (g_hash_table_add(seen, (void *)v))
            callsites_add(&all, v, MAX(times, 1));
    }
    const verdict *entry = &s->verdicts[NODE_ENTRY];
    bool is_paired = all.have_points && entry->fault <= FAULT_SHARED &&
                     entry->points->len == points->len && points->len > 0 &&
                     callsites_are_paired(s, points, entry->points) &&
                     callsites_are_paired(s, entry->points, points);
    i->sound = is_paired || (all.have_flows && entry->flow == all.flow && s->marked);
    if (i->sound || !all.have_flows)
        return i->sound;
    for (guint n = 0; n < i->copies->len; n++)
        if (i->copies->len > MOST_COPIES ||
            !is_plain_site(k, f, s, site_of(k, s->host, i->copies->pdata[n])))
            return false;
    if (entry->flow != all.flow)
        balance_restart(s, all.flow);
    return i->sound = true;
}

bool callers_are_sound(counts *k, source_function *f)
{
    for (guint n = 0; n < f->instances->len && f->fault == FAULT_NONE; n++)
        if (!is_called_soundly(k, f, f->instances->pdata[n], 0))
            return false;
    return f->fault == FAULT_NONE;
}

fault callers_judge(counts *k, source_function *f)
{
    if (f->fault != FAULT_NONE || f->judged)
        return f->fault != FAULT_NONE ? f->fault : f->callers;
    f->judged = true;
    return f->callers = callers_are_sound(k, f) ? losses_judge(k, f) : FAULT_CALLER;
}
