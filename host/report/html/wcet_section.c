/* SPDX-License-Identifier: Apache-2.0 */
/* A function's worst case in a report. */
#include "host/report/html/wcet_section.h"

#include "host/report/wcet_table.h"

#include <math.h>

enum {
    MOST_BARS = 12,
    MOST_ROWS = 4000,
    TAIL_STEPS = 24
};

typedef struct {
    wcet_subject subject;
    wcet_table which;
} listing;

static bool write_listing(const void *context, FILE *out, table_format format, GError **error)
{
    const listing *l = context;
    return wcet_table_write(out, format, l->which, &l->subject, 1, error);
}

static bool add_table(page *p, wcet *w, wcet_table which, const char *what, GError **error)
{
    g_autoptr(GPtrArray) claims = g_ptr_array_new();
    g_autofree char *title = g_strdup_printf("%s: %s", w->function, what);
    return page_table(p, title, write_listing, &(listing){{w, claims}, which}, error);
}

static void draw_tail(plot *curve, const extremes_tail *tail, double probability)
{
    for (int i = 0; i <= TAIL_STEPS; i++) {
        double chance = tail->rate * pow(probability / tail->rate, (double)i / TAIL_STEPS);
        PLOT_ROW(curve, extremes_quantile(tail, chance), chance);
    }
}

static void draw_exceedance(page *p, const wcet *w)
{
    const extremes *x = w->extremes;
    plot *curve = plot_new(PLOT_HALF_PIXELS, 340, false);
    plot_label(curve, PLOT_X, "exec cycles", PLOT_WHOLE);
    plot_label(curve, PLOT_Y, "chance of taking this long or longer", PLOT_LOG);
    plot_cover(curve, PLOT_Y, 1);
    plot_layer(curve, "observed", NULL, "with fsteps lw 2 lc rgb '%s'", plot_colour(0));
    /* Every one of the longest hundred, and then one in each hundredth of the rank. */
    for (size_t rank = x->count; rank > 0; rank -= MAX(1, rank / 100))
        PLOT_ROW(curve, x->sorted[x->count - rank], (double)rank / (double)x->count);
    PLOT_ROW(curve, x->sorted[x->count - 1], 0.5 / (double)x->count);
    if (!x->refusal && x->tail_count > 0) {
        plot_layer(curve, "fitted tail", NULL, "with lines lw 1.5 lc rgb '%s'", plot_colour(2));
        draw_tail(curve, &x->fit, x->probability);
        plot_layer(curve, "upper limit", NULL, "with lines lw 1.5 lc rgb '%s'", plot_colour(1));
        draw_tail(curve, &x->limit, x->probability);
    }
    plot_mark(curve, (double)w->longest_cycles, "maximum", PLOT_RED);
    if (w->figures[WCET_HYBRID].known)
        plot_mark(curve, (double)w->figures[WCET_HYBRID].cycles, "hybrid", plot_colour(6));
    g_autofree char *caption =
        g_strdup_printf("From %s.%s%s", page_count(p, x->count, "call"),
                        x->refusal ? " No tail is fitted: " : "", x->refusal ? x->refusal : "");
    page_plot(p, curve, caption, "%s: exceedance curve", w->function);
}

static int costlier(const void *a, const void *b)
{
    double x = ((const wcet_line *)a)->cycles, y = ((const wcet_line *)b)->cycles;
    return (x < y) - (x > y);
}

static void draw_path(page *p, const wcet *w, GArray *path, const char *what)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(wcet_line));
    g_array_append_vals(lines, path->data, path->len);
    g_array_sort(lines, costlier);
    plot *bars = plot_new(PLOT_HALF_PIXELS, 340, false);
    plot_label(bars, PLOT_X, "cycles", PLOT_WHOLE | PLOT_FROM_ZERO);
    plot_label(bars, PLOT_Y, NULL, PLOT_NAMED | PLOT_TIGHT);
    plot_set(bars, "set grid xtics noytics");
    plot_layer(bars, NULL, NULL, "with lines lw 15 lc rgb '%s'", plot_colour(0));
    guint count = MIN(lines->len, MOST_BARS);
    for (guint i = 0; i < count; i++) {
        const wcet_line *line = &g_array_index(lines, wcet_line, i);
        g_autofree char *place = wcet_table_place(line);
        plot_tick(bars, PLOT_Y, -(double)i, place);
        plot_segment(bars, 0, -(double)i, line->cycles, -(double)i);
    }
    plot_cover(bars, PLOT_Y, 0.7);
    plot_cover(bars, PLOT_Y, 0.3 - count);
    page_plot(p, bars, NULL, "%s: the costliest lines of %s", w->function, what);
}

bool wcet_section_add(page *p, wcet *w, GError **error)
{
    g_autofree char *title = g_strdup_printf("Worst case of %s", w->function);
    page_section(p, title);
    if (w->violation)
        page_finding(p, PAGE_FAILURE, "%s: %s", w->function, w->violation);
    if (w->figures[WCET_HYBRID].known)
        page_finding(p, PAGE_NOTE,
                     "%s: the hybrid %s of its exec time is %s; the observed maximum is %s.",
                     w->function, w->is_bound ? "bound" : "estimate",
                     page_cycles(p, w->figures[WCET_HYBRID].cycles, w->clock_hz),
                     page_cycles(p, w->longest_cycles, w->clock_hz));
    if (!add_table(p, w, WCET_TABLE_SUMMARY, "exec time by each method", error))
        return false;
    if (w->extremes && w->extremes->sorted && w->extremes->count > 0)
        draw_exceedance(p, w);
    bool worst = w->worst_path->len > 0;
    GArray *path = worst ? w->worst_path : w->observed_path;
    const char *what = worst ? "the worst path" : "the path of the longest call";
    if (path->len == 0)
        return true;
    draw_path(p, w, path, what);
    if (path->len > MOST_ROWS)
        page_text(p, "'bystander wcet' lists the %s of the path.",
                  page_count(p, path->len, "line"));
    else if (!add_table(p, w, worst ? WCET_TABLE_PATH : WCET_TABLE_OBSERVED_PATH, what, error))
        return false;
    return w->loops->len == 0 || add_table(p, w, WCET_TABLE_LOOPS, "loops", error);
}
