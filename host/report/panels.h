/* SPDX-License-Identifier: Apache-2.0 */
/* Lays out a table that is too wide for its terminal. Nothing is cut: prose wraps in its column,
 * and the columns that do not fit follow in further panels, each led by the rows' names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PANELS_GAP 2

typedef struct {
    const char *heading;
    size_t index; /* Of its cell in a row. */
    size_t width;
    bool left, key;
} panels_column;

typedef struct {
    panels_column *columns; /* The widths may be changed. */
    size_t count;
    const GPtrArray *cells; /* Of text, row by row. */
    size_t row_cells;
    size_t line_width;
    bool bold;
} panels;

/* The caller frees it. */
char *panels_lay_out(const panels *p);

/* Breaks long lines at spaces, and indents what follows a break. The caller frees it. */
char *panels_wrap(const char *text, size_t line_width);

/* How many of a terminal's cells a valid text takes. */
size_t panels_text_width(const char *text);
