/* SPDX-License-Identifier: Apache-2.0 */
/* Checks that an inlined copy runs as often as the statement that calls it, and that no call was
 * dropped. */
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

/* Of uint32_t: the addresses of the real calls of a function that a survey's host makes. */
static GArray *real_calls(const counts *k, const source_function *callee, const survey *s)
{
    GArray *made = g_array_new(false, false, sizeof(uint32_t));
    const code_function *host = &k->c->functions[s->host];
    for (const code_range *r = host->ranges; r < host->ranges + host->range_count; r++) {
        for (const code_transfer *t = sightings_transfer(s, r->first); t && t->last < r->end;
             t = sightings_transfer(s, t->last + 1)) {
            uint32_t target = code_function_at(k->c, t->target);
            const instance *i = instances_in(callee, target, NULL);
            if (i && !i->survey.inlined && t->target == k->c->functions[target].entry)
                g_array_append_val(made, t->address);
        }
    }
    return made;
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
    g_autoptr(GArray) made = real_calls(k, callee, s);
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

/* The statements that call the copies of an instance. */
typedef struct {
    GArray *points; /* Those of each statement, once for each of its calls. */
    uint64_t flow;
    bool have_points, have_flows;
} calls;

static void add_calls(calls *all, const verdict *v, uint32_t times)
{
    all->have_points &= v->fault <= FAULT_SHARED;
    all->have_flows &= v->flow != 0;
    all->flow += times * v->flow;
    for (; times > 0; times--)
        g_array_append_vals(all->points, v->points->data, v->points->len);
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
    calls all = {points, 0, true, true};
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
            add_calls(&all, v, MAX(times, 1));
    }
    const verdict *entry = &s->verdicts[NODE_ENTRY];
    bool is_paired = all.have_points && entry->fault <= FAULT_SHARED &&
                     entry->points->len == points->len && points->len > 0 &&
                     are_paired(s, points, entry->points) && are_paired(s, entry->points, points);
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
    g_autoptr(GArray) made = real_calls(k, callee, s);
    for (guint n = 0; n < made->len; n++)
        if (sightings_node_at(s, ITEMS(made, uint32_t)[n]) == wanted)
            return true;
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

/* Adds the calls of a name that the statements of one instance make. */
static void add_named_calls(calls *all, const survey *s, const char *name)
{
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++) {
        const outline_node *node = &s->source->nodes[n];
        uint32_t times = outline_calls(s->source, node->first, node->end, name);
        if (times > 0)
            add_calls(all, &s->verdicts[n], times);
        all->have_points &= times == 0 || s->verdicts[n].fault == FAULT_NONE;
    }
}

/* Whether one host has a call or a copy of a function for each run of a statement that names it. */
static bool makes_each_call(const counts *k, const source_function *callee,
                            const GPtrArray *surveys, const survey *s)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    calls all = {wanted, 0, true, true};
    for (guint n = 0; n < surveys->len; n++)
        if (((const survey *)surveys->pdata[n])->host == s->host)
            add_named_calls(&all, surveys->pdata[n], instances_name(k, callee->described));
    g_autoptr(GArray) made = real_calls(k, callee, s);
    uint64_t flow = flows_sum(s->flows, made);
    for (guint n = 0; n < callee->instances->len; n++) {
        const survey *copy = &((const instance *)callee->instances->pdata[n])->survey;
        flow += copy->host == s->host && copy->inlined ? copy->verdicts[NODE_ENTRY].flow : 0;
    }
    return (all.have_flows && all.flow == flow) ||
           (all.have_points && wanted->len == made->len && are_paired(s, wanted, made) &&
            are_paired(s, made, wanted));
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
    g_autoptr(GPtrArray) surveys = g_ptr_array_new();
    for (guint i = 0; callers && i < callers->len; i++) {
        source_function *caller = instances_of(k, f->file, callers->pdata[i]);
        if (outline_calls(caller->outline, caller->outline->open, caller->outline->close, name) ==
            0)
            continue;
        if (depth > DEEPEST || callers_judge(k, caller, depth + 1) != FAULT_NONE)
            return false;
        for (guint n = 0; n < caller->instances->len; n++)
            g_ptr_array_add(surveys, &((instance *)caller->instances->pdata[n])->survey);
    }
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (guint n = 0; n < surveys->len; n++) {
        const survey *s = surveys->pdata[n];
        if (g_hash_table_add(hosts, GUINT_TO_POINTER(s->host)) &&
            !makes_each_call(k, f, surveys, s))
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
        sound = is_called_soundly(k, f, i, 0);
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
