/* SPDX-License-Identifier: Apache-2.0 */
/* Plots, drawn by gnuplot as SVG.
 *
 * No text of the user's reaches gnuplot. Its input holds a token of the same width for each, and
 * the texts take their places in the SVG, escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PLOT_HALF_PIXELS 560
#define PLOT_WIDE_PIXELS 1160
#define PLOT_USUAL_HEIGHT 300
#define PLOT_COLOURS 8
#define PLOT_RED "#c62828"
#define PLOT_GREY "#8a94a0"

typedef enum {
    PLOT_X,
    PLOT_Y
} plot_axis;

enum {
    PLOT_WHOLE = 1,     /* Ticks only at whole numbers. */
    PLOT_FROM_ZERO = 2, /* Unless there are negative values. */
    PLOT_LOG = 4,       /* Values must be positive. */
    PLOT_TIGHT = 8,     /* No room beyond the values. */
    PLOT_NAMED = 16,    /* The only ticks are those of plot_tick. */
};

typedef struct plot plot;

/* `round` gives lines round ends, so that a short one is a dot. */
plot *plot_new(unsigned width_pixels, unsigned height_pixels, bool round);
void plot_free(plot *p);
unsigned plot_width(const plot *p);

/* "#rrggbb". They stay apart for the colour-blind. */
const char *plot_colour(size_t index);

/* The token for any text, to stand between ' and ' in a command. A long text is shortened.
 * Borrowed. */
const char *plot_word(plot *p, const char *text);
const char *plot_word_within(plot *p, const char *text, size_t characters);

/* `label` is any text, or NULL. */
void plot_label(plot *p, plot_axis axis, const char *label, unsigned flags);
void plot_tick(plot *p, plot_axis axis, double value, const char *text);

/* Makes the axis reach this value. */
void plot_cover(plot *p, plot_axis axis, double value);

/* Adds a command, which may hold numbers and tokens. */
G_GNUC_PRINTF(2, 3) void plot_set(plot *p, const char *format, ...);

/* Starts a layer in a style such as "with lines". `legend`, and the `tip` that the pointer brings
 * up, are any text or NULL. A layer that gets no rows is left out. */
G_GNUC_PRINTF(4, 5)
void plot_layer(plot *p, const char *legend, const char *tip, const char *format, ...);

/* Adds a row to the layer. The axes reach its first two numbers. */
void plot_row(plot *p, const double *numbers, size_t count);
#define PLOT_ROW(p, ...)                                                                           \
    plot_row(p, (const double[]){__VA_ARGS__},                                                     \
             sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

/* Adds a line that stands alone. */
void plot_segment(plot *p, double x0, double y0, double x1, double y1);

/* Adds a layer that is a dashed line from the bottom to the top. Call it after the data. */
void plot_mark(plot *p, double x, const char *legend, const char *colour);

/* Draws all in one run of gnuplot. Returns an SVG document for each, or HOST_ERROR_TARGET. */
G_GNUC_WARN_UNUSED_RESULT GPtrArray *plot_draw(plot *const *plots, size_t count, GError **error);
