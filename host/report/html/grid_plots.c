/* SPDX-License-Identifier: Apache-2.0 */
/* The plots and tables that are made of a grid. */
#include "host/report/html/grid_plots.h"

#include <math.h>

enum {
    MOST_TICKS = 8,
    MOST_NAMES = 24,
    MOST_LEVEL_NAMES = 4,
    MOST_DOTS = 32
};

static double mean_of(const grid_cell *c)
{
    return c->mean_sum / (double)c->count;
}

static void add_ticks(plot *p, plot_axis axis, const dimension *d, unsigned bins, bool by_value)
{
    unsigned most = d->numeric || axis == PLOT_Y ? MOST_TICKS : MOST_NAMES;
    if (!d->numeric && axis == PLOT_X && bins > MOST_LEVEL_NAMES)
        plot_set(p, "set xtics rotate by 45 right");
    for (unsigned bin = 0; bin < bins; bin += (bins + most - 1) / most) {
        g_autofree char *text = space_bin_text(d, bin, bins);
        char *range = d->numeric ? strstr(text, "..") : NULL;
        if (range)
            *range = '\0';
        plot_tick(p, axis, by_value ? json_number_value(d->values->pdata[bin]) : bin, text);
    }
}

static plot *start_curves(const grid *g)
{
    const dimension *d = g->axes[0];
    plot *p = plot_new(PLOT_HALF_PIXELS, PLOT_USUAL_HEIGHT + (g->layers > 3 ? 40 : 0), false);
    bool geometric = space_is_geometric(d);
    plot_label(p, PLOT_X, d->name,
               geometric                                        ? PLOT_LOG
               : json_is_integer((json_t *)d->values->pdata[0]) ? PLOT_WHOLE
                                                                : 0);
    if (geometric || !d->numeric)
        add_ticks(p, PLOT_X, d, geometric ? d->values->len : g->bins[0], geometric);
    if (!d->numeric) {
        plot_cover(p, PLOT_X, -0.5);
        plot_cover(p, PLOT_X, g->bins[0] - 0.5);
    }
    return p;
}

/* Layers stand side by side over a name. */
static double shift_of(const grid *g, unsigned layer)
{
    return g->axes[0]->numeric ? 0 : (layer - (g->layers - 1) / 2.0) * 0.6 / g->layers;
}

static void start_means(const grid *g, plot *p, unsigned layer)
{
    g_autofree char *legend = grid_layer_text(g, layer);
    const char *style = !g->axes[0]->numeric      ? "points pt 7 ps 0.9"
                        : g->bins[0] <= MOST_DOTS ? "linespoints pt 7 ps 0.55"
                                                  : "lines";
    plot_layer(p, legend, legend, "with %s lw 2 lc rgb '%s'", style, plot_colour(layer));
}

static void draw_layer(const grid *g, plot *p, unsigned layer)
{
    const grid_cell *cells = grid_at(g, layer, 0, 0), *end = cells + g->bins[0];
    double shift = shift_of(g, layer);
    if (g->axes[0]->numeric) {
        plot_layer(p, NULL, NULL,
                   "using 1:2:3 with filledcurves fs transparent solid 0.18 noborder lc rgb '%s'",
                   plot_colour(layer));
        for (const grid_cell *c = cells; c < end; c++)
            if (c->count > 0)
                PLOT_ROW(p, c->x, c->max, c->min);
    }
    /* A band is too thin to see at a lone peak, and has no width at a lone point. */
    plot_layer(p, NULL, NULL, "with lines lw %d lc rgb '#90%s'", g->axes[0]->numeric ? 1 : 7,
               plot_colour(layer) + 1);
    for (const grid_cell *c = cells; c < end; c++)
        if (c->count > 0 && c->min < c->max)
            plot_segment(p, c->x + shift, c->min, c->x + shift, c->max);
    start_means(g, p, layer);
    for (const grid_cell *c = cells; c < end; c++)
        if (c->count > 0)
            PLOT_ROW(p, c->x + shift, mean_of(c));
}

/* Returns false if there is no figure. */
static bool range_of(const grid *g, double *low, double *high, double *least_max)
{
    *low = *least_max = INFINITY;
    *high = -INFINITY;
    for (const grid_cell *c = g->cells; c < grid_at(g, g->layers, 0, 0); c++) {
        if (c->count == 0)
            continue;
        *low = fmin(*low, c->min);
        *high = fmax(*high, c->max);
        *least_max = fmin(*least_max, c->max);
    }
    return *low <= *high;
}

