/* SPDX-License-Identifier: Apache-2.0 */
/* One figure of a sweep's configurations, gathered by one or two parameters. */
#include "host/report/html/grid.h"

#include <math.h>

grid *grid_new(grid shape)
{
    grid *g = g_memdup2(&shape, sizeof shape);
    g->layers = 1;
    for (unsigned i = 0; i < g->overlay_count; i++)
        g->layers *= g->overlays[i]->values->len;
    for (size_t i = 0; i < G_N_ELEMENTS(g->axes); i++)
        g->bins[i] = g->axes[i] ? MIN(g->bins[i], g->axes[i]->values->len) : 1;
    g->cells = g_new0(grid_cell, (size_t)g->layers * g->bins[0] * g->bins[1]);
    return g;
}

void grid_free(grid *g)
{
    if (!g)
        return;
    json_decref(g->fixed);
    g_free(g->cells);
    g_free(g);
}

const grid_cell *grid_at(const grid *g, unsigned layer, unsigned x, unsigned y)
{
    return &g->cells[((size_t)layer * g->bins[1] + y) * g->bins[0] + x];
}

/* Fills the minimum, the mean and the maximum. */
static bool figures_of(const grid *g, const json_t *configuration, double figures[3])
{
    if (g->is_metric) {
        const json_t *value = json_object_get(json_object_get(configuration, "metrics"), g->name);
        figures[0] = figures[1] = figures[2] = json_number_value(value);
        return value && fabs(figures[0]) < 1e300;
    }
    static const char *const names[] = {"min", "mean", "max"};
    const json_t *series = json_object_get(configuration, "series");
    for (size_t i = 0; i < json_array_size(series); i++) {
        if (g_strcmp0(results_text(json_array_get(series, i), "name"), g->name) != 0)
            continue;
        for (size_t k = 0; k < G_N_ELEMENTS(names); k++)
            figures[k] = results_real(results_statistic(configuration, i, names[k]));
        return isfinite(figures[0] + figures[1] + figures[2]);
    }
    return false;
}

static grid_cell *cell_of(const grid *g, const json_t *parameters, double *x_value)
{
    const char *name = NULL;
    json_t *wanted = NULL;
    json_object_foreach(g->fixed, name, wanted)
    {
        const json_t *value = json_object_get(parameters, name);
        if (value && !json_equal(value, wanted))
            return NULL;
    }
    unsigned layer = 0;
    for (unsigned i = 0; i < g->overlay_count; i++) {
        unsigned count = g->overlays[i]->values->len;
        layer = layer * count + (unsigned)MAX(0, space_bin(g->overlays[i], parameters, count));
    }
    int x = space_bin(g->axes[0], parameters, g->bins[0]);
    int y = g->axes[1] ? space_bin(g->axes[1], parameters, g->bins[1]) : 0;
    *x_value =
        g->axes[0]->numeric ? json_number_value(json_object_get(parameters, g->axes[0]->name)) : x;
    return x < 0 || y < 0 ? NULL : (grid_cell *)grid_at(g, layer, (unsigned)x, (unsigned)y);
}

void grid_add(grid *g, const json_t *configuration)
{
    double x = 0, figures[3];
    grid_cell *c = cell_of(g, json_object_get(configuration, "parameters"), &x);
    if (!c)
        return;
    if (!g_str_equal(results_text(configuration, "status"), "ok")) {
        c->failed = true;
        c->failed_x = x;
    }
    if (!figures_of(g, configuration, figures))
        return;
    c->min = c->count > 0 ? fmin(c->min, figures[0]) : figures[0];
    c->mean_sum += figures[1];
    if (c->count++ == 0 || figures[2] > c->max) {
        c->max = figures[2];
        c->x = x;
    }
}

char *grid_layer_text(const grid *g, unsigned layer)
{
    if (g->overlay_count == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    unsigned stride = g->layers;
    for (unsigned i = 0; i < g->overlay_count; i++) {
        const dimension *d = g->overlays[i];
        stride /= d->values->len;
        g_autofree char *value =
            space_value_text(d->values->pdata[layer / stride % d->values->len]);
        bool bare = g_str_equal(d->name, SPACE_VARIANT);
        g_string_append_printf(text, "%s%s%s%s", i ? ", " : "", bare ? "" : d->name,
                               bare ? "" : "=", value);
    }
    return g_string_free(text, FALSE);
}

char *grid_fixed_text(const grid *g)
{
    GString *text = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(g->fixed, name, value)
    {
        g_autofree char *word = space_value_text(value);
        g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "At ", name, word);
    }
    return g_string_free(g_string_append(text, text->len ? ". " : ""), FALSE);
}
