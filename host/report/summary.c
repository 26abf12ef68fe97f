/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of a suite: its plan, and the summary of a result folder. */
#include "host/report/summary.h"

#include "host/error.h"
#include "host/results/draft.h"
#include "host/results/folder.h"

#include <inttypes.h>

enum {
    MAX_HELD_ROWS = 20000,
    STREAM_WIDTH = 10,
    MAX_NOTES = 10
};

static const table_column result_columns[] = {
    {"name", TABLE_LEFT | TABLE_OPTIONAL, 16, NULL},
    {"samples", 0, 0, "n"},
    {"min", 0, STREAM_WIDTH, NULL},
    {"mean", 0, STREAM_WIDTH, NULL},
    {"p99", TABLE_DATA_ONLY, 0, NULL},
    {"max", 0, STREAM_WIDTH, NULL},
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
    bool with_results, aligned;
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_int_t integer_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool differ(const json_t *sweeps, const char *key)
{
    for (size_t i = 1; i < json_array_size(sweeps); i++)
        if (g_strcmp0(text_of(json_array_get(sweeps, i), key),
                      text_of(json_array_get(sweeps, 0), key)))
            return true;
    return false;
}

/* With `sweeps`, it has results too, and its aligned form leaves out what never varies. */
static summary_table *create(FILE *out, table_format format, json_t *parameters,
                             const json_t *sweeps, uint64_t configurations)
{
    summary_table *s = g_new(summary_table, 1);
    *s = (summary_table){.columns = g_array_new(FALSE, FALSE, sizeof(table_column)),
                         .parameters = json_incref(parameters),
                         .with_results = sweeps != NULL,
                         .aligned = format == TABLE_ALIGNED};
    static const char *const places[] = {"suite", "sweep"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        bool shown = !sweeps || differ(sweeps, places[i]);
        table_column c = {places[i], shown ? TABLE_LEFT : TABLE_DATA_ONLY, STREAM_WIDTH, NULL};
        g_array_append_val(s->columns, c);
    }
    const char *name;
    json_t *varies;
    json_object_foreach(parameters, name, varies)
    {
        table_column c = {name, !sweeps || json_is_true(varies) ? 0 : TABLE_DATA_ONLY, STREAM_WIDTH,
                          NULL};
        g_array_append_val(s->columns, c);
    }
    if (sweeps)
        g_array_append_vals(s->columns, result_columns, G_N_ELEMENTS(result_columns));
    s->t = (configurations > MAX_HELD_ROWS ? table_new_stream : table_new)(
        out, format, &g_array_index(s->columns, table_column, 0), s->columns->len);
    return s;
}

summary_table *summary_new_plan(FILE *out, table_format format, json_t *parameters,
                                uint64_t configurations)
{
    return create(out, format, parameters, NULL, configurations);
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

static void put_results(const summary_table *s, const json_t *c, size_t index)
{
    table *t = s->t;
    const json_t *all = json_object_get(c, "series"), *series = json_array_get(all, index);
    /* The aligned form names the function only where there is a choice. */
    bool named = !s->aligned || json_array_size(all) > 1;
    table_text(t, !named ? NULL : series ? text_of(series, "name") : "benchmarked_code");
    table_signed(t, integer_of(series, "samples"));
    put_member(t, series, "min");
    table_mean(t, integer_of(series, "sum"), (uint64_t)integer_of(series, "samples"));
    put_member(t, series, "p99");
    put_member(t, series, "max");
    uint64_t periods = index == 0 ? (uint64_t)integer_of(c, "periods") : 0;
    table_mean(t, integer_of(c, "baseline_sum"), periods);
    table_mean(t, (__int128)integer_of(c, "period_sum") - integer_of(c, "baseline_sum"), periods);
    put_member(t, series, "cold");
    put_member(t, c, "configuration");
    const char *status = text_of(c, "status");
    table_text(t, s->aligned && g_strcmp0(status, "ok") == 0 ? NULL : status);
    put_member(t, c, "note");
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

static void judge(const summary_table *s, const json_t *c, summary_verdict *verdict)
{
    const char *status = text_of(c, "status");
    verdict->configurations++;
    if (g_str_equal(status, "ok"))
        return;
    *(g_str_equal(status, "failed") ? &verdict->failed : &verdict->unsound) += 1;
    if (!verdict->notes || verdict->failed + verdict->unsound > MAX_NOTES)
        return;
    g_string_append_printf(verdict->notes, "\n  %s.%s", text_of(c, "suite"), text_of(c, "sweep"));
    const char *name;
    json_t *varies;
    json_object_foreach(s->parameters, name, varies)
    {
        const json_t *value = json_object_get(json_object_get(c, "parameters"), name);
        g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        if (text && json_is_true(varies))
            g_string_append_printf(verdict->notes, " %s=%s", name, text);
    }
    g_string_append_printf(verdict->notes, ": %s", text_of(c, "note"));
}

static bool add_all(summary_table *s, const char *path, FILE *in, summary_verdict *verdict,
                    GError **error)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    for (uint64_t number = 1; getline(&line, &room, in) > 0; number++) {
        g_autoptr(json_t) c = json_loads(line, 0, NULL);
        if (!text_of(c, "suite") || !text_of(c, "sweep") || !text_of(c, "status") ||
            !text_of(c, "note")) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s:%" PRIu64 ": the results are damaged; run the suite again with --force",
                        path, number);
            return false;
        }
        judge(s, c, verdict);
        if (!summary_add(s, c))
            break;
    }
    return ferror(in) ? draft_fail(path, "read it", error) : summary_finish(s, error);
}

bool summary_write(const char *path, FILE *out, table_format format, summary_verdict *verdict,
                   GError **error)
{
    g_autoptr(json_t) manifest = folder_read_manifest(path, error);
    if (!manifest)
        return false;
    g_autofree char *file = g_build_filename(path, FOLDER_CONFIGURATIONS, NULL);
    FILE *in = fopen(file, "re");
    if (!in)
        return draft_fail(file, "read it", error);

    const json_t *sweeps = json_object_get(manifest, "sweeps");
    uint64_t count = 0;
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        count += (uint64_t)integer_of(json_array_get(sweeps, i), "configurations");
    g_autoptr(summary_table) s =
        create(out, format, json_object_get(manifest, "parameters"), sweeps, count);
    bool written = add_all(s, file, in, verdict, error);
    fclose(in);
    return written;
}
