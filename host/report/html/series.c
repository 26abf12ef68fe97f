/* SPDX-License-Identifier: Apache-2.0 */
/* The plots of single objects. */
#include "host/report/html/series.h"

#include "host/error.h"
#include "host/report/html/strip.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_OBJECTS = 16, /* Of those that are timed, and as many variables. */
    MOST_SCALARS = 6,  /* Of one variable; the others share one more strip. */
    BINS = 50,
};
#define GREATEST_VALUE 1e300

typedef struct {
    const object *o;
    const stats_row *row;
    strip *strips[MOST_SCALARS + 1];
    union {
        struct {
            uint64_t bin_cycles, bins[BINS];
            uint64_t longest_end_cycle;
        };
        struct {
            uint32_t fields[MOST_SCALARS], elements[MOST_SCALARS];
            uint64_t undrawn;
        };
    };
} series;

struct series_set {
    const ruler *run;
    uint32_t clock_hz;
    series **by_object;
    GPtrArray *chosen[2]; /* The timed ones, and the variables. */
    size_t candidates[2];
};

static void free_series(void *place)
{
    series *s = place;
    for (size_t i = 0; i < G_N_ELEMENTS(s->strips); i++)
        g_free(s->strips[i]);
    g_free(s);
}

static strip *strip_of(const ruler *run)
{
    return strip_new((double)(run->from_cycle - run->reset_cycle),
                     (double)(run->to_cycle - run->reset_cycle));
}

static int weightier(const void *a, const void *b, void *context)
{
    const stats_row *x = (stats_row *)context + *(const guint *)a,
                    *y = (stats_row *)context + *(const guint *)b;
    return (x->total_cycles < y->total_cycles) - (x->total_cycles > y->total_cycles);
}

static bool matches(const char *pattern, const char *name)
{
    return g_str_equal(pattern, name) || g_pattern_match_simple(pattern, name);
}

static bool check_patterns(const GPtrArray *objects, char **patterns, GError **error)
{
    for (; patterns && *patterns; patterns++) {
        guint i = 0;
        while (i < objects->len && !matches(*patterns, ((object *)objects->pdata[i])->name))
            i++;
        if (i == objects->len) {
            g_set_error(
                error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "--plot: the trace watched nothing named '%s'; 'bystander stats' lists the names",
                *patterns);
            return false;
        }
    }
    return true;
}

series_set *series_new(const recording *r, const stats_row *rows, const ruler *run, char **patterns,
                       GError **error)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    if (!check_patterns(objects, patterns, error))
        return NULL;
    series_set *set = g_new(series_set, 1);
    *set = (series_set){.run = run,
                        .clock_hz = recording_origin_of(r)->clock_hz,
                        .by_object = g_new0(series *, objects->len),
                        .chosen = {g_ptr_array_new_with_free_func(free_series),
                                   g_ptr_array_new_with_free_func(free_series)}};
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < objects->len; i++) {
        bool wanted = !patterns && rows[i].finished != 1; /* The table says all of one call. */
        for (char **pattern = patterns; pattern && *pattern; pattern++)
            wanted = wanted || matches(*pattern, ((object *)objects->pdata[i])->name);
        if (wanted && rows[i].finished + rows[i].reads + rows[i].writes > 0)
            g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, weightier, (void *)rows);
    for (guint k = 0; k < order->len; k++) {
        guint i = g_array_index(order, guint, k);
        bool variable = rows[i].finished == 0;
        if (++set->candidates[variable] > MOST_OBJECTS)
            continue;
        series *s = set->by_object[i] = g_new0(series, 1);
        s->o = objects->pdata[i];
        s->row = &rows[i];
        if (!variable) {
            s->strips[0] = strip_of(run);
            s->bin_cycles = (rows[i].elapsed.max_cycles - rows[i].elapsed.min_cycles) / BINS + 1;
        }
        g_ptr_array_add(set->chosen[variable], s);
    }
    return set;
}

void series_free(series_set *s)
{
    if (!s)
        return;
    g_ptr_array_unref(s->chosen[0]);
    g_ptr_array_unref(s->chosen[1]);
    g_free((void *)s->by_object);
    g_free(s);
}

