/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the calls of one boot's benchmark loop into samples and statistics. */
#include "host/suite/measure.h"

#include "host/analysis/tally.h"
#include "host/results/samples.h"

#define COUNTED (EVENT_BIT(EVENT_HIT) | EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))

typedef struct {
    const GPtrArray *objects;
    measurement *steps;
    size_t count;
    tally *percentiles;
    FILE *samples; /* NULL on a later pass, which only feeds the tally. */
    size_t step;
    uint64_t iteration, timeout_cycles, step_start_cycle;
    bool in_iteration, broken, overdue;
} gatherer;

static void add_sample(measure_series *s, uint64_t cycles)
{
    s->timed = true;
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
    const char *name = baseline ? SAMPLES_BASELINE : period ? SAMPLES_PERIOD : watched->name;
    samples_write(g->samples, &(sample){m->configuration, number, warm, name, e->value},
                  &m->samples_crc32);
}

static void take(gatherer *g, const event *e)
{
    measurement *m = &g->steps[g->step];
    if (e->kind == EVENT_ENTER) {
        g->in_iteration |= e->object == MEASURE_ITERATION;
    } else if (e->kind == EVENT_LOST) {
        g->broken = true;
    } else if (e->kind == EVENT_UNFINISHED && !event_is_timed(e)) {
        m->has_unfinished = true;
        g->broken = e->object <= MEASURE_CODE;
    } else if (EVENT_BIT(e->kind) & COUNTED) {
        if (g->samples && g->in_iteration && g->iteration >= 2 * m->warmup + m->loops)
            m->series[e->object].samples++;
    } else if (e->object == MEASURE_CONFIGURATION) {
        g->overdue = e->cycle - g->step_start_cycle > g->timeout_cycles;
        g->broken = g->overdue || g->iteration != 2 * (m->warmup + m->loops);
        g->step += !g->broken;
        g->step_start_cycle = g->broken ? g->step_start_cycle : e->cycle;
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

/* A finished step ended before any gap, and its figures hold no exec time. A call that could not be
 * followed is put down to the step that was cut short, if this one shows no sign of it. */
bool measure_check(const measurement *m, GError **error)
{
    timeline_summary own = m->outcome->summary;
    own.gaps = own.lost_records = own.skipped_records = own.damaged_gaps = 0;
    own.ending_missing = false;
    if (own.refused_calls == own.execless_calls || (m->outcome->cut_short && !m->has_unfinished))
        own.refused_calls = 0;
    return timeline_check_complete(&own, error);
}

bool measure_boot(const recording *r, measurement *steps, size_t count, uint64_t timeout_cycles,
                  FILE *samples, measure_outcome *outcome, GError **error)
{
    static const unsigned percents[] = {99};
    const uint32_t wanted = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) |
                            EVENT_BIT(EVENT_UNFINISHED) | EVENT_BIT(EVENT_LOST) |
                            EVENT_BIT(EVENT_SPAN) | COUNTED;
    const GPtrArray *objects = recording_setup(r)->objects;
    g_autoptr(tally) percentiles =
        tally_new(count * objects->len, percents, 1, TALLY_DEFAULT_BUDGET_BYTES);
    fputs(SAMPLES_HEADER, samples);

    bool first = true;
    do {
        gatherer g = {.objects = objects,
                      .steps = steps,
                      .count = count,
                      .percentiles = percentiles,
                      .timeout_cycles = timeout_cycles,
                      .samples = first ? samples : NULL};
        if (!recording_play_in_hindsight(r, wanted, gather, &g, &outcome->summary, error))
            return false;
        outcome->finished = g.step;
        outcome->end_cycle = g.step_start_cycle;
        outcome->overdue = g.overdue;
        outcome->cut_short = g.step < count;
        first = false;
    } while (!tally_settle(percentiles));

    for (size_t step = 0; step < outcome->finished; step++) {
        steps[step].outcome = outcome;
        for (size_t i = MEASURE_CODE; i < objects->len; i++)
            if (steps[step].series[i].timed)
                steps[step].series[i].p99_cycles =
                    tally_percentile(percentiles, step * objects->len + i, 0);
    }
    return true;
}
