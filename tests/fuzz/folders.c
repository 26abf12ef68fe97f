/* SPDX-License-Identifier: Apache-2.0 */
/* Harnesses for result folders, and for what `compare` takes as a baseline. */
#include "tests/fuzz/fuzz.h"

#include "host/results/folder.h"
#include "host/results/seal.h"

#define SAMPLES "results/s-w/0000005.samples.csv"

/* A file of the fixture folder, which is a copy of the one under "kept". */
typedef struct {
    const char *path;
    bool in_lines; /* It has a document on each. */
} document;

static json_t *load(const document *d)
{
    g_autofree char *path = g_build_filename("kept", d->path, NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", d->in_lines ? -1 : 1);
    json_t *all = json_array();
    for (char **line = lines; *line != NULL; line++)
        g_assert_true(json_array_append_new(all, json_loads(*line, 0, NULL)) == 0);
    return all;
}

static void store(const document *d, const json_t *all)
{
    FILE *out = fopen(d->path, "we");
    g_assert_nonnull(out);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *value = json_array_get(all, i);
        /* Under a right check sum, edits reach the code behind it. */
        if (json_object_get(value, SEAL_MEMBER) != NULL) {
            seal_write(out, value, JSON_COMPACT);
        } else {
            json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
            fputc('\n', out);
        }
    }
    fclose(out);
}

static void edit_documents(const fuzz_input *in, const document *documents, size_t count)
{
    g_autoptr(json_t) all = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(all, load(&documents[i]));
    fuzz_input script = *in;
    for (edit step; edits_next(&script, &step);)
        edits_change_json(json_array_get(all, (step.action >> 8) % count), &step);
    for (size_t i = 0; i < count; i++)
        store(&documents[i], json_array_get(all, i));
}

void fuzz_results(const fuzz_input *in)
{
    static const document whole[] = {{"results/" FOLDER_MANIFEST, false},
                                     {"results/" FOLDER_CONFIGURATIONS, true},
                                     {"results/" FOLDER_HOST, false},
                                     {"baseline.json", false}};
    static const document shard[] = {{"shard/" FOLDER_MANIFEST, false},
                                     {"shard/s-w/0000000.jsonl", true}};
    const char *const ways[][8] = {
        {"merge", "shard", "-o", "merged", "--force"},
        {"report", "results", "-o", "output.html", "--force"},
        {"compare", "kept/results", "results", "--max-regress", "2%"},
        {"compare", "results", "baseline.json", "--allow-unlike", "--junit=output.xml", "--force"},
    };
    /* The text is either a boot's samples, which a report reads, or a script of edits. */
    g_autofree char *samples = NULL;
    size_t size_bytes = 0;
    g_assert_true(g_file_get_contents("kept/" SAMPLES, &samples, &size_bytes, NULL));
    bool is_script = in->fixture % 4 != 1;
    fuzz_save(is_script ? &(fuzz_input){0, 0, (uint8_t *)samples, size_bytes} : in, SAMPLES);
    const fuzz_input *script = is_script ? in : &(fuzz_input){0};
    if (in->way % G_N_ELEMENTS(ways) == 0)
        edit_documents(script, shard, G_N_ELEMENTS(shard));
    else
        edit_documents(script, whole, G_N_ELEMENTS(whole));
    fuzz_command(FUZZ_PICK(ways, in->way));
}

void fuzz_baseline(const fuzz_input *in)
{
    const char *path = fuzz_save(in, "input.json");
    FUZZ_COMMAND("compare", in->way % 2 ? path : "baseline.json", path, "--max-regress",
                 "10cycles");
}
