/* SPDX-License-Identifier: Apache-2.0 */
/* The result folder: claiming it, and replacing or resuming what it holds. */
#include "host/results/folder.h"

#include "host/error.h"
#include "host/format.h"
#include "host/results/draft.h"
#include "host/results/seal.h"
#include "host/results/shape.h"
#include "host/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define FORMAT "bystander-results"
#define STAGING ".bystander-staging"
#define SCRATCH ".bystander-scratch"
#define DISCARD ".bystander-discard"
#define MAX_MANIFEST_BYTES ((size_t)1 << 30)

enum {
    MAX_NAME_BYTES = 220,
    OPEN_FOLDERS = 8
};

/* In the order in which they are discarded: a summary never outlives what it sums up. */
static const char *const own_names[] = {FOLDER_SUMMARY,
                                        FOLDER_ANOMALIES,
                                        FOLDER_CONFIGURATIONS,
                                        FOLDER_HOST,
                                        FOLDER_SUITE,
                                        FOLDER_BUILDS,
                                        NULL};

struct folder {
    char *path;
    char *staging; /* Set once the folder is ours. */
    char *scratch; /* Likewise. */
    folder_mode mode;
    int lock;
    bool made;
    json_t *earlier; /* The manifest that was found there, or NULL. */
};

static bool refuse(const char *path, const char *reason, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s %s", path, reason);
    return false;
}

bool folder_check_name(const char *name, GError **error)
{
    g_autofree char *quoted = g_strdup_printf("results: '%s'", name);
    if (!*name || *name == '.' || strpbrk(name, "/\\") || strlen(name) > MAX_NAME_BYTES)
        return refuse(quoted,
                      "must be one plain name within the result folder, with no slash and "
                      "no dot at its start; choose the folder itself with -o",
                      error);
    if (g_strv_contains(own_names, name) || g_str_equal(name, FOLDER_MANIFEST))
        return refuse(quoted, "is a name that the result folder needs; choose another", error);
    return true;
}

char *folder_path(const folder *f, const char *name)
{
    return g_build_filename(f->path, name, NULL);
}

char *folder_boot_path(const char *path, const char *sweep_folder, uint64_t configuration,
                       const char *suffix)
{
    return g_strdup_printf("%s/%s/%07" PRIu64 ".%s", path, sweep_folder, configuration, suffix);
}

const char *folder_staging(const folder *f)
{
    return f->staging;
}

const char *folder_scratch(const folder *f)
{
    return f->scratch;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

bool folder_remove_tree(const char *path, GError **error)
{
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           host_fail_errno(path, "remove it", error);
}

/* The rename comes first, so that no half-removed results are ever there to be resumed. */
static bool discard(const folder *f, const char *name, GError **error)
{
    g_autofree char *path = folder_path(f, name), *bin = folder_path(f, DISCARD);
    if (!folder_remove_tree(bin, error))
        return false;
    if (rename(path, bin) != 0)
        return errno == ENOENT || host_fail_errno(path, "remove it", error);
    return folder_remove_tree(bin, error);
}

json_t *folder_read_manifest(const char *path, GError **error)
{
    g_autofree char *file = g_build_filename(path, FOLDER_MANIFEST, NULL);
    g_autoptr(GString) text = text_read_bytes(file, MAX_MANIFEST_BYTES, NULL);
    g_autoptr(json_t) manifest = text ? json_loadb(text->str, text->len, 0, NULL) : NULL;
    const char *format = json_string_value(json_object_get(manifest, "format"));
    if (!manifest && text && strstr(text->str, FORMAT)) {
        refuse(file, "is cut or damaged; restore it, or run the suite into a new folder", error);
        return NULL;
    }
    if (g_strcmp0(format, FORMAT) != 0) {
        refuse(path, "is no result folder: it has no " FOLDER_MANIFEST " from 'bystander run'",
               error);
        return NULL;
    }
    json_int_t version = json_integer_value(json_object_get(manifest, "version"));
    if (!format_check(path, "result", (uint64_t)version, FOLDER_VERSION, error))
        return NULL;
    const char *unfit = shape_of_manifest(manifest);
    const json_t *sweeps = json_object_get(manifest, "sweeps");
    for (size_t i = 0; !unfit && i < json_array_size(sweeps); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(sweeps, i), "results"));
        unfit = folder_check_name(name, NULL) ? NULL : "results";
    }
    json_object_del(manifest, SEAL_MEMBER);
    if (unfit)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is damaged: it has no plain '%s'; run the suite again", file, unfit);
    else if (!seal_holds(text->str))
        refuse(file, "is damaged or was edited; restore it, or run the suite into a new folder",
               error);
    else
        return g_steal_pointer(&manifest);
    return NULL;
}

