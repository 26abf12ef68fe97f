/* SPDX-License-Identifier: Apache-2.0 */
/* What the runs cover, and blocks in terms of source lines. */
#include "host/analysis/wcet/model.h"

#include "extract/source.h"

#define STEP_BYTES 2 /* No instruction is shorter. */

static bool is_dead_end(const model *m, const bool *excluded, uint32_t index)
{
    if (index == NONE || m->blocks[index].covered || m->blocks[index].edge_count == 0)
        return false;
    const block *b = &m->blocks[index];
    for (uint32_t e = b->first_edge; e < b->first_edge + b->edge_count; e++)
        if (!excluded[e])
            return false;
    return true;
}

static void spread_exclusions(const model *m, bool *excluded)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = m->edge_count; i-- > 0;) {
            const edge *e = &m->edges[i];
            if (!excluded[i] && !e->covered &&
                (is_dead_end(m, excluded, e->to) || is_dead_end(m, excluded, e->callee)))
                grew = excluded[i] = true;
        }
    }
}

static int by_line(const void *a, const void *b)
{
    const wcet_line *x = a;
    const wcet_line *y = b;
    int order = g_strcmp0(x->file, y->file);
    if (order != 0 || x->file == NULL)
        return order != 0 ? order : (x->address > y->address) - (x->address < y->address);
    return (x->number > y->number) - (x->number < y->number);
}

static void add_pieces(const model *m, const block *b, uint64_t count, double cycles, GArray *lines)
{
    uint32_t f = code_function_at(m->code, b->first);
    for (uint32_t at = b->first, end; at < b->end; at = end) {
        const source_line *line = source_line_at(m->img, at);
        end = line != NULL ? MIN(line->end, b->end) : MIN(at + STEP_BYTES, b->end);
        wcet_line piece = {line != NULL ? line->file : NULL,
                           line != NULL ? line->number : 0,
                           line != NULL ? at : b->first,
                           f != NONE ? m->code->functions[f].name : NULL,
                           count,
                           cycles * (end - at) / (b->end - b->first)};
        g_array_append_val(lines, piece);
    }
}

/* The sort is stable, so each line keeps its lowest address. */
static void merge_pieces(GArray *lines)
{
    g_array_sort(lines, by_line);
    guint kept = 0;
    for (guint i = 0; i < lines->len; i++) {
        const wcet_line *piece = MODEL_AT(lines, wcet_line, i);
        wcet_line *line = kept > 0 ? MODEL_AT(lines, wcet_line, kept - 1) : NULL;
        if (line != NULL && by_line(line, piece) == 0) {
            line->count = MAX(line->count, piece->count);
            line->cycles += piece->cycles;
        } else {
            *MODEL_AT(lines, wcet_line, kept++) = *piece;
        }
    }
    g_array_set_size(lines, kept);
}

void coverage_path(const model *m, const uint64_t *counts, const double *cycles, GArray *lines)
{
    for (uint32_t i = 0; i < m->block_count; i++)
        if (counts[i] > 0)
            add_pieces(m, &m->blocks[i], counts[i], cycles[i], lines);
    merge_pieces(lines);
}

static void find_unreached(const model *m, GArray *unreached)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(wcet_line));
    for (uint32_t i = 0; i < m->block_count; i++)
        add_pieces(m, &m->blocks[i], m->blocks[i].covered, 0, lines);
    merge_pieces(lines);
    for (guint i = 0; i < lines->len; i++)
        if (MODEL_AT(lines, wcet_line, i)->count == 0)
            g_array_append_vals(unreached, MODEL_AT(lines, wcet_line, i), 1);
}

static void find_longest_path(const model *m)
{
    g_autofree uint64_t *counts = g_new0(uint64_t, m->block_count);
    g_autofree double *cycles = g_new0(double, m->block_count);
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        double each_byte = (double)r->longest_cycles / (m->blocks[r->last].end - r->start);
        for (uint32_t b = r->first; b <= r->last && r->longest_count > 0; b++) {
            counts[b] += r->longest_count;
            cycles[b] += each_byte * (m->blocks[b].end - m->blocks[b].first);
        }
    }
    coverage_path(m, counts, cycles, m->result->observed_path);
}

void coverage_find(model *m, bool *excluded)
{
    wcet_coverage *c = &m->result->coverage;
    spread_exclusions(m, excluded);
    c->blocks = m->block_count;
    for (uint32_t i = 0; i < m->block_count; i++)
        c->blocks_covered += m->blocks[i].covered;
    for (uint32_t i = 0; i < m->edge_count; i++) {
        const edge *e = &m->edges[i];
        const block *from = &m->blocks[e->from];
        c->branches += from->edge_count > 1;
        c->branches_covered += from->edge_count > 1 && e->covered;
        uint32_t to = e->kind == EDGE_CALL && !graph_switches(from) ? e->callee : e->to;
        wcet_gap gap = {graph_decision(from) & ~1U, to != NONE ? m->blocks[to].first : NONE};
        if (from->covered && !e->covered && !excluded[i])
            g_array_append_val(c->gaps, gap);
        /* A call that was seen only in an unfinished one may yet return. */
        gap.to = e->to != NONE ? m->blocks[e->to].first : NONE;
        if (e->covered && e->to != NONE && !m->blocks[e->to].covered &&
            !is_dead_end(m, excluded, e->to))
            g_array_append_val(c->gaps, gap);
    }
    find_unreached(m, c->unreached);
    find_longest_path(m);
}
