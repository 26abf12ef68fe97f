/* SPDX-License-Identifier: Apache-2.0 */
/* One figure of a sweep's configurations, gathered by one or two parameters into bounded memory.
 * Where configurations share a cell, it keeps the least minimum and the greatest maximum. */
#pragma once

#include "host/report/html/page.h"
#include "host/report/html/space.h"

#define GRID_MOST_OVERLAYS 3 /* Each has two values or more, and there are PLOT_COLOURS curves. */

typedef struct {
    double min, max, mean_sum;
    double x; /* Of the maximum. */
    uint64_t count;
    double failed_x; /* Of a configuration that did not pass, if `failed`. */
    bool failed;
} grid_cell;

typedef struct {
    const char *name; /* Of a watched object, or of a metric. */
    bool is_metric;
    const dimension *axes[2]; /* The second may be NULL. */
    unsigned bins[2];
    const dimension
        *overlays[GRID_MOST_OVERLAYS]; /* Each combination of their values is a layer. */
    unsigned overlay_count, layers;
    json_t *fixed; /* The values that other parameters must have. Owned. */
    grid_cell *cells;
} grid;

/* Takes a shape whose `bins` are upper limits, and sets `layers` and `cells`. */
grid *grid_new(grid shape);
void grid_free(grid *g);
void grid_add(grid *g, const json_t *configuration);

const grid_cell *grid_at(const grid *g, unsigned layer, unsigned x, unsigned y);

/* "words, cache=on", or NULL for the only layer. The caller frees it. */
char *grid_layer_text(const grid *g, unsigned layer);

/* "At cache=on, N=3. ", or "". The caller frees it. */
char *grid_fixed_text(const grid *g);
