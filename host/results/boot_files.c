/* SPDX-License-Identifier: Apache-2.0 */
/* The files that a boot leaves beside its results, and whether they are still as it left them. */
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

/* Adds nothing if there is no such file. */
static bool add_digest(json_t *digests, const char *path, size_t kind, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    FILE *in = fopen(path, "re");
    if (!in)
        return host_fail_errno(path, "read it", error);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autofree guchar *chunk = g_malloc(CHUNK_BYTES);
    for (size_t got; (got = fread(chunk, 1, CHUNK_BYTES, in)) > 0;)
        g_checksum_update(sum, chunk, (gssize)(FILES[kind].text ? drop_returns(chunk, got) : got));
    bool whole = !ferror(in) || host_fail_errno(path, "read it", error);
    fclose(in);
    json_object_set_new(digests, FILES[kind].suffix, json_string(g_checksum_get_string(sum)));
    return whole;
}

static json_t *digest_files(const char *place, const json_t *line, GError **error)
{
    g_autoptr(json_t) digests = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        g_autofree char *path =
            folder_boot_path(place, ".", (uint64_t)results_integer(line, "boot"), FILES[i].suffix);
        if (!add_digest(digests, path, i, error))
            return NULL;
    }
    return g_steal_pointer(&digests);
}

bool boot_files_note(const char *place, json_t *line, GError **error)
{
    return json_object_set_new(line, MEMBER, digest_files(place, line, error)) == 0;
}

bool boot_files_are_intact(const char *results_path)
{
    FILE *in = fopen(results_path, "re");
    if (!in)
        return false;
    g_autofree char *place = g_path_get_dirname(results_path);
    g_autofree char *text = NULL;
    size_t room = 0;
    bool intact = true;
    while (intact && getline(&text, &room, in) > 0) {
        g_autoptr(json_t) line = json_loads(text, JSON_ALLOW_NUL, NULL);
        if (results_integer(line, "configuration") != results_integer(line, "boot"))
            continue;
        g_autoptr(json_t) found = digest_files(place, line, NULL);
        intact = json_equal(found, json_object_get(line, MEMBER));
    }
    fclose(in);
    return intact;
}
