/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of a suite: its plan, and the summary of a result folder. */
#include "host/report/summary.h"

#include "host/results/trend.h"
#include "host/units.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_HELD_ROWS = 20000,
    STREAM_WIDTH = 10,
    MAX_NOTES = 10
};

static const table_column result_columns[] = {
    {"name", TABLE_KEY | TABLE_LEFT | TABLE_OPTIONAL, 16, NULL},
    {"samples", 0, 0, "n"},
    {"min", 0, STREAM_WIDTH, NULL},
    {"mean", 0, STREAM_WIDTH, NULL},
    {"p99", TABLE_DATA_ONLY, 0, NULL},
    {"max", 0, STREAM_WIDTH, NULL},
    {"max time", TABLE_ALIGNED_ONLY | TABLE_OPTIONAL, STREAM_WIDTH, NULL},
    {"baseline", TABLE_DATA_ONLY, 0, NULL},
    {"normalized", 0, 0, NULL},
    {"cold", TABLE_DATA_ONLY, 0, NULL},
    {"configuration", TABLE_DATA_ONLY, 0, NULL},
    {"status", TABLE_LEFT | TABLE_OPTIONAL, 0, NULL},
    {"note", TABLE_DATA_ONLY, 0, NULL},
};

struct summary_table {
    table *t;
    GArray *columns;
    json_t *parameters;
    const json_t *manifest, *metrics;
    bool with_results, aligned;
};

static bool differ(const json_t *sweeps, const char *key)
{
    for (size_t i = 1; i < json_array_size(sweeps); i++)
        if (g_strcmp0(results_text(json_array_get(sweeps, i), key),
                      results_text(json_array_get(sweeps, 0), key)))
            return true;
    return false;
}

/* With a manifest, it has results too, and its aligned form leaves out what never varies. */
static summary_table *create(FILE *out, table_format format, json_t *parameters,
                             const json_t *manifest, uint64_t configurations)
{
    const json_t *sweeps = json_object_get(manifest, "sweeps");
    summary_table *s = g_new(summary_table, 1);
    *s = (summary_table){.columns = g_array_new(FALSE, FALSE, sizeof(table_column)),
                         .parameters = json_incref(parameters),
                         .manifest = manifest,
                         .metrics = json_object_get(manifest, "metrics"),
                         .with_results = sweeps != NULL,
                         .aligned = table_is_for_people(format)};
    static const char *const places[] = {"suite", "sweep"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        bool shown = !sweeps || differ(sweeps, places[i]);
        table_column c = {places[i], TABLE_KEY | (shown ? TABLE_LEFT : TABLE_DATA_ONLY),
                          STREAM_WIDTH, NULL};
        g_array_append_val(s->columns, c);
    }
    const char *name;
    json_t *varies;
    json_object_foreach(parameters, name, varies)
    {
        table_column c = {name, !sweeps || json_is_true(varies) ? TABLE_KEY : TABLE_DATA_ONLY,
                          STREAM_WIDTH, NULL};
        g_array_append_val(s->columns, c);
    }
    if (sweeps)
        g_array_append_vals(s->columns, result_columns, G_N_ELEMENTS(result_columns));
    for (size_t i = 0; i < json_array_size(s->metrics); i++) {
        const char *metric = json_string_value(json_array_get(s->metrics, i));
        table_column c = {metric ? metric : "", 0, STREAM_WIDTH, NULL};
        g_array_append_val(s->columns, c);
    }
    s->t = (configurations > MAX_HELD_ROWS ? table_new_stream : table_new)(
        out, format, &g_array_index(s->columns, table_column, 0), s->columns->len);
    return s;
}

summary_table *summary_new_plan(FILE *out, table_format format, json_t *parameters,
                                uint64_t configurations)
{
    return create(out, format, parameters, NULL, configurations);
}

summary_table *summary_new(const results *r, FILE *out, table_format format,
                           uint64_t configurations)
{
    json_t *manifest = results_manifest(r);
    return create(out, format, json_object_get(manifest, "parameters"), manifest, configurations);
}

static void put_member(table *t, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_integer(value))
        table_signed(t, json_integer_value(value));
    else if (json_is_real(value))
        table_real(t, json_real_value(value));
    else
        table_text(t, json_string_value(value));
}

static void put_statistic(table *t, const json_t *c, size_t series, const char *name)
{
    results_figure figure = results_statistic(c, series, name);
    table_mean(t, figure.sum, figure.count);
}

/* People see five digits; files have them all. */
static void put_metrics(const summary_table *s, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(s->metrics); i++) {
        const json_t *value =
            json_object_get(values, json_string_value(json_array_get(s->metrics, i)));
        double number = json_number_value(value);
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        if (s->aligned && fabs(number) < 1e15)
            number = g_ascii_strtod(
                g_ascii_formatd(text, sizeof text, fabs(number) < 1e4 ? "%.5g" : "%.0f", number),
                NULL);
        if (value)
            table_real(s->t, number);
        else
            table_empty(s->t);
    }
}

