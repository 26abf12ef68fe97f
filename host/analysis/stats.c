/* SPDX-License-Identifier: Apache-2.0 */
/* Exact statistics of each watched object. */
#include "host/analysis/stats.h"

#include "host/analysis/tally.h"

#include <math.h>

#define BATCH_SAMPLES 256
#define TIMED (EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED) | EVENT_BIT(EVENT_SPAN))
#define UNTIMED                                                                                    \
    (EVENT_BIT(EVENT_SPAN_CUT) | EVENT_BIT(EVENT_HIT) | EVENT_BIT(EVENT_READ) |                    \
     EVENT_BIT(EVENT_WRITE) | EVENT_BIT(EVENT_DEEPER) | EVENT_BIT(EVENT_UNSURE))

typedef struct {
    const GPtrArray *objects;
    stats_row *rows;
    tally *elapsed;
    bool again; /* The rows are done, and only the tally needs more. */
} gatherer;

static inline bool is_below(const value_field *f, uint64_t a, uint64_t b)
{
    if (value_is_real(f))
        return value_as_double(f, a) < value_as_double(f, b);
    return f->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static void widen_values(stats_values *v, const object *o, const event *e)
{
    const value_field *f = o->fields;
    if (G_UNLIKELY(e->unknown))
        *v = (stats_values){.unknown = true};
    if (o->field_count != 1 || v->unknown ||
        (value_is_real(f) && isnan(value_as_double(f, e->value))))
        return;
    if (!v->any || is_below(f, e->value, v->lowest))
        v->lowest = e->value;
    if (!v->any || is_below(f, v->highest, e->value))
        v->highest = e->value;
    v->any = true;
}

/* Returns true if it has an elapsed time after all. */
static G_GNUC_NO_INLINE bool count_untimed(const gatherer *g, stats_row *row, const event *e)
{
    if (e->kind == EVENT_READ || e->kind == EVENT_WRITE) {
        (*(e->kind == EVENT_READ ? &row->reads : &row->writes))++;
        widen_values(&row->values, g->objects->pdata[e->object], e);
    } else if (e->kind == EVENT_HIT) {
        row->hits++;
    } else if (e->kind == EVENT_DEEPER) {
        row->deepest = (uint32_t)e->value;
    } else if (e->kind == EVENT_UNSURE) {
        row->unsure += !e->untimed && e->untold_kinds != EVENT_BIT(EVENT_SPAN);
    } else if (event_is_timed(e)) {
        row->exec_unknown = true;
        return true;
    } else {
        row->unfinished++;
    }
    return false;
}

/* Counts one event, and returns whether it has a duration. */
static inline bool count_event(const gatherer *g, const event *e)
{
    stats_row *row = &g->rows[e->object];
    if (G_UNLIKELY(e->kind != EVENT_EXIT && e->kind != EVENT_SPAN) && !count_untimed(g, row, e))
        return false;
    row->finished++;
    stats_widen(&row->elapsed, e->value);
    stats_widen(&row->exec, e->exec_cycles);
    row->total_cycles += e->outermost ? e->value : 0;
    row->self_cycles += e->self_cycles;
    return true;
}

static bool gather(void *context, const event *events, size_t count)
{
    const gatherer *g = context;
    for (const event *e = events, *end = events + count; e < end;) {
        tally_sample samples[BATCH_SAMPLES], *next = samples;
        for (const event *stop = e + MIN(end - e, BATCH_SAMPLES); e < stop; e++)
            if (g->again ? event_is_timed(e) : count_event(g, e))
                *next++ = (tally_sample){e->value, e->object};
        tally_add_all(g->elapsed, samples, (size_t)(next - samples));
    }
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

    gatherer g = {recording_setup(r)->objects, rows, elapsed, false};
    if (!recording_play(r, TIMED | UNTIMED, gather, &g, summary, error))
        return NULL;
    g.again = true;
    while (!tally_settle(elapsed))
        if (!recording_play(r, TIMED, gather, &g, summary, error))
            return NULL;

    for (size_t i = 0; i < count; i++) {
        bool unsure = (summary->unsure_objects & TIMELINE_OBJECT_BIT(i)) != 0;
        rows[i].accesses_unknown = rows[i].reads + rows[i].writes > 0 && unsure;
        rows[i].p50_cycles = tally_percentile(elapsed, i, 0);
        rows[i].p99_cycles = tally_percentile(elapsed, i, 1);
        if (unsure && ((const object *)g.objects->pdata[i])->kind == OBJECT_SPAN)
            rows[i] = (stats_row){.unfinished = rows[i].finished + rows[i].unfinished,
                                  .unsure = rows[i].unsure};
    }
    return g_steal_pointer(&rows);
}
