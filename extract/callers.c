/* SPDX-License-Identifier: Apache-2.0 */
/* Checks that an inlined copy runs as often as the statement that calls it, and that no call was
 * dropped. */
#include "extract/counts_private.h"

#define DEEPEST 64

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

/* Whether each of `points` lies in one straight run with one of `others`. */
static bool are_paired(const survey *s, const GArray *points, const GArray *others)
{
    for (guint i = 0; i < points->len; i++) {
        guint n = 0;
        while (n < others->len &&
               !survey_is_straight(s, ITEMS(points, uint32_t)[i], ITEMS(others, uint32_t)[n], true))
            n++;
        if (n == others->len)
            return false;
    }
    return true;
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

/* Whether the inlined copies are entered just when the statements that call them run. */
static bool is_called_soundly(counts *k, instance *i, int depth)
{
    const survey *s = &i->survey;
    if (!s->inlined || (!s->optimised && i->copies->len > 0))
        return true;
    if (i->judged || depth > DEEPEST)
        return i->sound;
    i->judged = true;
    const debug_tables *t = k->img->debug->entries;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(uint32_t));
    for (guint n = 0; n < i->copies->len; n++) {
        const dwarf_entry *copy = ((const debug_function *)i->copies->pdata[n])->entry;
        const dwarf_entry *parent = debug_enclosing(t, copy, DW_TAG_inlined_subroutine);
        uint32_t node = NODE_NONE;
        const source_function *f = caller_of(k, copy, &node);
        instance *caller =
            f ? instances_in(f, s->host,
                             parent ? parent : debug_enclosing(t, copy, DW_TAG_subprogram))
              : NULL;
        const verdict *v = caller ? &caller->survey.verdicts[node] : NULL;
        if (!v || v->fault > FAULT_SHARED || !is_called_soundly(k, caller, depth + 1))
            return false;
        const outline_node *at = &f->outline->nodes[node];
        uint32_t times = s->marked ? outline_calls(f->outline, at->first, at->end, s->name) : 1;
        /* GCC may have inlined this function in place of an identical one. */
        if (node == NODE_ENTRY || (times == 0 && calls_another(k, f->outline, at)))
            return false;
        for (times = g_hash_table_add(seen, (void *)v) ? MAX(times, 1) : 0; times > 0; times--)
            g_array_append_vals(calls, v->points->data, v->points->len);
    }
    const verdict *entry = &s->verdicts[NODE_ENTRY];
    i->sound = entry->fault <= FAULT_SHARED && entry->points->len == calls->len && calls->len > 0 &&
               are_paired(s, calls, entry->points) && are_paired(s, entry->points, calls);
    return i->sound;
}

/* Whether a call that a node makes has left an inlined copy, or a real call. */
static bool is_call_kept(counts *k, const source_function *callee, const source_function *caller,
                         const survey *s, uint32_t wanted)
{
    for (guint n = 0; n < callee->instances->len; n++) {
        const instance *i = callee->instances->pdata[n];
        for (guint c = 0; c < i->copies->len && i->survey.host == s->host; c++) {
            uint32_t node = NODE_NONE;
            const debug_function *copy = i->copies->pdata[c];
            if (caller_of(k, copy->entry, &node) == caller && node == wanted)
                return true;
        }
    }
    const code_range *body = k->c->functions[s->host].ranges;
    for (const code_transfer *t = sightings_transfer(s, body->first); t;
         t = sightings_transfer(s, t->last + 1)) {
        uint32_t target = code_function_at(k->c, t->target);
        const instance *i = target != s->host ? instances_in(callee, target, NULL) : NULL;
        if (i && !i->survey.inlined && sightings_node_at(s, t->address) == wanted)
            return true;
    }
    return false;
}

