/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the shards of one run into the result folder that one machine would have made. */
#include "host/results/merge.h"

#include "host/error.h"
#include "host/results/boot_files.h"
#include "host/results/collect.h"
#include "host/results/draft.h"
#include "host/results/results.h"

#include <glib/gstdio.h>

#define REFUSE(error, ...)                                                                         \
    (g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, __VA_ARGS__), false)

enum {
    MAX_NAMED = 20
};

typedef struct {
    const char *first_path;
    json_t *manifest; /* The first shard's, without its "shard". */
    GPtrArray *paths; /* By number; NULL for a shard not yet seen. */
    json_t *hosts;
} gathering;

static bool check_apart(const char *shard, const char *output, GError **error)
{
    g_autofree char *from = realpath(shard, NULL), *to = realpath(output, NULL);
    size_t length = to ? strlen(to) : 0;
    bool within =
        from && to && g_str_has_prefix(from, to) && (from[length] == '/' || !from[length]);
    return !within || REFUSE(error, "the output %s holds the shard %s; name another folder with -o",
                             output, shard);
}

/* Damage is found before any earlier output is given up. */
static bool check_boots(const char *shard, const json_t *manifest, GError **error)
{
    g_autoptr(GPtrArray) names = folder_sweep_names(manifest);
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *place = g_build_filename(shard, names->pdata[i], NULL);
        g_autoptr(GDir) dir = g_dir_open(place, 0, NULL);
        for (const char *name; dir && (name = g_dir_read_name(dir));) {
            g_autofree char *path = g_build_filename(place, name, NULL);
            if (!g_str_has_suffix(name, ".jsonl") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
                continue;
            g_autofree char *hurt =
                collect_count(path) ? boot_files_find_hurt(path) : g_strdup(path);
            if (hurt)
                return REFUSE(error, "%s is %s; run that shard again with --resume", hurt,
                              g_file_test(hurt, G_FILE_TEST_EXISTS) ? "damaged" : "missing");
        }
    }
    return true;
}

static bool check_contents(const char *shard, const json_t *manifest, const json_t *host,
                           GError **error)
{
    const char *noted = json_string_value(json_object_get(host, FOLDER_CONTENTS));
    if (!noted)
        return true;
    g_autofree char *found = boot_files_digest_all(shard, manifest, error);
    return found &&
           (!g_strcmp0(found, noted) ||
            REFUSE(error,
                   "%s is not as its run left it: a boot's results, a file in " FOLDER_BUILDS
                   "/ or " FOLDER_SUITE
                   " is missing or has changed; run that shard again with --resume",
                   shard));
}

static bool admit(gathering *g, const char *path, GError **error)
{
    g_autoptr(json_t) manifest = folder_read_manifest(path, error);
    if (!manifest)
        return false;
    json_int_t number = results_integer(json_object_get(manifest, "shard"), "number");
    json_int_t count = results_integer(json_object_get(manifest, "shard"), "count");
    if (number < 1 || number > count || count > FOLDER_MAX_SHARDS)
        return REFUSE(
            error, "%s is a whole run, and no shard; shards come from 'bystander run --shard K/N'",
            path);
    json_object_del(manifest, "shard");
    if (!g->manifest) {
        g->manifest = json_incref(manifest);
        g->first_path = path;
        g_ptr_array_set_size(g->paths, (int)count);
    }
    const char *key = count != g->paths->len ? "shard" : folder_difference(g->manifest, manifest);
    if (key)
        return REFUSE(error,
                      "%s is a shard of another run than %s: '%s' differs in their " FOLDER_MANIFEST
                      "; run all shards with the same suite, sources, options and compiler",
                      path, g->first_path, key);
    if (g->paths->pdata[number - 1])
        return REFUSE(error, "shard %d/%u is repeated, as %s and %s; give it once", (int)number,
                      g->paths->len, (const char *)g->paths->pdata[number - 1], path);
    g->paths->pdata[number - 1] = (char *)path;
    if (!check_boots(path, manifest, error))
        return false;

    g_autofree char *file = g_build_filename(path, FOLDER_HOST, NULL);
    json_t *host = json_load_file(file, 0, NULL);
    if (json_array_append_new(g->hosts, host) != 0)
        return REFUSE(error, "%s, shard %d/%u, is unfinished; run it again with --resume", path,
                      (int)number, g->paths->len);
    return check_contents(path, manifest, host, error);
}

