/* SPDX-License-Identifier: Apache-2.0 */
/* A sweep in a report. */
#include "host/report/html/sweep_section.h"

#include "host/report/html/grid_plots.h"
#include "host/report/html/strip.h"
#include "host/results/samples.h"

enum {
    MOST_OBJECTS = 6,
    MOST_METRICS = 6,
    MOST_AXES = 4,
    MOST_HEAT_MAPS = 4,
    MOST_VARIANTS = 64,
    CURVE_BINS = 256,
};

/* The configuration in which an object took longest. */
typedef struct {
    const char *name;
    json_t *configuration, *entry;
    json_int_t max_cycles;
} peak;

struct sweep_section {
    const results *r;
    json_t *entry;
    space *space;
    peak peaks[MOST_OBJECTS];
    size_t peak_count;
    GPtrArray *grids; /* The curves come first. */
    guint curve_count;
    const grid *ratios, *heat, *best; /* Among `grids`, or NULL. */
    unsigned base_variant;
};

sweep_section *sweep_section_new(const results *r, json_t *entry)
{
    sweep_section *s = g_new(sweep_section, 1);
    *s = (sweep_section){.r = r,
                         .entry = entry,
                         .space = space_new(),
                         .grids = g_ptr_array_new_with_free_func((GDestroyNotify)grid_free)};
    return s;
}

void sweep_section_free(sweep_section *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->peak_count; i++) {
        g_free((char *)s->peaks[i].name);
        json_decref(s->peaks[i].configuration);
    }
    g_ptr_array_unref(s->grids);
    space_free(s->space);
    g_free(s);
}

void sweep_section_learn(sweep_section *s, json_t *configuration, json_t *entry)
{
    space_learn(s->space, configuration, entry);
    const json_t *all = json_object_get(configuration, "series");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i);
        const char *name = results_text(series, "name");
        if (!name || !json_object_get(series, "max"))
            continue;
        peak *k = s->peaks;
        while (k < s->peaks + s->peak_count && !g_str_equal(k->name, name))
            k++;
        if (k == s->peaks + MOST_OBJECTS)
            continue;
        if (k == s->peaks + s->peak_count)
            s->peaks[s->peak_count++] = (peak){.name = g_strdup(name)};
        if (!k->configuration || results_integer(series, "max") > k->max_cycles) {
            json_decref(k->configuration);
            *k = (peak){k->name, json_incref(configuration), entry, results_integer(series, "max")};
        }
    }
}

static int value_index(const dimension *d, const char *value)
{
    for (guint i = 0; i < d->values->len; i++) {
        g_autofree char *text = space_value_text(d->values->pdata[i]);
        if (g_strcmp0(text, value) == 0)
            return (int)i;
    }
    return -1;
}

/* The index of the value that NAME=VALUE gives this dimension, or -1. */
static int assigned_index(const dimension *d, const char *assignment)
{
    size_t length = strlen(d->name);
    bool named = g_str_has_prefix(assignment, d->name) && assignment[length] == '=';
    return named ? value_index(d, assignment + length + 1) : -1;
}

bool sweep_section_has(const sweep_section *s, const char *assignment)
{
    for (guint i = 0; i < s->space->dimensions->len; i++)
        if (assigned_index(s->space->dimensions->pdata[i], assignment) >= 0)
            return true;
    return false;
}

bool sweep_section_has_variant(const sweep_section *s, const char *name)
{
    return s->space->variant && value_index(s->space->variant, name) >= 0;
}

static json_t *chosen_value(const dimension *d, const sweep_section_options *o)
{
    for (char **assignment = o->fixed; assignment && *assignment; assignment++)
        if (assigned_index(d, *assignment) >= 0)
            return d->values->pdata[assigned_index(d, *assignment)];
    return NULL;
}

static bool is_placed(const grid *g, const dimension *d)
{
    bool placed = d == g->axes[0] || d == g->axes[1];
    for (unsigned i = 0; i < g->overlay_count; i++)
        placed = placed || d == g->overlays[i];
    return placed;
}