static bool has_lost_call(counts *k, const source_function *callee, source_file *file)
{
    const char *name = instances_name(k, callee->described);
    const GPtrArray *callers = sources_callers(file, name);
    for (guint i = 0; callers && i < callers->len; i++) {
        const outline *o = callers->pdata[i];
        const source_function *caller = instances_of(k, file, callers->pdata[i]);
        for (uint32_t node = NODE_ENTRY + 1; node < o->count; node++) {
            if (outline_calls(o, o->nodes[node].first, o->nodes[node].end, name) == 0)
                continue;
            for (guint n = 0; n < caller->instances->len; n++)
                if (!is_call_kept(k, callee, caller,
                                  &((instance *)caller->instances->pdata[n])->survey, node))
                    return true;
        }
    }
    return false;
}

/* Whether the statements of one caller that name a function have a call of it for each run. */
static bool makes_each_call(const counts *k, const source_function *callee, const survey *s)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) made = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++) {
        const outline_node *node = &s->source->nodes[n];
        const verdict *v = &s->verdicts[n];
        for (uint32_t times = outline_calls(s->source, node->first, node->end,
                                            instances_name(k, callee->described));
             times > 0; times--) {
            if (v->fault != FAULT_NONE)
                return false;
            g_array_append_vals(wanted, v->points->data, v->points->len);
        }
    }
    for (const code_transfer *t = sightings_transfer(s, k->c->functions[s->host].ranges->first); t;
         t = sightings_transfer(s, t->last + 1)) {
        uint32_t target = code_function_at(k->c, t->target);
        const instance *i = instances_in(callee, target, NULL);
        if (i && !i->survey.inlined && t->target == k->c->functions[target].entry)
            g_array_append_val(made, t->address);
    }
    return wanted->len == made->len && are_paired(s, wanted, made) && are_paired(s, made, wanted);
}

/* A compiler that sees a function to have no effects may merge, hoist or drop calls of it. */
static bool keeps_pure_calls(counts *k, const source_function *f, int depth)
{
    bool pure = false;
    for (guint n = 0; n < f->instances->len; n++) {
        const survey *s = &((instance *)f->instances->pdata[n])->survey;
        pure |= !s->inlined && s->optimised && !effects_are_seen(s);
    }
    const char *name = instances_name(k, f->described);
    const GPtrArray *callers = pure ? sources_callers(f->file, name) : NULL;
    for (guint i = 0; callers && i < callers->len; i++) {
        source_function *caller = instances_of(k, f->file, callers->pdata[i]);
        if (outline_calls(caller->outline, caller->outline->open, caller->outline->close, name) ==
            0)
            continue;
        if (depth > DEEPEST || callers_judge(k, caller, depth + 1) != FAULT_NONE)
            return false;
        for (guint n = 0; n < caller->instances->len; n++)
            if (!makes_each_call(k, f, &((instance *)caller->instances->pdata[n])->survey))
                return false;
    }
    return true;
}

/* A copy that was optimised away altogether leaves nothing but its call in the source. */
fault callers_judge(counts *k, source_function *f, int depth)
{
    if (f->fault != FAULT_NONE || f->judged)
        return f->fault != FAULT_NONE ? f->fault : f->callers;
    f->judged = true;
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    bool sound = true;
    for (guint n = 0; n < f->instances->len && sound; n++) {
        instance *i = f->instances->pdata[n];
        sound = is_called_soundly(k, i, 0);
        for (guint c = 0; c < i->copies->len && sound; c++) {
            const dwarf_entry *copy = ((const debug_function *)i->copies->pdata[c])->entry;
            source_file *file =
                sources_file(k->files, debug_text(k->img->debug->entries, copy->file));
            sound = !(g_hash_table_add(files, file) && has_lost_call(k, f, file)) &&
                    !(g_hash_table_add(files, f->file) && has_lost_call(k, f, f->file));
        }
    }
    return f->callers = !sound                          ? FAULT_CALLER
                        : keeps_pure_calls(k, f, depth) ? FAULT_NONE
                                                        : FAULT_PURE;
}
