/* SPDX-License-Identifier: Apache-2.0 */
/* Compares the calls that a source function names with those that its code makes. */
#include "extract/counts_private.h"

GArray *callsites_real(const counts *k, const source_function *callee, const survey *s)
{
    GArray *made = g_array_new(false, false, sizeof(uint32_t));
    const code_function *host = &k->c->functions[s->host];
    for (const code_range *r = host->ranges; r < host->ranges + host->range_count; r++) {
        for (const code_transfer *t = sightings_transfer(s, r->first); t && t->last < r->end;
             t = sightings_transfer(s, t->last + 1)) {
            uint32_t target = code_function_at(k->c, t->target);
            bool enters = target != CODE_NONE && t->target == k->c->functions[target].entry;
            const instance *i = enters && callee ? instances_in(callee, target, NULL) : NULL;
            if (callee ? i && !i->survey.inlined
                       : t->target == CODE_NONE && t->table_count == 0 &&
                             (t->kind == TRANSFER_CALL || t->kind == TRANSFER_INDIRECT))
                g_array_append_val(made, t->address);
        }
    }
    return made;
}

bool callsites_are_paired(const survey *s, const GArray *points, const GArray *others)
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

void callsites_add(callsites *all, const verdict *v, uint32_t times)
{
    all->have_points &= v->fault <= FAULT_SHARED && v->points->len > 0;
    all->have_flows &= v->flow != 0;
    all->flow += times * v->flow;
    for (; times > 0; times--)
        g_array_append_vals(all->points, v->points->data, v->points->len);
}

static void add_node(callsites *all, const verdict *v, uint32_t times)
{
    if (times == 0)
        return;
    callsites_add(all, v, times);
    all->have_points &= v->fault == FAULT_NONE;
}

static void add_named(callsites *all, const survey *s, const char *name)
{
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++) {
        const outline_node *node = &s->source->nodes[n];
        add_node(all, &s->verdicts[n], outline_calls(s->source, node->first, node->end, name));
    }
}

/* `flow` is that of the real calls, `made`, and of any inlined copies. */
static bool are_in_step(const survey *s, const callsites *all, const GArray *made, uint64_t flow)
{
    return (all->have_flows && all->flow == flow) ||
           (all->have_points && all->points->len == made->len &&
            callsites_are_paired(s, all->points, made) &&
            callsites_are_paired(s, made, all->points));
}

bool callsites_keep_pace(const counts *k, const survey *s, const uint32_t *named)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    callsites all = {wanted, 0, true, true};
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++)
        add_node(&all, &s->verdicts[n], named[n]);
    g_autoptr(GArray) made = callsites_real(k, NULL, s);
    for (guint n = made->len; n-- > 0;) {
        uint32_t node = sightings_node_at(s, ITEMS(made, uint32_t)[n]);
        if (node == NODE_NONE || named[node] == 0)
            g_array_remove_index_fast(made, n);
    }
    return are_in_step(s, &all, made, flows_sum(s->flows, made));
}

/* A call through a pointer, which the compiler has seen through, makes up for none that is lost. */
static bool is_named_at(const GPtrArray *surveys, const char *name, const char *file, uint32_t line,
                        uint32_t column)
{
    for (guint n = 0; n < surveys->len; n++) {
        const survey *s = surveys->pdata[n];
        const outline *o = s->source;
        uint32_t at =
            g_hash_table_contains(s->paths, file) ? outline_node_at(o, line, column) : NODE_NONE;
        if (at != NODE_NONE)
            return outline_calls(o, o->nodes[at].first, o->nodes[at].end, name) > 0;
    }
    return false;
}

static bool are_all_named(const counts *k, const source_function *callee, const char *name,
                          const GPtrArray *surveys, uint32_t host)
{
    for (guint n = 0; n < callee->instances->len; n++) {
        const instance *i = callee->instances->pdata[n];
        for (guint c = 0; c < i->copies->len && i->survey.host == host; c++) {
            const dwarf_entry *e = ((const debug_function *)i->copies->pdata[c])->entry;
            if (!is_named_at(surveys, name, debug_text(k->img->debug->entries, e->file), e->line,
                             e->column))
                return false;
        }
    }
    return true;
}

