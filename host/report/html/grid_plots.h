/* SPDX-License-Identifier: Apache-2.0 */
/* The plots and tables that are made of a grid. `sweep` begins their titles. */
#pragma once

#include "host/report/html/grid.h"

/* A curve of the mean for each layer, in a band from the minimum to the maximum. */
void grid_draw_curves(const grid *g, page *p, const char *sweep);

/* The means, as multiples of one variant's. The first overlay must be the variant. */
void grid_draw_ratios(const grid *g, unsigned base_variant, page *p, const char *sweep);

/* A heat map of the maximum for each layer, all on one scale. */
void grid_draw_heat(const grid *g, page *p, const char *sweep);

/* A table of the layer with the least mean in each cell. */
G_GNUC_WARN_UNUSED_RESULT bool grid_add_best(const grid *g, page *p, const char *sweep,
                                             GError **error);