static void take_value(const series_set *set, series *s, const event *e)
{
    double value = value_as_double(&s->o->fields[e->field], e->value);
    if (e->unknown || !(fabs(value) < GREATEST_VALUE)) {
        s->undrawn++;
        return;
    }
    size_t i = 0;
    while (i < MOST_SCALARS && s->strips[i] &&
           (s->fields[i] != e->field || s->elements[i] != e->element))
        i++;
    if (!s->strips[i])
        s->strips[i] = strip_of(set->run);
    if (i < MOST_SCALARS) {
        s->fields[i] = e->field;
        s->elements[i] = e->element;
    }
    strip_add(s->strips[i], (double)(e->cycle - set->run->reset_cycle), value);
}

void series_take(series_set *set, const event *events, size_t count)
{
    for (const event *e = events; e < events + count; e++) {
        bool shown = (EVENT_BIT(e->kind) & SERIES_EVENTS) != 0 || event_is_timed(e);
        series *s = shown ? set->by_object[e->object] : NULL;
        if (!s)
            continue;
        if (e->kind == EVENT_READ || e->kind == EVENT_WRITE) {
            take_value(set, s, e);
            continue;
        }
        strip_add(s->strips[0], (double)(int64_t)(e->cycle - set->run->reset_cycle),
                  (double)(int64_t)e->value);
        uint64_t above = e->value - s->row->elapsed.min_cycles;
        s->bins[above < s->bin_cycles ? 0 : MIN(above / s->bin_cycles, BINS - 1)]++;
        if (e->value == s->row->elapsed.max_cycles && s->longest_end_cycle == 0)
            s->longest_end_cycle = e->cycle;
    }
}

static void draw_times(const series_set *set, const series *s, const char *noun, page *p)
{
    plot *dots = plot_new(PLOT_HALF_PIXELS, 240, true);
    ruler_draw(set->run, dots);
    plot_label(dots, PLOT_Y, "elapsed cycles", PLOT_WHOLE);
    strip_draw_dots(s->strips[0], dots, set->run->units_per_cycle, NULL, plot_colour(0));
    strip_point peak = strip_peak(s->strips[0]);
    plot_layer(dots, NULL, "the observed maximum",
               "with points pt 6 ps 1.3 lw 2 lc rgb '" PLOT_RED "'");
    PLOT_ROW(dots, peak.x * set->run->units_per_cycle, peak.y);
    uint64_t longest = s->row->elapsed.max_cycles;
    g_autofree char *caption = g_strdup_printf("The observed maximum is %s, from cycle %s.",
                                               page_cycles(p, longest, set->clock_hz),
                                               page_count(p, s->longest_end_cycle - longest, NULL));
    page_plot(p, dots, caption, "%s: time per %s", s->o->name, noun);
}

static void draw_histogram(const series *s, const char *noun, page *p)
{
    uint64_t most = 0, fewest = UINT64_MAX;
    for (size_t i = 0; i < BINS; i++) {
        most = MAX(most, s->bins[i]);
        fewest = s->bins[i] > 0 ? MIN(fewest, s->bins[i]) : fewest;
    }
    bool logarithmic = most / 30 > fewest; /* Else a rare peak would be too low to see. */
    double width = (double)s->bin_cycles,
           first = (double)s->row->elapsed.min_cycles + (width - 1) / 2;
    plot *bars = plot_new(PLOT_HALF_PIXELS, 240, false);
    g_autofree char *label = g_strdup_printf("%ss%s", noun, logarithmic ? " (log scale)" : "");
    plot_label(bars, PLOT_X, "elapsed cycles", PLOT_WHOLE);
    plot_label(bars, PLOT_Y, label, logarithmic ? PLOT_LOG : PLOT_WHOLE | PLOT_FROM_ZERO);
    plot_cover(bars, PLOT_Y, 0.7);
    plot_set(bars, "set boxwidth %.15g absolute", 0.85 * width);
    plot_layer(bars, NULL, NULL, "with boxes fs solid noborder lc rgb '%s'", plot_colour(0));
    double room = s->row->elapsed.max_cycles - s->row->elapsed.min_cycles < 10 ? 4 : width / 2;
    plot_cover(bars, PLOT_X, first - room);
    for (size_t i = 0; i < BINS; i++) {
        if (s->bins[i] == 0)
            continue;
        PLOT_ROW(bars, first + (double)i * width, (double)s->bins[i]);
        plot_cover(bars, PLOT_X, first + (double)i * width + room);
    }
    g_autofree char *caption = g_strdup_printf(
        "%s: minimum %s, median %s, 99th percentile %s. A bar is %s wide.",
        page_count(p, s->row->finished, noun), page_count(p, s->row->elapsed.min_cycles, NULL),
        page_count(p, s->row->p50_cycles, NULL), page_count(p, s->row->p99_cycles, NULL),
        page_count(p, s->bin_cycles, "cycle"));
    page_plot(p, bars, caption, "%s: histogram", s->o->name);
}