/* By the clock of the configuration's sweep, which is the last that begins no later. */
static void put_time(const summary_table *s, const json_t *c, const json_t *cycles)
{
    const json_t *sweeps = json_object_get(s->manifest, "sweeps");
    size_t index = s->aligned ? json_array_size(sweeps) : 0;
    while (index > 0 && results_integer(json_array_get(sweeps, --index), "first") >
                            results_integer(c, "configuration"))
        ;
    json_int_t own_hz = results_integer(json_array_get(sweeps, index), "clock_hz");
    json_int_t clock_hz = own_hz > 0 ? own_hz : results_integer(s->manifest, "clock_hz");
    g_autofree char *time =
        s->aligned && cycles && clock_hz > 0
            ? units_format_time((uint64_t)json_integer_value(cycles), (uint64_t)clock_hz)
            : NULL;
    table_text(s->t, time);
}

static void put_results(const summary_table *s, const json_t *c, size_t index)
{
    table *t = s->t;
    const json_t *all = json_object_get(c, "series"), *series = json_array_get(all, index);
    /* The aligned form names the function only where there is a choice. */
    bool named = !s->aligned || json_array_size(all) > 1;
    table_text(t, !named ? NULL : series ? results_text(series, "name") : "benchmarked_code");
    table_signed(t, results_integer(series, "samples"));
    put_member(t, series, "min");
    put_statistic(t, c, index, "mean");
    put_member(t, series, "p99");
    put_member(t, series, "max");
    put_time(s, c, json_object_get(series, "max"));
    put_statistic(t, c, index, "baseline");
    put_statistic(t, c, index, "normalized");
    put_member(t, series, "cold");
    put_member(t, c, "configuration");
    const char *status = results_text(c, "status");
    table_text(t, s->aligned && g_strcmp0(status, "ok") == 0 ? NULL : status);
    put_member(t, c, "note");
    put_metrics(s, index == 0 ? json_object_get(c, "metrics") : NULL);
}

bool summary_add(summary_table *s, const json_t *c)
{
    const json_t *values = json_object_get(c, "parameters");
    size_t rows = MAX(1, json_array_size(json_object_get(c, "series")));
    for (size_t row = 0; row < rows; row++) {
        put_member(s->t, c, "suite");
        put_member(s->t, c, "sweep");
        for (void *at = json_object_iter(s->parameters); at;
             at = json_object_iter_next(s->parameters, at))
            put_member(s->t, values, json_object_iter_key(at));
        if (s->with_results)
            put_results(s, c, row);
        if (!table_end_row(s->t))
            return false;
    }
    return true;
}

bool summary_finish(summary_table *s, GError **error)
{
    return table_finish(s->t, error);
}

void summary_free(summary_table *s)
{
    if (!s)
        return;
    table_free(s->t);
    g_array_unref(s->columns);
    json_decref(s->parameters);
    g_free(s);
}

typedef struct {
    const results *r;
    summary_table *table;
    summary_verdict *verdict;
} summing;

static bool take_configuration(void *context, json_t *c, json_t *entry G_GNUC_UNUSED)
{
    const summing *s = context;
    summary_verdict *verdict = s->verdict;
    const char *status = results_text(c, "status");
    verdict->configurations++;
    if (!g_str_equal(status, "ok")) {
        *(g_str_equal(status, "failed") ? &verdict->failed : &verdict->unsound) += 1;
        if (verdict->notes && verdict->failed + verdict->unsound <= MAX_NOTES) {
            g_autofree char *label = results_label(s->r, c, NULL);
            g_string_append_printf(verdict->notes, "\n  %s: %s", label, results_text(c, "note"));
        }
    }
    return summary_add(s->table, c);
}

bool summary_write(const results *r, FILE *out, table_format format, summary_verdict *verdict,
                   GError **error)
{
    g_autoptr(summary_table) t = summary_new(r, out, format, results_count(r));
    summing s = {r, t, verdict};
    return results_each(r, take_configuration, &s, error) && summary_finish(t, error);
}

typedef struct {
    table *t;
    GString *notes;
    uint64_t count;
} anomaly_list;

static void take_anomaly(void *context, const trend_anomaly *a)
{
    anomaly_list *list = context;
    table_unsigned(list->t, a->configuration);
    table_text(list->t, a->label);
    table_text(list->t, a->name);
    table_text(list->t, a->kind);
    table_text(list->t, a->axis);
    table_real(list->t, a->value);
    table_real(list->t, a->mean_cycles);
    table_real(list->t, round(a->trend_cycles));
    table_text(list->t, a->words);
    table_end_row(list->t);
    bool named = !g_str_equal(a->name, "benchmarked_code");
    if (++list->count <= MAX_NOTES)
        g_string_append_printf(list->notes, "\n  %s%s%s, %s at %s", a->label, named ? " " : "",
                               named ? a->name : "", a->kind, a->words);
}

bool summary_write_anomalies(const results *r, FILE *out, GString *notes, GError **error)
{
    static const table_column columns[] = {
        {.name = "configuration"}, {.name = "curve"},     {.name = "name"},
        {.name = "kind"},          {.name = "parameter"}, {.name = "value"},
        {.name = "mean"},          {.name = "trend"},     {.name = "note"}};
    g_autoptr(table) t = table_new_stream(out, TABLE_CSV, columns, G_N_ELEMENTS(columns));
    anomaly_list list = {t, notes, 0};
    if (!trend_find(r, take_anomaly, &list, error))
        return false;
    if (list.count > MAX_NOTES)
        g_string_append_printf(notes, "\n  and %" PRIu64 " more, in " FOLDER_ANOMALIES,
                               list.count - MAX_NOTES);
    return table_finish(t, error);
}
