/* SPDX-License-Identifier: Apache-2.0 */
/* From the times of runs to the time of any path over covered edges.
 *
 * Where the time of a path is the sum of the times of its edges, a run's time is end(O) - start(T)
 * for two numbers that belong to its last block O and its first block T. Runs that share a start or
 * an end form a group, in which every such difference is known exactly, also of pairs that no run
 * joined. Between two groups it is only known that control passes a block after each start before
 * it, and before each end after it. A path that changes groups is charged the most that this
 * leaves possible. */
#include "host/analysis/wcet/model.h"

#include <inttypes.h>

/* A forest over the starts (even) and ends (odd) of blocks. */
typedef struct {
    uint32_t parent, size;
    int64_t offset; /* From the parent's time. */
    uint32_t group;
    bool seen;
} mark;

static uint32_t root_of(const mark *marks, uint32_t index, int64_t *time)
{
    for (*time = 0; marks[index].parent != index; index = marks[index].parent)
        *time += marks[index].offset;
    return index;
}

static void join(mark *marks, const timed_run *r)
{
    int64_t start = 0;
    int64_t end = 0;
    marks[2 * r->first].seen = marks[2 * r->last + 1].seen = true;
    uint32_t a = root_of(marks, 2 * r->first, &start);
    uint32_t b = root_of(marks, 2 * r->last + 1, &end);
    if (a == b)
        return;
    int64_t b_after_a = start + (int64_t)r->min_cycles - end;
    bool under_a = marks[a].size >= marks[b].size;
    marks[under_a ? b : a].offset = under_a ? b_after_a : -b_after_a;
    marks[under_a ? b : a].parent = under_a ? a : b;
    marks[under_a ? a : b].size = marks[a].size + marks[b].size;
}

static void form_groups(model *m, mark *marks)
{
    for (uint32_t i = 0; i < 2 * m->block_count; i++) {
        block_time *t = &m->times[i / 2];
        if (!marks[i].seen)
            continue;
        mark *root = &marks[root_of(marks, i, i % 2 == 0 ? &t->start : &t->end)];
        if (root->group == NONE) {
            group g = {.first = i / 2};
            root->group = m->groups->len;
            g_array_append_val(m->groups, g);
        }
        MODEL_AT(m->groups, group, root->group)->last = i / 2;
        *(i % 2 == 0 ? &t->start_group : &t->end_group) = root->group;
    }
}

/* `likely` only shares time out among blocks: it cancels in the time of any path. */
static void find_passages(model *m, uint32_t index)
{
    group *g = MODEL_AT(m->groups, group, index);
    uint32_t count = g->last - g->first + 1;
    passage *p = g->passages = g_new(passage, count);
    g_autofree uint32_t *end_addresses = g_new(uint32_t, count);
    int64_t latest = INT64_MAX;
    uint32_t address = 0;
    for (uint32_t i = count; i-- > 0;) {
        const block_time *t = &m->times[g->first + i];
        if (t->end_group == index && t->end <= latest) {
            latest = t->end;
            address = m->blocks[g->first + i].end;
        }
        p[i].latest = latest;
        end_addresses[i] = address;
    }
    int64_t earliest = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        block_time *t = &m->times[g->first + i];
        uint32_t first = m->blocks[g->first + i].first;
        if (t->start_group == index && t->start >= earliest) {
            earliest = t->start;
            address = first;
        }
        p[i].earliest = earliest;
        p[i].latest = MAX(p[i].latest, earliest);
        double part = (double)(first - address) / (end_addresses[i] - address);
        p[i].likely = earliest + (int64_t)(part * (double)(p[i].latest - earliest));
        p[i].likely = MAX(p[i].likely, i > 0 ? p[i - 1].likely : earliest);
        if (i + 1 < count &&
            (t->crossing == NONE || MODEL_AT(m->groups, group, t->crossing)->last < g->last))
            t->crossing = index;
    }
}

int64_t costs_of_run(const model *m, uint32_t first, uint32_t last)
{
    return m->times[last].end - m->times[first].start;
}

/* Every run beyond those that made the groups is a test of the premise. */
static void check_sums(model *m)
{
    for (guint i = 0; i < m->busiest->len; i++) {
        const timed_run *r = m->busiest->pdata[i];
        int64_t expected = costs_of_run(m, r->first, r->last);
        if (!r->clean || (r->min_cycles == r->max_cycles && (int64_t)r->min_cycles == expected))
            continue;
        g_autofree char *place = model_place(m, r->start);
        model_doubt(m,
                    "the code from %s took from %" PRId64 " to %" PRId64 " cycles, so its time "
                    "depends on more than the path",
                    place, MIN((int64_t)r->min_cycles, expected),
                    MAX((int64_t)r->max_cycles, expected));
        return;
    }
}

void costs_fit(model *m)
{
    g_autofree mark *marks = g_new(mark, 2 * (size_t)m->block_count);
    m->times = g_new(block_time, m->block_count);
    for (uint32_t i = 0; i < 2 * m->block_count; i++) {
        marks[i] = (mark){.parent = i, .size = 1, .group = NONE};
        m->times[i / 2] = (block_time){.start_group = NONE, .end_group = NONE, .crossing = NONE};
    }
    for (int clean = 1; clean >= 0; clean--)
        for (guint i = 0; i < m->busiest->len; i++)
            if (((const timed_run *)m->busiest->pdata[i])->clean == clean)
                join(marks, m->busiest->pdata[i]);
    form_groups(m, marks);
    for (guint i = 0; i < m->groups->len; i++)
        find_passages(m, i);
    check_sums(m);
}