/* Holds every parameter that has no place in the shape. Without `worst`, they are pooled. */
static const grid *add_grid(sweep_section *s, grid shape, const peak *worst,
                            const sweep_section_options *o)
{
    shape.fixed = json_object();
    for (guint i = 0; worst && i < s->space->dimensions->len; i++) {
        const dimension *d = s->space->dimensions->pdata[i];
        json_t *value = chosen_value(d, o);
        if (!value)
            value = json_object_get(json_object_get(worst->configuration, "parameters"), d->name);
        if (!is_placed(&shape, d))
            json_object_set(shape.fixed, d->name, value ? value : d->values->pdata[0]);
    }
    grid *g = grid_new(shape);
    g_ptr_array_add(s->grids, g);
    return g;
}

/* Overlays the variant, and then the parameters with the fewest values, while the colours last. */
static const grid *add_curves(sweep_section *s, grid shape, const peak *worst,
                              const sweep_section_options *o)
{
    const GPtrArray *all = s->space->dimensions;
    unsigned layers = 1;
    for (guint i = all->len + 1; i-- > 0;) {
        const dimension *d = i == all->len ? s->space->variant : all->pdata[i];
        if (!d || is_placed(&shape, d) || chosen_value(d, o) ||
            layers * d->values->len > PLOT_COLOURS)
            continue;
        layers *= d->values->len;
        shape.overlays[shape.overlay_count++] = d;
    }
    shape.bins[0] = CURVE_BINS;
    return add_grid(s, shape, worst, o);
}

static void plan_curves(sweep_section *s, const sweep_section_options *o)
{
    const GPtrArray *all = s->space->dimensions;
    const dimension *first = all->pdata[0], *variant = s->space->variant;
    if (first == variant && all->len > 1)
        first = all->pdata[1];
    const grid *lead =
        add_curves(s, (grid){.name = s->peaks[0].name, .axes = {first}}, s->peaks, o);
    s->ratios = lead->overlay_count > 0 && lead->overlays[0] == variant ? lead : NULL;
    for (guint i = 0; i < all->len && s->grids->len < MOST_AXES; i++) {
        const dimension *d = all->pdata[i];
        if (d != first && (d->numeric || !is_placed(lead, d)))
            add_curves(s, (grid){.name = s->peaks[0].name, .axes = {d}}, s->peaks, o);
    }
    const json_t *metrics = json_object_get(results_manifest(s->r), "metrics");
    for (size_t i = 0; i < MIN(json_array_size(metrics), MOST_METRICS); i++)
        if (json_is_string(json_array_get(metrics, i)))
            add_curves(s,
                       (grid){.name = json_string_value(json_array_get(metrics, i)),
                              .is_metric = true,
                              .axes = {first}},
                       s->peaks, o);
    for (size_t i = 1; i < s->peak_count; i++)
        add_curves(s, (grid){.name = s->peaks[i].name, .axes = {first}}, &s->peaks[i], o);
    s->curve_count = s->grids->len;
}

void sweep_section_plan(sweep_section *s, const sweep_section_options *o)
{
    space_finish(s->space);
    const GPtrArray *all = s->space->dimensions;
    if (all->len == 0 || s->peak_count == 0)
        return;
    plan_curves(s, o);
    const dimension *variant = s->space->variant;
    s->base_variant = variant ? (unsigned)MAX(0, value_index(variant, o->relative_to)) : 0;
    grid shape = {.name = s->peaks[0].name, .overlays = {variant}};
    for (guint i = 0, placed = 0; i < all->len && placed < 2; i++)
        if (all->pdata[i] != variant)
            shape.axes[placed++] = all->pdata[i];
    if (shape.axes[1]) {
        shape.overlay_count = variant && variant->values->len <= MOST_HEAT_MAPS;
        shape.bins[0] = shape.overlay_count ? 40 : 101;
        shape.bins[1] = shape.overlay_count ? 25 : 50;
        s->heat = add_grid(s, shape, NULL, o);
    }
    if (shape.axes[0] && variant && variant->values->len <= MOST_VARIANTS) {
        shape.overlay_count = 1;
        shape.bins[0] = 64;
        shape.bins[1] = 12;
        s->best = add_grid(s, shape, s->peaks, o);
    }
}

