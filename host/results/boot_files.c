/* SPDX-License-Identifier: Apache-2.0 */
/* The files that boots leave in a result folder, and whether they are still as they were left. */
#include "host/results/boot_files.h"

#include "host/error.h"
#include "host/results/samples.h"

#define MEMBER "files_sha1"
#define CHUNK_BYTES 65536

static const struct {
    const char *suffix;
    bool text; /* Git and editors may add carriage returns, so those are left out. */
} FILES[] = {{"trace", false}, {SAMPLES_SUFFIX, true}, {"rules.csv", true}, {"console.txt", true}};

static size_t drop_returns(guchar *bytes, size_t size_bytes)
{
    size_t kept = 0;
    for (size_t i = 0; i < size_bytes; i++)
        if (bytes[i] != '\r')
            bytes[kept++] = bytes[i];
    return kept;
}

static bool add_content(GChecksum *sum, const char *path, bool text, GError **error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return host_fail_errno(path, "read it", error);
    g_autofree guchar *chunk = g_malloc(CHUNK_BYTES);
    for (size_t got; (got = fread(chunk, 1, CHUNK_BYTES, in)) > 0;)
        g_checksum_update(sum, chunk, (gssize)(text ? drop_returns(chunk, got) : got));
    bool whole = !ferror(in) || host_fail_errno(path, "read it", error);
    fclose(in);
    return whole;
}

static char *path_of(const char *place, const json_t *line, const char *suffix)
{
    g_autofree char *spelt =
        folder_boot_path("", "", (uint64_t)results_integer(line, "boot"), suffix);
    return g_build_filename(place, spelt, NULL);
}

/* Adds nothing if there is no such file. */
static bool add_digest(json_t *digests, const char *place, const json_t *line, size_t kind,
                       GError **error)
{
    g_autofree char *path = path_of(place, line, FILES[kind].suffix);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    if (!add_content(sum, path, FILES[kind].text, error))
        return false;
    json_object_set_new(digests, FILES[kind].suffix, json_string(g_checksum_get_string(sum)));
    return true;
}

bool boot_files_note(const char *place, json_t *line, GError **error)
{
    g_autoptr(json_t) digests = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++)
        if (!add_digest(digests, place, line, i, error))
            return false;
    return json_object_set(line, MEMBER, digests) == 0;
}

static char *find_hurt_of(const char *place, const json_t *line)
{
    const json_t *noted = json_object_get(line, MEMBER);
    g_autoptr(json_t) found = json_object();
    for (size_t i = 0; noted && i < G_N_ELEMENTS(FILES); i++) {
        const char *suffix = FILES[i].suffix;
        if (!add_digest(found, place, line, i, NULL) ||
            g_strcmp0(json_string_value(json_object_get(found, suffix)),
                      json_string_value(json_object_get(noted, suffix))) != 0)
            return path_of(place, line, suffix);
    }
    return NULL;
}

char *boot_files_find_hurt(const char *results_path)
{
    FILE *in = fopen(results_path, "re");
    if (!in)
        return g_strdup(results_path);
    g_autofree char *place = g_path_get_dirname(results_path);
    g_autofree char *text = NULL;
    size_t room = 0;
    char *hurt = NULL;
    for (bool first = true; !hurt && getline(&text, &room, in) > 0; first = false) {
        g_autoptr(json_t) line = json_loads(text, JSON_ALLOW_NUL, NULL);
        g_autofree char *own = first ? path_of(place, line, "jsonl") : NULL;
        hurt = first && !g_str_equal(strrchr(results_path, '/'), strrchr(own, '/'))
                   ? g_strdup(results_path)
                   : find_hurt_of(place, line);
    }
    fclose(in);
    return hurt;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Adds the files that end in `suffix`, so many folders below `name`. */
static bool add_tree(GChecksum *sum, const char *root, const char *name, unsigned depth,
                     const char *suffix, GError **error)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    if (depth == 0) {
        if (!g_str_has_suffix(name, suffix) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return true;
        g_checksum_update(sum, (const guchar *)name, (gssize)strlen(name) + 1);
        return add_content(sum, path, !g_str_has_suffix(name, ".elf"), error);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));)
        g_ptr_array_add(names, g_build_filename(name, entry, NULL));
    g_ptr_array_sort(names, by_name);
    for (guint i = 0; i < names->len; i++)
        if (!add_tree(sum, root, names->pdata[i], depth - 1, suffix, error))
            return false;
    return true;
}

char *boot_files_digest_all(const char *path, const json_t *manifest, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autoptr(GPtrArray) sweeps = folder_sweep_names(manifest);
    bool read = add_tree(sum, path, FOLDER_SUITE, 0, "", error) &&
                add_tree(sum, path, FOLDER_BUILDS, 2, "", error);
    for (guint i = 0; read && i < sweeps->len; i++)
        read = add_tree(sum, path, sweeps->pdata[i], 1, ".jsonl", error);
    return read ? g_strdup(g_checksum_get_string(sum)) : NULL;
}
