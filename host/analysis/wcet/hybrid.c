/* SPDX-License-Identifier: Apache-2.0 */
/* The hybrid method's steps in order, and the wording of its figure. */
#include "host/analysis/wcet/hybrid.h"

#include "host/analysis/wcet/model.h"
#include "host/platform/platform.h"
#include "host/timeline/settle/refusals.h"

#include <inttypes.h>

#define PEELED_DEPTH 4
#define ITEMS_IN_NOTE 3

void model_refuse(model *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (m->refusal == NULL)
        m->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void model_violate(model *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (m->result->violation == NULL)
        m->result->violation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    model_refuse(m, "a declaration is false: %s", m->result->violation);
}

void model_doubt(model *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(m->doubts, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

char *model_place(const model *m, uint32_t address)
{
    g_autofree char *words = image_describe(m->img, address);
    return g_strdup_printf("%s at 0x%08x", words, address);
}

static void model_clear(model *m)
{
    for (guint i = 0; i < m->loops->len; i++)
        g_free(MODEL_AT(m->loops, loop, i)->note);
    for (guint i = 0; i < m->constraints->len; i++)
        g_array_unref(MODEL_AT(m->constraints, constraint, i)->terms);
    for (guint i = 0; i < m->groups->len; i++)
        g_free(MODEL_AT(m->groups, group, i)->passages);
    g_free(m->refusal);
    g_ptr_array_unref(m->doubts);
    g_clear_pointer(&m->runs, g_hash_table_unref);
    g_clear_pointer(&m->busiest, g_ptr_array_unref);
    g_hash_table_unref(m->targets);
    g_free(m->blocks);
    g_free(m->edges);
    g_array_unref(m->loops);
    g_ptr_array_unref(m->declarations);
    g_array_unref(m->constraints);
    g_hash_table_unref(m->recursions);
    g_free(m->call_bounds);
    g_free(m->times);
    g_array_unref(m->groups);
    g_clear_pointer(&m->instances, g_ptr_array_unref);
    g_clear_pointer(&m->nodes, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model, model_clear)

static void check_traces(model *m)
{
    const char *first_text = recording_origin_of(m->request->recordings[0])->platform_text;
    for (size_t i = 0; i < m->request->recording_count; i++) {
        const recording *r = m->request->recordings[i];
        const recording_origin *origin = recording_origin_of(r);
        if (!recording_setup(r)->filter->flow)
            model_refuse(m, "%s has no flow: observe with --flow",
                         trace_file_name(recording_file(r)));
        if (m->doubts->len > 0)
            continue;
        g_autoptr(platform) p = platform_from_text(origin->platform_text, "the trace", NULL);
        const char *setting = NULL;
        if (p == NULL || !platform_timing_is_fixed(p, &setting))
            model_doubt(m, "the timing of platform %s is not fixed%s%s%s", origin->platform_name,
                        setting != NULL ? " with " : "", setting != NULL ? setting : "",
                        setting != NULL ? " on" : "");
        else if (!g_str_equal(origin->platform_text, first_text))
            model_doubt(m, "the traces were taken with different settings");
    }
}

/* On a core that does not mark its jumps, some edges cannot be told from fetches. */
static void check_visible(model *m)
{
    g_autofree bool *ran = g_new0(bool, m->code->function_count);
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        uint32_t last = code_function_at(m->code, r->origin);
        uint32_t first = code_function_at(m->code, r->start);
        /* A run may go on through several functions. */
        for (uint32_t f = MIN(first, last); f <= MAX(first, last) && MAX(first, last) != NONE; f++)
            ran[f] = true;
    }
    for (uint32_t f = 0; f < m->code->function_count && m->refusal == NULL; f++) {
        g_autoptr(GError) why = NULL;
        if (ran[f] && !refusals_check_edges(recording_setup(m->request->recordings[0]), f, &why))
            model_refuse(m, "%s", why->message);
    }
}

static char *list_targets(const model *m, const block *b)
{
    GString *list = g_string_new(NULL);
    for (const edge *e = m->edges + b->first_edge; e < m->edges + b->first_edge + b->edge_count;
         e++)
        if (e->kind == EDGE_JUMP && e->to != NONE)
            g_string_append_printf(list, "%s0x%08x", list->len > 0 ? ", " : "",
                                   m->blocks[e->to].first);
    return g_string_free(list, FALSE);
}

static void check_indirect(model *m)
{
    for (const block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        const code_transfer *t = b->transfer;
        if (!b->covered || t == NULL || b->targets_declared ||
            (t->kind != TRANSFER_INDIRECT && t->kind != TRANSFER_CALL))
            continue;
        g_autofree char *place = model_place(m, t->address);
        g_autofree char *seen = list_targets(m, b);
        if (t->kind == TRANSFER_INDIRECT && !m->request->covered_only)
            model_refuse(m,
                         "the jump in %s is unresolved: if it can go only where it went, annotate "
                         "'targets 0x%08x -> %s'; --covered-only gives an estimate",
                         place, t->address, seen);
        else
            model_doubt(m, "the %s in %s has only observed targets",
                        t->kind == TRANSFER_CALL ? "call" : "jump", place);
    }
}

static void check_gaps(model *m)
{
    const GArray *gaps = m->result->coverage.gaps;
    if (gaps->len > 0 && m->request->covered_only) {
        g_ptr_array_insert(m->doubts, 0,
                           g_strdup_printf("it leaves out %u %s that no run took", gaps->len,
                                           gaps->len == 1 ? "edge" : "edges"));
        return;
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(gaps->len, ITEMS_IN_NOTE); i++) {
        const wcet_gap *gap = MODEL_AT(gaps, wcet_gap, i);
        g_autofree char *from = image_describe(m->img, gap->from);
        g_autofree char *to =
            gap->to != NONE ? image_describe(m->img, gap->to) : g_strdup("return");
        g_string_append_printf(list, "%s%s -> %s", i > 0 ? ", " : "", from, to);
    }
    if (gaps->len > 0)
        model_refuse(
            m, "no bound until %u %s covered or excluded: %s%s; --covered-only gives an estimate",
            gaps->len, gaps->len == 1 ? "edge is" : "edges are", list->str,
            gaps->len > ITEMS_IN_NOTE ? ", and the rest of --show uncovered" : "");
}

static void word_figure(model *m, uint64_t cycles)
{
    wcet *w = m->result;
    if (m->disturbed)
        model_doubt(m,
                    "traps or task switches disturbed calls; it includes the most that they "
                    "added to one, %" PRIu64 " cycles",
                    m->disturbance_cycles);
    w->is_bound = m->doubts->len == 0;
    GString *note = g_string_new(w->is_bound ? "bound: " : "estimate: ");
    if (w->is_bound)
        g_string_append_printf(
            note, "%s, and the timing is fixed; it assumes no trap, DMA or newly misaligned access",
            w->loops->len > 0 ? "every loop bound is declared" : "there are no loops");
    for (guint i = 0; i < MIN(m->doubts->len, ITEMS_IN_NOTE); i++)
        g_string_append_printf(note, "%s%s", i > 0 ? "; " : "", (char *)m->doubts->pdata[i]);
    if (m->doubts->len > ITEMS_IN_NOTE)
        g_string_append_printf(note, "; and %u more such reasons", m->doubts->len - ITEMS_IN_NOTE);
    w->figures[WCET_HYBRID] = (wcet_figure){true, cycles, g_string_free(note, FALSE)};
}

static bool cover(model *m, GError **error)
{
    if (!places_bind_targets(m, error) || !survey_take(m, error))
        return false;
    check_visible(m);
    if (m->refusal == NULL)
        graph_build(m);
    if (m->refusal != NULL)
        return true;
    g_autofree bool *excluded = g_new0(bool, m->edge_count);
    if (!places_bind_exclusions(m, excluded, error))
        return false;
    coverage_find(m, excluded);
    return true;
}

/* Loops are counted even if coverage falls short, since a run may break a declaration anyway. */
static bool count(model *m, GError **error)
{
    loops_find(m);
    if (m->refusal != NULL)
        return true;
    if (!bounds_declare(m, error) || !places_bind_limits(m, error))
        return false;
    bool fixed = m->doubts->len == 0;
    costs_fit(m);
    /* Where every run always takes the same time, a first iteration is like any other. */
    m->peeled = fixed && m->doubts->len == 0 ? 0 : PEELED_DEPTH;
    if (!contexts_walk(m, error))
        return false;
    if (m->refusal == NULL)
        bounds_settle(m);
    check_indirect(m);
    check_gaps(m);
    return true;
}

static void solve(model *m)
{
    uint64_t cycles = 0;
    if (!program_solve(m, &cycles))
        return;
    cycles += m->disturbance_cycles;
    if (cycles >= m->result->longest_cycles) {
        word_figure(m, cycles);
        return;
    }
    g_array_set_size(m->result->worst_path, 0);
    model_refuse(m, "the longest path that was found is shorter than a call that was seen");
}

bool hybrid_analyse(const wcet_request *request, uint32_t entry, wcet *w, GError **error)
{
    g_auto(model) m = {
        .request = request,
        .result = w,
        .img = w->img,
        .code = recording_setup(request->recordings[0])->code,
        .entry = entry,
        .doubts = g_ptr_array_new_with_free_func(g_free),
        .targets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .loops = g_array_new(FALSE, FALSE, sizeof(loop)),
        .declarations = g_ptr_array_new_with_free_func(g_free),
        .constraints = g_array_new(FALSE, FALSE, sizeof(constraint)),
        .recursions = g_hash_table_new(NULL, NULL),
        .groups = g_array_new(FALSE, FALSE, sizeof(group)),
    };
    check_traces(&m);
    if ((m.refusal == NULL && !cover(&m, error)) || (m.refusal == NULL && !count(&m, error)))
        return false;
    if (m.refusal == NULL)
        solve(&m);
    if (m.refusal != NULL)
        w->figures[WCET_HYBRID].note = g_strdup(m.refusal);
    return true;
}
