/* SPDX-License-Identifier: Apache-2.0 */
/* Exact statistics of each watched function's calls. */
#include "host/analysis/stats.h"

#include "host/analysis/tally.h"

typedef struct {
    stats_row *rows;
    tally *elapsed;
} gatherer;

static inline void widen(stats_spread *s, uint64_t cycles)
{
    s->min_cycles = MIN(s->min_cycles, cycles);
    s->max_cycles = MAX(s->max_cycles, cycles);
    s->sum_cycles += cycles;
}

static bool gather(void *context, const event *events, size_t count)
{
    gatherer *g = context;
    for (const event *e = events; e < events + count; e++) {
        stats_row *row = &g->rows[e->object];
        if (G_UNLIKELY(e->kind == EVENT_UNFINISHED)) {
            row->unfinished++;
            continue;
        }
        row->finished++;
        widen(&row->elapsed, e->value);
        widen(&row->exec, e->exec_cycles);
        row->total_cycles += e->outermost ? e->value : 0;
        row->self_cycles += e->self_cycles;
        tally_add(g->elapsed, e->object, e->value);
    }
    return true;
}

static bool gather_again(void *context, const event *events, size_t count)
{
    for (const event *e = events; e < events + count; e++)
        tally_add(context, e->object, e->value);
    return true;
}

stats_row *stats_of(const recording *r, timeline_summary *summary, GError **error)
{
    static const unsigned percents[] = {50, 99};
    size_t count = recording_setup(r)->objects->len;
    g_autofree stats_row *rows = g_new0(stats_row, count + 1);
    for (size_t i = 0; i < count; i++)
        rows[i].elapsed.min_cycles = rows[i].exec.min_cycles = UINT64_MAX;
    g_autoptr(tally) elapsed =
        tally_new(count, percents, G_N_ELEMENTS(percents), TALLY_DEFAULT_BUDGET_BYTES);

    gatherer g = {rows, elapsed};
    if (!recording_play(r, EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED), gather, &g, summary,
                        error))
        return NULL;
    while (!tally_settle(elapsed))
        if (!recording_play(r, EVENT_BIT(EVENT_EXIT), gather_again, elapsed, summary, error))
            return NULL;

    for (size_t i = 0; i < count; i++) {
        rows[i].p50_cycles = tally_percentile(elapsed, i, 0);
        rows[i].p99_cycles = tally_percentile(elapsed, i, 1);
    }
    return g_steal_pointer(&rows);
}