static void draw_values(const series_set *set, const series *s, page *p)
{
    plot *steps = plot_new(PLOT_HALF_PIXELS, 260, true);
    ruler_draw(set->run, steps);
    const value_field *f = s->o->fields;
    bool whole = true;
    for (uint32_t i = 0; i < s->o->field_count; i++)
        whole = whole && !value_is_real(&f[i]);
    plot_label(steps, PLOT_Y, "value", whole ? PLOT_WHOLE : 0);
    for (uint32_t i = 0;
         s->o->field_count == 1 && f->enumerator_count <= 10 && i < f->enumerator_count; i++)
        plot_tick(steps, PLOT_Y, (double)f->enumerators[i].value, f->enumerators[i].name);
    if (s->strips[MOST_SCALARS])
        strip_draw_dots(s->strips[MOST_SCALARS], steps, set->run->units_per_cycle, "the others",
                        PLOT_GREY);
    for (size_t i = 0; i < MOST_SCALARS && s->strips[i]; i++) {
        g_autoptr(GString) path = g_string_new(NULL);
        value_append_path(path, &f[s->fields[i]], s->elements[i]);
        strip_draw_steps(s->strips[i], steps, set->run->units_per_cycle,
                         path->len ? path->str : NULL, plot_colour(i));
    }
    g_autoptr(GString) caption = g_string_new(page_count(p, s->row->writes, "write"));
    if (s->o->access & OBJECT_READS)
        g_string_append_printf(caption, " and %s", page_count(p, s->row->reads, "read"));
    if (s->row->accesses_unknown)
        g_string_assign(caption, "An unknown number of accesses");
    if (s->row->values.any) {
        value_append(g_string_append(caption, "; lowest "), f, s->row->values.lowest, NULL);
        value_append(g_string_append(caption, ", highest "), f, s->row->values.highest, NULL);
    }
    if (s->undrawn > 0)
        g_string_append_printf(caption, ". Not drawn, as unknown, NaN or beyond 1e300: %s",
                               page_count(p, s->undrawn, "value"));
    page_plot(p, steps, g_string_append_c(caption, '.')->str, "%s over time", s->o->name);
}

void series_draw(const series_set *set, page *p)
{
    for (int variables = 0; variables <= 1; variables++) {
        const GPtrArray *chosen = set->chosen[variables];
        if (chosen->len > 0)
            page_section(p, variables ? "Variables" : "Times");
        if (chosen->len < set->candidates[variables])
            page_text(p,
                      "These are the %u of %zu %s. The table has the maximum of each, and --plot "
                      "NAME draws others.",
                      chosen->len, set->candidates[variables],
                      variables ? "that were named first" : "with the most time in total");
        for (guint i = 0; i < chosen->len; i++) {
            const series *s = chosen->pdata[i];
            const char *noun = s->o->kind == OBJECT_SPAN ? "span" : "call";
            if (variables) {
                draw_values(set, s, p);
            } else {
                draw_times(set, s, noun, p);
                draw_histogram(s, noun, p);
            }
        }
    }
}
