/* SPDX-License-Identifier: Apache-2.0 */
/* Any number of points, thinned to a few for each column of a plot. */
#include "host/report/html/strip.h"

#include <math.h>

strip *strip_new(double first_x, double end_x)
{
    strip *s = g_new0(strip, 1);
    s->first_x = first_x;
    s->end_x = fmax(end_x, first_x + 1);
    s->columns_per_x = STRIP_COLUMNS / (s->end_x - first_x);
    return s;
}

strip_point strip_peak(const strip *s)
{
    strip_point peak = {0, -INFINITY};
    for (const strip_column *c = s->columns; c < s->columns + STRIP_COLUMNS; c++)
        if (c->count > 0 && c->high.y > peak.y)
            peak = c->high;
    return peak;
}

/* A short line takes a third of the bytes of gnuplot's own dot. */
static void add_dot(const strip *s, plot *p, double unit, strip_point at)
{
    double length = (s->end_x - s->first_x) / 2000 * (at.x > (s->first_x + s->end_x) / 2 ? -1 : 1);
    plot_segment(p, at.x * unit, at.y, (at.x + length) * unit, at.y);
}

void strip_draw_dots(const strip *s, plot *p, double unit, const char *legend, const char *colour)
{
    const strip_column *end = s->columns + STRIP_COLUMNS;
    plot_layer(p, NULL, NULL, "with lines lw 2 lc rgb '#c0%s'", colour + 1);
    for (const strip_column *c = s->columns; c < end; c++)
        if (c->count > 2 && c->low.y < c->high.y)
            plot_segment(p, c->high.x * unit, c->low.y, c->high.x * unit, c->high.y);
    plot_layer(p, legend, legend, "with lines lw %d lc rgb '%s'", s->end_x < 60 ? 6 : 4, colour);
    for (const strip_column *c = s->columns; c < end; c++) {
        if (c->count > 0)
            add_dot(s, p, unit, c->high);
        if (c->count > 1 && c->low.y < c->high.y)
            add_dot(s, p, unit, c->low);
    }
}

void strip_draw_steps(const strip *s, plot *p, double unit, const char *legend, const char *colour)
{
    plot_layer(p, legend, legend, "with steps lw 1.5 lc rgb '%s'", colour);
    const strip_point *last = NULL;
    for (const strip_column *c = s->columns; c < s->columns + STRIP_COLUMNS; c++) {
        bool rising = c->low.x <= c->high.x;
        const strip_point *points[] = {rising ? &c->low : &c->high, rising ? &c->high : &c->low,
                                       &c->last};
        for (size_t i = 0; c->count > 0 && i < G_N_ELEMENTS(points); i++) {
            if (!last || last->y != points[i]->y)
                PLOT_ROW(p, points[i]->x * unit, points[i]->y);
            last = points[i];
        }
    }
    if (last)
        PLOT_ROW(p, s->end_x * unit, last->y);
}
