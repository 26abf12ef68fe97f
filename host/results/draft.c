/* SPDX-License-Identifier: Apache-2.0 */
/* A file that gets its name only once it is whole. */
#include "host/results/draft.h"

#include <fcntl.h>

draft *draft_new(const char *path, GError **error)
{
    g_autoptr(draft) d = g_new0(draft, 1);
    d->place = new_file_open(path, error);
    if (!d->place)
        return NULL;
    d->file = fdopen(fcntl(new_file_fd(d->place), F_DUPFD_CLOEXEC, 0), "w");
    if (!d->file) {
        host_fail_errno(path, "create it", error);
        return NULL;
    }
    return g_steal_pointer(&d);
}

bool draft_publish(draft *d, GError **error)
{
    if (fflush(d->file) != 0 || ferror(d->file) || fclose(g_steal_pointer(&d->file)) != 0)
        return host_fail_errno(new_file_name(d->place), "write it", error);
    return new_file_publish(d->place, true, error);
}

void draft_free(draft *d)
{
    if (!d)
        return;
    if (d->file)
        fclose(d->file);
    new_file_free(d->place);
    g_free(d);
}

bool draft_save(const char *path, const void *bytes, size_t size_bytes, GError **error)
{
    g_autoptr(draft) d = draft_new(path, error);
    if (!d)
        return false;
    if (size_bytes > 0)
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
