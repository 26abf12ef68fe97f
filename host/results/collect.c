/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the boots' results into one file, in the order of the configurations. */
#include "host/results/collect.h"

#include "host/error.h"
#include "host/results/draft.h"
#include "host/results/results.h"
#include "host/results/seal.h"

#include <inttypes.h>

/* A boot whose file is being read. */
typedef struct {
    uint64_t boot;
    long offset; /* 0 once the file has no more. */
} lane;

static bool is_sound(const char *line, ssize_t length)
{
    return length > 0 && line[length - 1] == '\n' && seal_holds(line);
}

uint64_t collect_count(const char *path)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return 0;
    g_autofree char *line = NULL;
    size_t room = 0;
    uint64_t count = 0;
    bool sound = true;
    for (ssize_t length; sound && (length = getline(&line, &room, in)) > 0; count++)
        sound = is_sound(line, length);
    fclose(in);
    return sound ? count : 0;
}

static bool copy_line(const char *path, uint64_t configuration, lane *l, FILE *out, GError **error)
{
    g_autofree char *start = g_strdup_printf("{\"configuration\":%" PRIu64 ",", configuration);
    g_autofree char *line = NULL;
    size_t room = 0;
    FILE *in = fopen(path, "re");
    ssize_t length = in && fseek(in, l->offset, SEEK_SET) == 0 ? getline(&line, &room, in) : -1;
    if (in) {
        l->offset = length <= 0 || fgetc(in) == EOF ? 0 : l->offset + length;
        fclose(in);
    }
    if (!is_sound(line, length) || !g_str_has_prefix(line, start)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s lacks configuration %" PRIu64 "; run again with --resume", path,
                    configuration);
        return false;
    }
    fputs(line, out);
    return true;
}

/* Where ranges lie within the stepped one, as many boots as its stride are read in turn. */
static bool collect_sweep(const char *root, const json_t *entry, FILE *out, GError **error)
{
    uint64_t first = (uint64_t)results_integer(entry, "first");
    uint64_t count = (uint64_t)results_integer(entry, "configurations");
    uint64_t stride = (uint64_t)MAX(1, results_integer(entry, "boot_stride"));
    g_autoptr(GArray) lanes = g_array_new(FALSE, TRUE, sizeof(lane));
    for (uint64_t i = 0; i < count; i++) {
        if (i < stride)
            g_array_set_size(lanes, lanes->len + 1);
        lane *l = &g_array_index(lanes, lane, i % stride);
        if (l->offset == 0)
            l->boot = first + i;
        g_autofree char *path =
            folder_boot_path(root, results_text(entry, "results"), l->boot, "jsonl");
        if (!copy_line(path, first + i, l, out, error))
            return false;
    }
    return true;
}

bool collect_results(const folder *f, const json_t *manifest, GError **error)
{
    g_autofree char *root = folder_path(f, NULL), *path = folder_path(f, FOLDER_CONFIGURATIONS);
    g_autoptr(draft) all = draft_new(path, error);
    if (!all)
        return false;
    const json_t *sweeps = json_object_get(manifest, "sweeps");
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        if (!collect_sweep(root, json_array_get(sweeps, i), all->file, error))
            return false;
    return draft_publish(all, error);
}