bool callsites_balance(const counts *k, const source_function *callee, const char *name,
                       const GPtrArray *surveys, const survey *s)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    callsites all = {wanted, 0, true, true};
    for (guint n = 0; n < surveys->len; n++)
        if (((const survey *)surveys->pdata[n])->host == s->host)
            add_named(&all, surveys->pdata[n], name);
    g_autoptr(GArray) made = callsites_real(k, callee, s);
    for (guint n = 0; n < made->len; n++) {
        const source_line *row = source_line_at(k->img, ITEMS(made, uint32_t)[n]);
        if (row && !is_named_at(surveys, name, row->file, row->number, row->column))
            return false;
    }
    if (!are_all_named(k, callee, name, surveys, s->host))
        return false;
    uint64_t flow = flows_sum(s->flows, made);
    for (guint n = 0; n < callee->instances->len; n++) {
        const survey *copy = &((const instance *)callee->instances->pdata[n])->survey;
        flow += copy->host == s->host && copy->inlined ? copy->verdicts[NODE_ENTRY].flow : 0;
    }
    return are_in_step(s, &all, made, flow);
}

static bool is_copy_of(const source_function *callee, uint32_t host, const dwarf_entry *e)
{
    const instance *i = instances_in(callee, host, e);
    for (guint n = 0; i && n < i->copies->len; n++)
        if (((const debug_function *)i->copies->pdata[n])->entry == e)
            return true;
    return false;
}

static void take(counts *k, const source_function *caller, const char *file, uint32_t line,
                 uint32_t column, uint32_t *wanted)
{
    uint32_t node = outline_node_at(caller->outline, line, column);
    if (node != NODE_NONE && wanted[node] > 0 && sources_file(k->files, file) == caller->file)
        wanted[node]--;
}

/* Takes from `wanted` the calls and the inlined copies that lie in one copy of the caller. */
static void take_found(counts *k, const source_function *callee, const source_function *caller,
                       const survey *s, const dwarf_entry *scope, uint32_t *wanted)
{
    const debug_tables *t = k->img->debug->entries;
    g_autoptr(GArray) made = callsites_real(k, callee, s);
    for (guint n = 0; n < made->len; n++) {
        const source_line *row = source_line_at(k->img, ITEMS(made, uint32_t)[n]);
        if (row && (!s->inlined || debug_holds(t, scope, ITEMS(made, uint32_t)[n])))
            take(k, caller, row->file, row->number, row->column, wanted);
    }
    for (const dwarf_entry *e = scope + 1; e < t->entries + scope->end; e++)
        if (e->tag == DW_TAG_inlined_subroutine && callee && is_copy_of(callee, s->host, e))
            take(k, caller, debug_text(t, e->file), e->line, e->column, wanted);
}

static bool is_left(const uint32_t *wanted, uint32_t count)
{
    for (uint32_t n = 0; n < count; n++)
        if (wanted[n] > 0)
            return true;
    return false;
}

static const dwarf_entry *scope_of(const counts *k, const instance *i, guint n)
{
    const debug_function *f = i->survey.inlined ? (n < i->copies->len ? i->copies->pdata[n] : NULL)
                              : n == 0
                                  ? debug_function_at(k->img, k->c->functions[i->survey.host].entry)
                                  : NULL;
    return f ? f->entry : NULL;
}

bool callsites_remain(counts *k, const source_function *callee, const source_function *caller,
                      const instance *i, const uint32_t *named)
{
    uint32_t count = caller->outline->count;
    const dwarf_entry *scope = NULL;
    for (guint n = 0; (scope = scope_of(k, i, n)); n++) {
        g_autofree uint32_t *wanted = g_memdup2(named, count * sizeof *named);
        take_found(k, callee, caller, &i->survey, scope, wanted);
        for (guint p = 0; p < caller->instances->len && caller->is_split; p++) {
            const instance *part = caller->instances->pdata[p];
            if (part != i && strstr(k->c->functions[part->survey.host].name, ".part.") &&
                scope_of(k, part, 0))
                take_found(k, callee, caller, &part->survey, scope_of(k, part, 0), wanted);
        }
        if (is_left(wanted, count))
            return false;
    }
    return scope_of(k, i, 0) != NULL;
}
