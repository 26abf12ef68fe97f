/* SPDX-License-Identifier: Apache-2.0 */
/* A stretch of a run as the x axis of plots: its unit of time, and where events were lost. */
#pragma once

#include "host/report/html/plot.h"

#include <stdint.h>

#define RULER_COLUMNS 1000

typedef struct {
    uint8_t set[RULER_COLUMNS];
} ruler_row;

typedef struct {
    uint64_t from_cycle, to_cycle;
    uint64_t reset_cycle; /* Time 0. */
    double columns_per_cycle, units_per_cycle;
    const char *label;
    ruler_row lost;
} ruler;

ruler ruler_of(uint64_t reset_cycle, uint64_t from_cycle, uint64_t to_cycle, uint32_t clock_hz);

/* Sets each column that these cycles touch, so that the shortest stretch still shows. */
void ruler_paint(const ruler *r, ruler_row *row, uint64_t from_cycle, uint64_t to_cycle);

/* Adds a segment at height `y` to the plot's layer, for each run of columns that are set. */
void ruler_draw_row(const ruler *r, const ruler_row *row, plot *p, double y);

/* Labels the x axis, and shades what was lost. Call it before the other layers. */
void ruler_draw(const ruler *r, plot *p);
