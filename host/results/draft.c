/* SPDX-License-Identifier: Apache-2.0 */
/* A file that gets its name only once it is whole. */
#include "host/results/draft.h"

draft *draft_new(const char *path, GError **error)
{
    g_autoptr(draft) d = g_new0(draft, 1);
    d->path = g_strdup(path);
    d->draft_path = g_strconcat(path, DRAFT_SUFFIX, NULL);
    d->file = fopen(d->draft_path, "we");
    if (!d->file) {
        host_fail_errno(path, "create it", error);
        return NULL;
    }
    return g_steal_pointer(&d);
}

bool draft_publish(draft *d, GError **error)
{
    if (fflush(d->file) != 0 || ferror(d->file) || fclose(g_steal_pointer(&d->file)) != 0 ||
        rename(d->draft_path, d->path) != 0)
        return host_fail_errno(d->path, "write it", error);
    g_clear_pointer(&d->draft_path, g_free);
    return true;
}

void draft_free(draft *d)
{
    if (!d)
        return;
    if (d->file)
        fclose(d->file);
    if (d->draft_path)
        remove(d->draft_path);
    g_free(d->path);
    g_free(d->draft_path);
    g_free(d);
}

bool draft_save(const char *path, const void *bytes, size_t size_bytes, GError **error)
{
    g_autoptr(draft) d = draft_new(path, error);
    if (!d)
        return false;
    fwrite(bytes, 1, size_bytes, d->file);
    return draft_publish(d, error);
}

bool draft_save_json(const char *path, const json_t *value, GError **error)
{
    g_autoptr(draft) d = draft_new(path, error);
    if (!d)
        return false;
    json_dumpf(value, d->file, JSON_INDENT(2));
    fputc('\n', d->file);
    return draft_publish(d, error);
}
