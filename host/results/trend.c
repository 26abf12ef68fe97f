/* SPDX-License-Identifier: Apache-2.0 */
/* Names the steps and outliers of the mean along each sweep's axis.
 *
 * A trend is local, and has no one shape: a point is on it if a line or a power law through two
 * neighbours, a parabola through three, or anything between those, comes near it. */
#include "host/results/trend.h"

#include <math.h>

#define NEAR 0.1
#define FAR 0.2
#define LEAST_CYCLES 8

enum {
    MAX_HELD_POINTS = 16384 /* A longer curve is judged in pieces. */
};

typedef struct {
    double x, y;
    uint64_t configuration;
} point;

typedef struct {
    char *label, *name;
    GArray *points;
} curve;

typedef struct {
    const results *r;
    trend_sink *sink;
    void *context;
    const char *axis;
    GHashTable *lanes; /* From the inner parameters' combination, to an array of curve. */
} finder;

static void curve_free(gpointer data)
{
    curve *c = data;
    g_free(c->label);
    g_free(c->name);
    g_array_unref(c->points);
    g_free(c);
}

static double slope(const point *a, const point *b)
{
    return (b->y - a->y) / (b->x - a->x);
}

/* The nearest to `p` that the trend of `a`, `b` and perhaps `third` allows. */
static double expect(const point *third, const point *a, const point *b, const point *p)
{
    double line = b->y + slope(a, b) * (p->x - b->x), power = line, parabola = line;
    if (a->x > 0 && b->x > 0 && p->x > 0 && a->y > 0 && b->y > 0)
        power = b->y * pow(p->x / b->x, log(b->y / a->y) / log(b->x / a->x));
    if (third)
        parabola +=
            (slope(a, b) - slope(third, a)) / (b->x - third->x) * (p->x - a->x) * (p->x - b->x);
    return fmin(fmax(p->y, fmin(fmin(line, power), parabola)), fmax(fmax(line, power), parabola));
}

static bool departs(const point *p, double trend, double share)
{
    return trend > 0 && fabs(p->y - trend) > fmax(share * trend, LEAST_CYCLES);
}

static void tell(const finder *f, const curve *c, const point *p, double trend, const char *kind)
{
    g_autofree char *words =
        g_strdup_printf("%s %.15g: %+.0f%% %s the trend", f->axis, p->x, 100 * (p->y / trend - 1),
                        p->y > trend ? "over" : "under");
    trend_anomaly a = {
        p->configuration, c->label, c->name, f->axis, p->x, kind, p->y, trend, words};
    f->sink(f->context, &a);
}

static bool fits(const point *third, const point *a, const point *b, const point *p)
{
    double trend = expect(third, a, b, p);
    return trend > 0 && !departs(p, trend, NEAR);
}

static double curvature(const point *first)
{
    return (slope(first + 1, first + 2) - slope(first, first + 1)) / (first[2].x - first->x);
}

/* The third from last of the points, unless their curve has only just begun to bend. */
static const point *third_of(const point *trend, size_t known)
{
    if (known < 3)
        return NULL;
    const point *third = &trend[known - 3];
    return known == 3 || fabs(curvature(third)) <= 4 * fabs(curvature(third - 1)) ? third : NULL;
}

/* `trend` holds the points on the trend so far, and `next` those from the one to judge on. */
static bool is_outlier(const point *trend, size_t known, const point *next, size_t left)
{
    if (known == 0 || left < 2 || (known < 2 && left < 3))
        return false;
    const point *last = &trend[known - 1];
    return departs(next, expect(NULL, last, next + 1, next), FAR) &&
           (known < 2 ? fits(NULL, next + 2, next + 1, last)
                      : !fits(third_of(trend, known), last - 1, last, next) &&
                            fits(NULL, last - 1, last, next + 1));
}

static void judge(const finder *f, const curve *c)
{
    const point *points = (const point *)(void *)c->points->data;
    size_t count = c->points->len, known = 0;
    g_autofree point *trend = g_new(point, count + 1);
    for (const point *p = points; p < points + count; p++) {
        size_t left = (size_t)(points + count - p);
        if (is_outlier(trend, known, p, left)) {
            tell(f, c, p, expect(NULL, &trend[known - 1], p + 1, p), "outlier");
            continue;
        }
        /* Two points do not show a curvature, so there the step must show from both sides. */
        if (known > 2 ||
            (known == 2 && left > 1 && !fits(left > 2 ? p + 2 : NULL, p + 1, p, &trend[1]))) {
            const point *last = &trend[known - 1];
            double expected = expect(third_of(trend, known), last - 1, last, p);
            if (departs(p, expected, FAR)) {
                tell(f, c, p, expected, left > 1 ? "step" : "step or outlier");
                known = 0;
            }
        }
        trend[known++] = *p;
    }
    g_array_set_size(c->points, 0);
}

static gint by_x(gconstpointer a, gconstpointer b)
{
    double x = ((const point *)a)->x, other = ((const point *)b)->x;
    return (x > other) - (x < other);
}

static void add_points(const finder *f, GPtrArray *curves, const json_t *c)
{
    const json_t *series = json_object_get(c, "series");
    for (size_t i = 0; i < json_array_size(series); i++) {
        if (i == curves->len) {
            curve *added = g_new(curve, 1);
            const char *name = results_text(json_array_get(series, i), "name");
            *added = (curve){results_label(f->r, c, f->axis), g_strdup(name ? name : ""),
                             g_array_new(FALSE, FALSE, sizeof(point))};
            g_ptr_array_add(curves, added);
        }
        point p = {json_number_value(json_object_get(json_object_get(c, "parameters"), f->axis)),
                   results_real(results_statistic(c, i, "mean")),
                   (uint64_t)results_integer(c, "configuration")};
        if (!isnan(p.y))
            g_array_append_val(((curve *)curves->pdata[i])->points, p);
    }
}

static bool take(void *context, json_t *c, json_t *entry)
{
    finder *f = context;
    const json_t *axis = json_object_get(entry, "axis");
    json_int_t stride = results_integer(axis, "stride"), count = results_integer(axis, "count");
    f->axis = results_text(axis, "name");
    if (!f->axis || stride < 1 || count < 1)
        return true;
    json_int_t number = results_integer(c, "configuration") - results_integer(entry, "first");
    gint64 lane = number % stride, place = number / stride % count + 1;
    GPtrArray *curves = g_hash_table_lookup(f->lanes, &lane);
    if (!curves) {
        curves = g_ptr_array_new_with_free_func(curve_free);
        g_hash_table_insert(f->lanes, g_memdup2(&lane, sizeof lane), curves);
    }
    add_points(f, curves, c);
    if (place < count && place % MAX_HELD_POINTS != 0)
        return true;
    for (size_t i = 0; i < curves->len; i++) {
        g_array_sort(((curve *)curves->pdata[i])->points, by_x);
        judge(f, curves->pdata[i]);
    }
    g_hash_table_remove(f->lanes, &lane);
    return true;
}

bool trend_find(const results *r, trend_sink *sink, void *context, GError **error)
{
    g_autoptr(GHashTable) lanes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                        (GDestroyNotify)g_ptr_array_unref);
    finder f = {r, sink, context, NULL, lanes};
    return results_each(r, take, &f, error);
}
