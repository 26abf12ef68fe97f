/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the calls of one boot's benchmark loop into samples and statistics. */
#include "host/suite/measure.h"

#include "host/analysis/tally.h"
#include "host/report/table.h"

typedef struct {
    const GPtrArray *objects;
    measurement *steps;
    size_t count;
    tally *percentiles;
    table *samples; /* NULL on a later pass, which only feeds the tally. */
    size_t step;
    uint64_t iteration;
    bool in_iteration, broken;
} gatherer;

static void add_sample(measure_series *s, uint64_t cycles)
{
    s->min_cycles = s->samples++ ? MIN(s->min_cycles, cycles) : cycles;
    s->max_cycles = MAX(s->max_cycles, cycles);
    s->sum_cycles += cycles;
}

static void take_call(gatherer *g, const event *e)
{
    measurement *m = &g->steps[g->step];
    uint64_t half = m->warmup + m->loops;
    bool baseline = g->iteration < half, period = e->object == MEASURE_ITERATION;
    uint64_t number = baseline ? g->iteration : g->iteration - half;
    bool warm = number >= m->warmup;
    if (baseline && !period)
        return;
    if (warm && !period)
        tally_add(g->percentiles, g->step * g->objects->len + e->object, e->value);
    if (!g->samples)
        return;

    measure_series *s = &m->series[e->object];
    if (!s->has_cold)
        s->cold_cycles = e->value;
    s->has_cold = true;
    if (warm && period)
        *(baseline ? &m->baseline_sum_cycles : &m->period_sum_cycles) += e->value;
    else if (warm)
        add_sample(s, e->value);

    const object *watched = g->objects->pdata[e->object];
    table_unsigned(g->samples, m->configuration);
    table_unsigned(g->samples, number);
    table_text(g->samples, warm ? "measured" : "warmup");
    table_text(g->samples, baseline ? "(baseline)" : period ? "(period)" : watched->name);
    table_unsigned(g->samples, e->value);
    table_end_row(g->samples);
}

static void take(gatherer *g, const event *e)
{
    measurement *m = &g->steps[g->step];
    if (e->kind == EVENT_ENTER) {
        g->in_iteration |= e->object == MEASURE_ITERATION;
    } else if (e->kind != EVENT_EXIT) {
        g->broken = e->kind == EVENT_LOST || e->object <= MEASURE_CODE;
    } else if (e->object == MEASURE_CONFIGURATION) {
        g->broken = g->iteration != 2 * (m->warmup + m->loops);
        g->step += !g->broken;
        g->iteration = 0;
    } else if (g->in_iteration) {
        take_call(g, e);
        g->in_iteration = e->object != MEASURE_ITERATION;
        g->iteration += !g->in_iteration;
    }
}

static bool gather(void *context, const event *events, size_t count)
{
    gatherer *g = context;
    for (size_t i = 0; i < count && !g->broken && g->step < g->count; i++)
        take(g, &events[i]);
    return true;
}

bool measure_boot(const recording *r, measurement *steps, size_t count, FILE *samples,
                  size_t *finished, timeline_summary *summary, GError **error)
{
    static const unsigned percents[] = {99};
    static const table_column columns[] = {{.name = "configuration"},
                                           {.name = "iteration"},
                                           {.name = "stage"},
                                           {.name = "name"},
                                           {.name = "cycles"}};
    const uint32_t wanted = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) |
                            EVENT_BIT(EVENT_UNFINISHED) | EVENT_BIT(EVENT_LOST);
    const GPtrArray *objects = recording_setup(r)->objects;
    g_autoptr(tally) percentiles =
        tally_new(count * objects->len, percents, 1, TALLY_DEFAULT_BUDGET_BYTES);
    g_autoptr(table) t = table_new_stream(samples, TABLE_CSV, columns, G_N_ELEMENTS(columns));

    bool first = true;
    do {
        gatherer g = {.objects = objects,
                      .steps = steps,
                      .count = count,
                      .percentiles = percentiles,
                      .samples = first ? t : NULL};
        if (!recording_play(r, wanted, gather, &g, summary, error))
            return false;
        *finished = g.step;
        first = false;
    } while (!tally_settle(percentiles));

    for (size_t step = 0; step < *finished; step++)
        for (size_t i = MEASURE_CODE; i < objects->len; i++)
            if (steps[step].series[i].samples)
                steps[step].series[i].p99_cycles =
                    tally_percentile(percentiles, step * objects->len + i, 0);
    return table_finish(t, error);
}
