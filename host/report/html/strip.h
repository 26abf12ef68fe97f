/* SPDX-License-Identifier: Apache-2.0 */
/* Any number of points, thinned to a few for each column of a plot. Each column keeps its lowest,
 * its highest and its last point where they were, so no peak is lost or moved. */
#pragma once

#include "host/report/html/plot.h"

#include <stdint.h>

#define STRIP_COLUMNS 256

typedef struct {
    double x, y;
} strip_point;

typedef struct {
    strip_point low, high, last;
    uint64_t count;
} strip_column;

typedef struct {
    double first_x, end_x, columns_per_x;
    strip_column columns[STRIP_COLUMNS];
} strip;

/* For x from `first_x` to `end_x`. Free it with g_free. */
strip *strip_new(double first_x, double end_x);

static inline void strip_add(strip *s, double x, double y)
{
    strip_column *c =
        &s->columns[(int)CLAMP((x - s->first_x) * s->columns_per_x, 0, STRIP_COLUMNS - 1)];
    c->last = (strip_point){x, y};
    if (c->count == 0 || y < c->low.y)
        c->low = c->last;
    if (c->count++ == 0 || y > c->high.y)
        c->high = c->last;
}

/* The first of the highest points; its y is -INFINITY if there is none. */
strip_point strip_peak(const strip *s);

/* Draws dots, in a plot with round ends. A pale bar stands for those left out. x is multiplied by
 * `unit`. */
void strip_draw_dots(const strip *s, plot *p, double unit, const char *legend, const char *colour);

/* Draws a value that holds from each point to the next, and to the end. */
void strip_draw_steps(const strip *s, plot *p, double unit, const char *legend, const char *colour);