static bool check_all_there(const gathering *g, GError **error)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < g->paths->len; i++)
        if (!g->paths->pdata[i] && ++count <= MAX_NAMED)
            g_string_append_printf(missing, "%s%u/%u", count > 1 ? ", " : "", i + 1, g->paths->len);
    return count == 0 ||
           REFUSE(error, "%s %s%s %s missing; run each with --shard, and name its folder too",
                  count > 1 ? "shards" : "shard", missing->str,
                  count > MAX_NAMED ? " and more" : "", count > 1 ? "are" : "is");
}

/* Copies a file, or `depth` levels of folders. It takes no link: a shard has none. */
static bool copy(const char *from, const char *to, unsigned depth, GError **error)
{
    GStatBuf status;
    if (g_lstat(from, &status) != 0)
        return host_fail_errno(from, "read it", error);
    if (depth ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
        return REFUSE(error,
                      "%s is nothing that a run writes there; remove it, or run the shard again",
                      from);
    if (depth == 0) {
        g_autoptr(GMappedFile) source = g_mapped_file_new(from, FALSE, error);
        return source && draft_save(to, g_mapped_file_get_contents(source),
                                    g_mapped_file_get_length(source), error);
    }
    if (g_mkdir_with_parents(to, 0777) != 0)
        return host_fail_errno(to, "make the folder", error);
    g_autoptr(GDir) dir = g_dir_open(from, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *source = g_build_filename(from, name, NULL),
                        *target = g_build_filename(to, name, NULL);
        if (!copy(source, target, depth - 1, error))
            return false;
    }
    return dir != NULL;
}

static bool fill(const gathering *g, folder *f, GError **error)
{
    g_autofree char *builds = g_build_filename(g->first_path, FOLDER_BUILDS, NULL);
    g_autofree char *text = g_build_filename(g->first_path, FOLDER_SUITE, NULL);
    g_autofree char *text_copy = folder_path(f, FOLDER_SUITE), *host = folder_path(f, FOLDER_HOST);
    if (!copy(builds, folder_staging(f), 2, error) || !folder_commit(f, g->manifest, error) ||
        !copy(text, text_copy, 0, error))
        return false;
    g_autoptr(GPtrArray) names = folder_sweep_names(g->manifest);
    for (size_t i = 0; i < g->paths->len; i++) {
        for (size_t j = 0; j < names->len; j++) {
            g_autofree char *from = g_build_filename(g->paths->pdata[i], names->pdata[j], NULL);
            g_autofree char *to = folder_path(f, names->pdata[j]);
            /* Archives of CI jobs drop empty folders. */
            if (g_file_test(from, G_FILE_TEST_EXISTS) && !copy(from, to, 1, error))
                return false;
        }
    }
    g_autoptr(json_t) hosts = json_pack("{sO}", "shards", g->hosts);
    return collect_results(f, g->manifest, error) && draft_save_json(host, hosts, error) &&
           folder_sync(f, error);
}

folder *merge_shards(char **shards, const char *path, folder_mode mode, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(json_t) hosts = json_array();
    gathering g = {.paths = paths, .hosts = hosts};
    bool sound = true;
    for (; sound && *shards; shards++)
        sound = admit(&g, *shards, error) && check_apart(*shards, path, error);
    g_autoptr(folder) f =
        sound && check_all_there(&g, error) ? folder_open(path, mode, error) : NULL;
    sound = f && fill(&g, f, error);
    json_decref(g.manifest);
    return sound ? g_steal_pointer(&f) : NULL;
}