/* Whether it holds no more than what a run leaves if it is killed before folder_commit. */
static bool is_unused(const folder *f)
{
    g_autoptr(GDir) dir = g_dir_open(f->path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (!g_str_equal(name, STAGING) && !g_str_equal(name, SCRATCH) &&
            !new_file_is_leftover(name))
            return false;
    return true;
}

static bool claim(folder *f, GError **error)
{
    bool existed = g_file_test(f->path, G_FILE_TEST_EXISTS);
    if (g_mkdir_with_parents(f->path, 0777) != 0 ||
        (f->lock = open(f->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return host_fail_errno(f->path, "make the result folder", error);
    if (flock(f->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return refuse(f->path, "is in use by another run; wait, or name another with -o", error);
    f->made = !existed;
    if (!is_unused(f) && !(f->earlier = folder_read_manifest(f->path, error))) {
        g_prefix_error(error, "the output is left alone, so name an empty or new folder: ");
        return false;
    }
    if (f->earlier && f->mode == FOLDER_KEEP)
        return refuse(f->path,
                      "holds results already; name another folder with -o, finish them "
                      "with 'run --resume', or replace them with --force",
                      error);
    g_autofree char *absolute = realpath(f->path, NULL);
    f->staging = g_build_filename(absolute ? absolute : f->path, STAGING, NULL);
    f->scratch = g_build_filename(absolute ? absolute : f->path, SCRATCH, NULL);
    return folder_remove_tree(f->scratch, error) && folder_remove_tree(f->staging, error) &&
           (g_mkdir(f->staging, 0777) == 0 || host_fail_errno(f->path, "write to it", error));
}

folder *folder_open(const char *path, folder_mode mode, GError **error)
{
    g_autoptr(folder) f = g_new(folder, 1);
    *f = (folder){.path = g_strdup(path), .mode = mode, .lock = -1};
    return claim(f, error) ? g_steal_pointer(&f) : NULL;
}

void folder_free(folder *f)
{
    if (!f)
        return;
    if (f->staging)
        folder_remove_tree(f->staging, NULL);
    if (f->made)
        g_rmdir(f->path); /* Fails unless it is empty. */
    if (f->lock >= 0)
        close(f->lock);
    json_decref(f->earlier);
    g_free(f->staging);
    g_free(f->scratch);
    g_free(f->path);
    g_free(f);
}

GPtrArray *folder_sweep_names(const json_t *manifest)
{
    GPtrArray *names = g_ptr_array_new();
    const json_t *sweeps = json_object_get(manifest, "sweeps");
    for (size_t i = 0; i < json_array_size(sweeps); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(sweeps, i), "results"));
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, (char *)name);
    }
    return names;
}

const char *folder_difference(json_t *manifest, json_t *other)
{
    json_t *const both[] = {manifest, other};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        const char *key;
        json_t *value;
        json_object_foreach(both[i], key, value)
        {
            if (!json_equal(value, json_object_get(both[1 - i], key)))
                return key;
        }
    }
    return NULL;
}

static bool check_same(const folder *f, json_t *manifest, GError **error)
{
    const char *key = folder_difference(manifest, f->earlier);
    if (key)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s cannot be resumed: '%s' in its " FOLDER_MANIFEST " is not what this "
                    "run has; undo the change, name another folder with -o, or use --force",
                    f->path, key);
    return !key;
}

/* Removes the earlier run's files, and only those. */
static bool discard_earlier(const folder *f, const GPtrArray *wanted, GError **error)
{
    g_autoptr(GPtrArray) earlier = folder_sweep_names(f->earlier);
    for (size_t i = 0; i < wanted->len; i++) {
        g_autofree char *path = folder_path(f, wanted->pdata[i]);
        if (g_file_test(path, G_FILE_TEST_EXISTS) &&
            !g_ptr_array_find_with_equal_func(earlier, wanted->pdata[i], g_str_equal, NULL))
            return refuse(path, "is in the way, and is none of the results; move it", error);
    }
    for (const char *const *name = own_names; *name; name++)
        if (!discard(f, *name, error))
            return false;
    for (size_t i = 0; i < earlier->len; i++)
        if (!discard(f, earlier->pdata[i], error))
            return false;
    return true;
}

/* Makes a folder, or rids it of the drafts that a killed run left. */
static bool prepare(const folder *f, const char *name, GError **error)
{
    g_autofree char *path = folder_path(f, name);
    if (g_mkdir_with_parents(path, 0777) != 0)
        return host_fail_errno(path, "make the folder", error);
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *file = g_build_filename(path, entry, NULL);
        if (new_file_is_leftover(entry))
            remove(file);
    }
    return dir != NULL;
}

static bool save_manifest(const folder *f, json_t *manifest, GError **error)
{
    g_autofree char *path = folder_path(f, FOLDER_MANIFEST);
    g_autoptr(draft) d = draft_new(path, error);
    if (!d)
        return false;
    seal_write(d->file, manifest, JSON_INDENT(2));
    /* Without it, nothing else in the folder could be resumed. */
    fflush(d->file);
    return new_file_sync(d->place, error) && draft_publish(d, error);
}

bool folder_commit(folder *f, json_t *description, GError **error)
{
    g_autoptr(json_t) manifest = json_pack("{ss si}", "format", FORMAT, "version", FOLDER_VERSION);
    json_object_update(manifest, description);
    g_autoptr(GPtrArray) names = folder_sweep_names(manifest);
    if (f->earlier && !(f->mode == FOLDER_RESUME ? check_same(f, manifest, error)
                                                 : discard_earlier(f, names, error)))
        return false;

    g_autofree char *builds = folder_path(f, FOLDER_BUILDS);
    if (!save_manifest(f, manifest, error) || !discard(f, FOLDER_BUILDS, error))
        return false;
    if (rename(f->staging, builds) != 0)
        return host_fail_errno(builds, "make the folder", error);
    for (size_t i = 0; i < names->len; i++)
        if (!prepare(f, names->pdata[i], error))
            return false;
    return prepare(f, NULL, error);
}

/* One call for the whole file system costs far less than one for each of a sweep's files. */
bool folder_sync(const folder *f, GError **error)
{
    return syncfs(f->lock) == 0 || host_fail_errno(f->path, "write it", error);
}
