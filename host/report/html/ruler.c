/* SPDX-License-Identifier: Apache-2.0 */
/* A stretch of a run as the x axis of plots. */
#include "host/report/html/ruler.h"

ruler ruler_of(uint64_t reset_cycle, uint64_t from_cycle, uint64_t to_cycle, uint32_t clock_hz)
{
    to_cycle = MAX(to_cycle, from_cycle + 1);
    double cycles = (double)(to_cycle - from_cycle), hz = MAX(clock_hz, 1), seconds = cycles / hz;
    double per_second = seconds >= 2 ? 1 : seconds >= 2e-3 ? 1e3 : 1e6;
    return (ruler){.from_cycle = from_cycle,
                   .to_cycle = to_cycle,
                   .reset_cycle = reset_cycle,
                   .columns_per_cycle = RULER_COLUMNS / cycles,
                   .units_per_cycle = per_second / hz,
                   .label = seconds >= 2      ? "time since reset (s)"
                            : seconds >= 2e-3 ? "time since reset (ms)"
                                              : "time since reset (us)"};
}

static size_t column_of(const ruler *r, uint64_t cycle)
{
    double cycles = (double)(CLAMP(cycle, r->from_cycle, r->to_cycle) - r->from_cycle);
    return MIN((size_t)(cycles * r->columns_per_cycle), RULER_COLUMNS - 1);
}

void ruler_paint(const ruler *r, ruler_row *row, uint64_t from_cycle, uint64_t to_cycle)
{
    if (to_cycle < r->from_cycle || from_cycle > r->to_cycle)
        return;
    for (size_t at = column_of(r, from_cycle), last = column_of(r, to_cycle); at <= last; at++)
        row->set[at] = true;
}

static double x_of(const ruler *r, size_t column)
{
    return ((double)(r->from_cycle - r->reset_cycle) + (double)column / r->columns_per_cycle) *
           r->units_per_cycle;
}

/* Finds the next run of set columns from `*end` on. */
static bool next_run(const ruler_row *row, size_t *start, size_t *end)
{
    for (*start = *end; *start < RULER_COLUMNS && !row->set[*start];)
        ++*start;
    for (*end = *start; *end < RULER_COLUMNS && row->set[*end];)
        ++*end;
    return *end > *start;
}

void ruler_draw_row(const ruler *r, const ruler_row *row, plot *p, double y)
{
    for (size_t start = 0, end = 0; next_run(row, &start, &end);)
        plot_segment(p, x_of(r, start), y, x_of(r, end), y);
}

void ruler_draw(const ruler *r, plot *p)
{
    plot_label(p, PLOT_X, r->label, PLOT_TIGHT);
    plot_cover(p, PLOT_X, x_of(r, 0));
    plot_cover(p, PLOT_X, x_of(r, RULER_COLUMNS));
    for (size_t start = 0, end = 0; next_run(&r->lost, &start, &end);)
        plot_set(p,
                 "set object rect from %.15g, graph 0 to %.15g, graph 1 behind fc rgb '#f6c9c5' fs "
                 "solid noborder",
                 x_of(r, start), x_of(r, end));
}