/* Crosses lie on the maximum, or on the x axis where there is none. */
static void draw_failures(const grid *g, plot *p, double floor)
{
    plot_layer(p, "did not pass", "did not pass",
               "with points pt 2 ps 1.1 lw 2 lc rgb '" PLOT_RED "'");
    for (unsigned layer = 0; layer < g->layers; layer++)
        for (const grid_cell *c = grid_at(g, layer, 0, 0); c < grid_at(g, layer + 1, 0, 0); c++)
            if (c->failed)
                PLOT_ROW(p, c->failed_x + shift_of(g, layer), c->count > 0 ? c->max : floor);
}

void grid_draw_curves(const grid *g, page *p, const char *sweep)
{
    double low, high, least_max;
    if (!range_of(g, &low, &high, &least_max))
        return;
    plot *curves = start_curves(g);
    bool logarithmic = space_is_geometric(g->axes[0]) && low > 0 && high > 30 * low;
    g_autofree char *label = g_strconcat(g->is_metric ? g->name : "elapsed cycles",
                                         logarithmic ? " (log scale)" : "", NULL);
    plot_label(curves, PLOT_Y, label,
               logarithmic ? PLOT_LOG : PLOT_FROM_ZERO | (g->is_metric ? 0 : PLOT_WHOLE));
    for (unsigned layer = 0; layer < g->layers; layer++)
        draw_layer(g, curves, layer);
    draw_failures(g, curves, logarithmic ? low / 2 : fmin(low, 0));
    g_autofree char *fixed = grid_fixed_text(g);
    g_autofree char *caption =
        g->is_metric
            ? g_strdup_printf("%sFrom %.5g to %.5g.", fixed, low, high)
            : g_strdup_printf(
                  "%sThe mean, in a band from the minimum to the maximum, which reaches %s.", fixed,
                  page_count(p, (uint64_t)high, "cycle"));
    page_plot(p, curves, caption, "%s: %s by %s", sweep,
              g_str_equal(g->name, "benchmarked_code") ? "time" : g->name, g->axes[0]->name);
}

void grid_draw_ratios(const grid *g, unsigned base_variant, page *p, const char *sweep)
{
    unsigned stride = g->layers / g->overlays[0]->values->len;
    g_autofree char *base_name = space_value_text(g->overlays[0]->values->pdata[base_variant]);
    g_autofree char *label = g_strdup_printf("mean / mean of %s", base_name);
    plot *curves = start_curves(g);
    plot_label(curves, PLOT_Y, label, PLOT_FROM_ZERO);
    bool any = false;
    for (unsigned layer = 0; layer < g->layers; layer++) {
        start_means(g, curves, layer);
        for (unsigned x = 0; x < g->bins[0]; x++) {
            const grid_cell *c = grid_at(g, layer, x, 0),
                            *base = grid_at(g, base_variant * stride + layer % stride, x, 0);
            if (c->count == 0 || base->count == 0 || base->mean_sum <= 0)
                continue;
            PLOT_ROW(curves, c->x + shift_of(g, layer), mean_of(c) / mean_of(base));
            any = true;
        }
    }
    g_autofree char *fixed = grid_fixed_text(g);
    g_autofree char *caption = g_strdup_printf("%sBelow 1 is faster than %s.", fixed, base_name);
    if (any)
        page_plot(p, curves, caption, "%s: relative to %s, by %s", sweep, base_name,
                  g->axes[0]->name);
    else
        plot_free(curves);
}

/* Returns whether it drew a cross. */
static bool draw_heat_layer(const grid *g, unsigned layer, plot *map)
{
    for (plot_axis axis = PLOT_X; axis <= PLOT_Y; axis++) {
        plot_label(map, axis, g->axes[axis]->name, PLOT_TIGHT);
        add_ticks(map, axis, g->axes[axis], g->bins[axis], false);
        plot_cover(map, axis, -0.5);
        plot_cover(map, axis, g->bins[axis] - 0.5);
    }
    plot_set(map, "unset grid; set rmargin 5; set palette defined (0 '#fdf3cf', 1 '#f6b35e', 2 "
                  "'#dd5a3a', 3 '#96235c', 4 '#35104f') maxcolors 64");
    plot_layer(map, NULL, NULL, "with image pixels");
    for (unsigned y = 0; y < g->bins[1]; y++) {
        for (unsigned x = 0; x < g->bins[0]; x++) {
            const grid_cell *c = grid_at(g, layer, x, y);
            PLOT_ROW(map, x, y, c->count > 0 ? c->max : (double)NAN);
        }
    }
    plot_layer(map, NULL, "did not pass", "with points pt 2 ps %.2f lw 1.5 lc rgb '#0097d6'",
               g->bins[0] > 20 ? 0.4 : 1.0);
    bool crossed = false;
    for (unsigned y = 0; y < g->bins[1]; y++) {
        for (unsigned x = 0; x < g->bins[0]; x++) {
            if (!grid_at(g, layer, x, y)->failed)
                continue;
            PLOT_ROW(map, x, y);
            crossed = true;
        }
    }
    return crossed;
}