void sweep_section_take(sweep_section *s, const json_t *configuration)
{
    for (guint i = 0; i < s->grids->len; i++)
        grid_add(s->grids->pdata[i], configuration);
}

typedef struct {
    uint64_t first_measured, last_iteration;
    strip *periods, *baselines; /* NULL in the first pass. */
} iterations;

static void take_sample(void *context, const sample *s)
{
    iterations *it = context;
    it->last_iteration = MAX(it->last_iteration, s->iteration);
    if (s->measured)
        it->first_measured = MIN(it->first_measured, s->iteration);
    strip *to = g_str_equal(s->name, SAMPLES_PERIOD)     ? it->periods
                : g_str_equal(s->name, SAMPLES_BASELINE) ? it->baselines
                                                         : NULL;
    if (to)
        strip_add(to, (double)s->iteration, (double)s->cycles);
}

/* A folder that was stored without its samples still gets the rest of its report. */
static void draw_iterations(const sweep_section *s, page *p, const char *sweep, const char *label)
{
    const peak *k = s->peaks;
    iterations it = {.first_measured = UINT64_MAX};
    g_autoptr(GError) error = NULL;
    bool read = samples_each(s->r, k->configuration, k->entry, take_sample, &it, &error);
    g_autofree strip *periods = it.periods = strip_new(0, (double)it.last_iteration);
    g_autofree strip *baselines = it.baselines = strip_new(0, (double)it.last_iteration);
    if (!read || !samples_each(s->r, k->configuration, k->entry, take_sample, &it, &error)) {
        page_finding(p, PAGE_WARNING, "The iterations of %s are not drawn: %s", label,
                     error->message);
        return;
    }
    plot *dots = plot_new(PLOT_HALF_PIXELS, PLOT_USUAL_HEIGHT, true);
    plot_label(dots, PLOT_X, "iteration", PLOT_WHOLE);
    plot_label(dots, PLOT_Y, "period in cycles", PLOT_WHOLE | PLOT_FROM_ZERO);
    strip_draw_dots(periods, dots, 1, "measured", plot_colour(0));
    strip_draw_dots(baselines, dots, 1, "baseline", plot_colour(1));
    if (it.first_measured > 0 && it.first_measured <= it.last_iteration)
        plot_mark(dots, (double)it.first_measured - 0.5, "end of warm-up", PLOT_GREY);
    g_autofree char *caption =
        g_strdup_printf("The configuration with the greatest maximum: %s.", label);
    page_plot(p, dots, caption, "%s: each iteration", sweep);
}

bool sweep_section_add(const sweep_section *s, page *p, GError **error)
{
    g_autofree char *sweep =
        g_strdup_printf("%s.%s", results_text(s->entry, "suite"), results_text(s->entry, "sweep"));
    page_section(p, sweep);
    const char *description = results_text(s->entry, "description");
    if (description && *description)
        page_text(p, "%s", description);
    if (s->peak_count == 0) {
        page_text(p, "No configuration of this sweep has figures.");
        return true;
    }
    const json_t *clock =
        json_object_get(s->peaks[0].entry, "clock_hz") ? s->peaks[0].entry : results_manifest(s->r);
    g_autofree char *label = results_label(s->r, s->peaks[0].configuration, NULL);
    page_finding(p, PAGE_NOTE, "The observed maximum of %s is %s%s%s.", sweep,
                 page_cycles(p, (uint64_t)s->peaks[0].max_cycles,
                             (uint64_t)results_integer(clock, "clock_hz")),
                 strlen(label) > strlen(sweep) ? ", at" : "",
                 label + MIN(strlen(sweep), strlen(label)));
    for (guint i = 0; i < s->curve_count; i++) {
        grid_draw_curves(s->grids->pdata[i], p, sweep);
        if (s->grids->pdata[i] == s->ratios)
            grid_draw_ratios(s->ratios, s->base_variant, p, sweep);
    }
    if (s->heat)
        grid_draw_heat(s->heat, p, sweep);
    draw_iterations(s, p, sweep, label);
    return !s->best || grid_add_best(s->best, p, sweep, error);
}
