/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a finished result folder, in flat memory. */
#include "host/results/results.h"

#include "host/error.h"
#include "host/results/seal.h"
#include "host/results/shape.h"

#include <inttypes.h>
#include <math.h>

struct results {
    char *path, *lines_path;
    json_t *manifest;
};

const char *const results_statistics[] = {"samples", "min",      "mean",       "p99", "max",
                                          "cold",    "baseline", "normalized", NULL};

const char *results_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_int_t results_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

results *results_open(const char *path, GError **error)
{
    g_autoptr(results) r = g_new0(results, 1);
    r->path = g_strdup(path);
    r->lines_path = g_build_filename(path, FOLDER_CONFIGURATIONS, NULL);
    r->manifest = folder_read_manifest(path, error);
    if (!r->manifest)
        return NULL;
    if (g_file_test(r->lines_path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&r);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s %s", path,
                json_object_get(r->manifest, "shard")
                    ? "is one shard of a run; join the shards with 'bystander merge'"
                    : "is unfinished; finish it with 'bystander run --resume'");
    return NULL;
}

void results_free(results *r)
{
    if (!r)
        return;
    g_free(r->path);
    g_free(r->lines_path);
    json_decref(r->manifest);
    g_free(r);
}

json_t *results_manifest(const results *r)
{
    return r->manifest;
}

uint64_t results_count(const results *r)
{
    const json_t *sweeps = json_object_get(r->manifest, "sweeps");
    uint64_t count = 0;
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        count += (uint64_t)results_integer(json_array_get(sweeps, i), "configurations");
    return count;
}

static bool read_lines(const results *r, FILE *in, results_sink *sink, void *context,
                       GError **error)
{
    const json_t *sweeps = json_object_get(r->manifest, "sweeps");
    g_autofree char *line = NULL;
    size_t room = 0;
    uint64_t number = 1;
    for (size_t i = 0; i < json_array_size(sweeps); i++) {
        json_t *entry = json_array_get(sweeps, i);
        json_int_t first = results_integer(entry, "first");
        for (json_int_t j = 0; j < results_integer(entry, "configurations"); j++, number++) {
            g_autoptr(json_t) c = getline(&line, &room, in) > 0 ? json_loads(line, 0, NULL) : NULL;
            const char *unfit = shape_of_configuration(c);
            if (!unfit && results_integer(c, "configuration") - j != first)
                unfit = "configuration";
            if (!unfit && !seal_holds(line))
                unfit = SEAL_MEMBER;
            if (unfit) {
                g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                            "%s:%" PRIu64 ": the results are damaged, at '%s'; run the suite "
                            "again with --resume",
                            r->lines_path, number, unfit);
                return false;
            }
            if (!sink(context, c, entry))
                return true;
        }
    }
    return true;
}

bool results_each(const results *r, results_sink *sink, void *context, GError **error)
{
    FILE *in = fopen(r->lines_path, "re");
    if (!in)
        return host_fail_errno(r->lines_path, "read it", error);
    bool read = read_lines(r, in, sink, context, error);
    fclose(in);
    return read;
}

char *results_boot_path(const results *r, const json_t *configuration, const json_t *sweep_entry,
                        const char *suffix)
{
    return folder_boot_path(r->path, results_text(sweep_entry, "results"),
                            (uint64_t)results_integer(configuration, "boot"), suffix);
}

void results_append_parameter(GString *label, const char *name, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    const char *word = json_string_value(value);
    bool plain =
        word && *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")];
    g_string_append_printf(label, " %s=%s", name, plain ? word : text);
}

char *results_label(const results *r, const json_t *configuration, const char *except)
{
    GString *label = g_string_new(NULL);
    g_string_printf(label, "%s.%s", results_text(configuration, "suite"),
                    results_text(configuration, "sweep"));
    const char *name;
    json_t *varies;
    json_object_foreach(json_object_get(r->manifest, "parameters"), name, varies)
    {
        const json_t *value = json_object_get(json_object_get(configuration, "parameters"), name);
        if (!value || !json_is_true(varies) || !g_strcmp0(name, except))
            continue;
        results_append_parameter(label, name, value);
    }
    return g_string_free(label, FALSE);
}

results_figure results_statistic(const json_t *configuration, size_t series, const char *name)
{
    const json_t *row = json_array_get(json_object_get(configuration, "series"), series);
    results_figure figure = {results_integer(configuration, "baseline_sum"),
                             series ? 0 : (uint64_t)results_integer(configuration, "periods")};
    if (g_str_equal(name, "baseline"))
        return figure;
    if (g_str_equal(name, "normalized")) {
        figure.sum = results_integer(configuration, "period_sum") - figure.sum;
        return figure;
    }
    bool mean = g_str_equal(name, "mean");
    const json_t *value = json_object_get(row, mean ? "sum" : name);
    if (!json_is_integer(value))
        return (results_figure){0, 0};
    return (results_figure){json_integer_value(value),
                            mean ? (uint64_t)results_integer(row, "samples") : 1};
}

double results_real(results_figure figure)
{
    return figure.count ? (double)figure.sum / (double)figure.count : (double)NAN;
}