void grid_draw_heat(const grid *g, page *p, const char *sweep)
{
    double low, high, least_max;
    if (!range_of(g, &low, &high, &least_max))
        return;
    for (unsigned layer = 0; layer < g->layers; layer++) {
        double peak = -1;
        for (const grid_cell *c = grid_at(g, layer, 0, 0); c < grid_at(g, layer + 1, 0, 0); c++)
            peak = c->count > 0 ? fmax(peak, c->max) : peak;
        if (peak < 0)
            continue;
        plot *map = plot_new(PLOT_HALF_PIXELS, PLOT_USUAL_HEIGHT, false);
        bool logarithmic = least_max > 0 && high > 100 * least_max;
        plot_set(map, "set cbrange [%.15g:%.15g]; set format cb '%%.10g'%s", least_max,
                 fmax(high, least_max + 1), logarithmic ? "; set logscale cb; unset mcbtics" : "");
        bool crossed = draw_heat_layer(g, layer, map);
        g_autofree char *name = grid_layer_text(g, layer);
        g_autofree char *caption = g_strdup_printf(
            "The greatest maximum of the configurations in each cell, which reaches %s.%s",
            page_count(p, (uint64_t)peak, "cycle"),
            crossed ? " A cross marks one that did not pass." : "");
        page_plot(p, map, caption, "%s: maximum%s%s by %s and %s", sweep, name ? " of " : "",
                  name ? name : "", g->axes[0]->name, g->axes[1]->name);
    }
}

/* The winners, and how much longer the next takes. NULL if no layer has a figure. */
static char *best_of(const grid *g, unsigned x, unsigned y)
{
    double least = INFINITY, next = INFINITY;
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned layer = 0; layer < g->layers; layer++) {
        const grid_cell *c = grid_at(g, layer, x, y);
        if (c->count == 0)
            continue;
        if (mean_of(c) > least) {
            next = fmin(next, mean_of(c));
            continue;
        }
        if (mean_of(c) < least) {
            next = least;
            least = mean_of(c);
            g_string_truncate(text, 0);
        }
        g_autofree char *name = grid_layer_text(g, layer);
        g_string_append_printf(text, "%s%s", text->len ? " = " : "", name);
    }
    if (isfinite(next) && least > 0)
        g_string_append_printf(text, " (next +%.1f%%)", 100 * (next / least - 1));
    return text->len ? g_strdup(text->str) : NULL;
}

static bool write_best(const void *context, FILE *out, table_format format, GError **error)
{
    const grid *g = context;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree table_column *columns = g_new0(table_column, g->bins[1] + 1);
    columns[0] = (table_column){.name = g->axes[0]->name, .flags = TABLE_LEFT};
    for (unsigned y = 0; y < g->bins[1]; y++) {
        g_autofree char *value = g->axes[1] ? space_bin_text(g->axes[1], y, g->bins[1]) : NULL;
        g_ptr_array_add(names, value ? g_strdup_printf("%s=%s", g->axes[1]->name, value)
                                     : g_strdup("best"));
        columns[y + 1] = (table_column){.name = names->pdata[y], .flags = TABLE_LEFT};
    }
    g_autoptr(table) t = table_new(out, format, columns, g->bins[1] + 1);
    for (unsigned x = 0; x < g->bins[0]; x++) {
        g_autofree char *value = space_bin_text(g->axes[0], x, g->bins[0]);
        table_text(t, value);
        for (unsigned y = 0; y < g->bins[1]; y++) {
            g_autofree char *best = best_of(g, x, y);
            table_text(t, best);
        }
        table_end_row(t);
    }
    return table_finish(t, error);
}

bool grid_add_best(const grid *g, page *p, const char *sweep, GError **error)
{
    g_autofree char *fixed = grid_fixed_text(g);
    g_autofree char *title = g_strdup_printf("%s: the variant with the least mean%s%s", sweep,
                                             *fixed ? ". " : "", fixed);
    return page_table(p, g_strchomp(title), write_best, g, error);
}
