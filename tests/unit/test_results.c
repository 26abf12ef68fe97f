/* SPDX-License-Identifier: Apache-2.0 */
/* Reading a result folder that is written out here by hand. */
#include "host/results/samples.h"
#include "host/results/seal.h"

#include <glib/gstdio.h>

#define LINE(number)                                                                               \
    "{\"configuration\":" #number                                                                  \
    ",\"suite\":\"s\",\"sweep\":\"1\",\"boot\":4,\"status\":\"ok\",\"note\":\"\","                 \
    "\"parameters\":{}}\n"
#define MANIFEST(version)                                                                          \
    "{\"format\":\"bystander-results\",\"version\":" #version                                      \
    ",\"bystander\":\"0.1.0\",\"suite_sha256\":\"\",\"images_sha256\":\"\",\"platform\":\"p\","    \
    "\"clock_hz\":1,\"compiler\":\"cc\",\"parameters\":{},\"metrics\":[],\"sweeps\":[{"            \
    "\"suite\":\"s\",\"sweep\":\"1\",\"description\":\"\",\"limits\":[],\"boot_stride\":1,"        \
    "\"results\":\"r\",\"first\":4,\"configurations\":2}]}"

static const char *const names[] = {"plain", "f<a,b>", "operator\"\"_x", "=odd", "'quoted"};

typedef struct {
    const results *r;
    size_t samples;
} reading;

/* Seals each line; those of configurations get the `sums` of their samples. */
static void save(const char *root, const char *name, const char *text, const uint32_t *sums)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    FILE *out = fopen(path, "we");
    for (size_t i = 0; lines[i] != NULL && *lines[i] != '\0'; i++) {
        g_autoptr(json_t) value = json_loads(lines[i], 0, NULL);
        if (sums != NULL)
            json_object_set_new(value, "samples_crc32", json_integer(sums[i]));
        seal_write(out, value, JSON_COMPACT);
    }
    fclose(out);
}

static void save_samples(const char *root, uint32_t *sums)
{
    g_autofree char *place = g_build_filename(root, "r", NULL);
    g_autofree char *path = g_build_filename(place, "0000004.samples.csv", NULL);
    g_assert_cmpint(g_mkdir(place, 0700), ==, 0);
    FILE *out = fopen(path, "we");
    fputs(SAMPLES_HEADER, out);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        samples_write(out, &(sample){i < 2 ? 4 : 5, i, i % 2, names[i], UINT64_MAX - i},
                      &sums[i >= 2]);
    fclose(out);
}

static void take_sample(void *context, const sample *s)
{
    size_t i = ((reading *)context)->samples++;
    g_assert_cmpuint(s->iteration, ==, i);
    g_assert_cmpstr(s->name, ==, names[i]);
    g_assert_cmpuint(s->measured, ==, i % 2);
    g_assert_cmpuint(s->cycles, ==, UINT64_MAX - i);
}

static bool take_configuration(void *context, json_t *configuration, json_t *entry)
{
    const reading *in = context;
    g_assert_true(samples_each(in->r, configuration, entry, take_sample, context, NULL));
    return true;
}

static void test_folder(void)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    save(root, FOLDER_MANIFEST, MANIFEST(1), NULL);
    g_assert_null(results_open(root, NULL));
    uint32_t sums[2] = {0};
    save_samples(root, sums);
    save(root, FOLDER_CONFIGURATIONS, LINE(4) LINE(5), sums);
    g_autoptr(results) r = results_open(root, NULL);
    g_assert_nonnull(r);
    reading in = {r, 0};
    g_assert_true(results_each(r, take_configuration, &in, NULL));
    g_assert_cmpuint(in.samples, ==, G_N_ELEMENTS(names));

    g_autoptr(GError) error = NULL;
    in.samples = 0;
    save(root, FOLDER_CONFIGURATIONS, LINE(4), sums);
    g_assert_false(results_each(r, take_configuration, &in, &error));
    g_assert_nonnull(strstr(error->message, FOLDER_CONFIGURATIONS ":2: "));
    save(root, FOLDER_MANIFEST, MANIFEST(2), NULL);
    g_assert_null(results_open(root, NULL));
    folder_remove_tree(root, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/results/folder", test_folder);
    return g_test_run();
}
