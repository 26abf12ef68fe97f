/* SPDX-License-Identifier: Apache-2.0 */
/* Nameless files, and the link or rename that publishes them. */
#include "host/new_file.h"

#include "host/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define INTERIM_PREFIX ".bystander-part-"

struct new_file {
    int fd;
    char *path;
    char *interim; /* A hidden name beside `path`, which no other writer has. */
    bool has_interim;
};

new_file *new_file_open(const char *path, GError **error)
{
    g_autoptr(new_file) f = g_new0(new_file, 1);
    g_autofree char *folder = path != NULL ? g_path_get_dirname(path) : g_strdup(g_get_tmp_dir());
    g_autofree char *unique = g_uuid_string_random();
    f->path = path != NULL ? g_strdup(path) : g_strconcat("a temporary file in ", folder, NULL);
    f->interim = g_strconcat(folder, "/" INTERIM_PREFIX, unique, NULL);
    mode_t mode = path != NULL ? 0666 : 0600;
    f->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (f->fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        f->fd = open(f->interim, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        f->has_interim = f->fd >= 0 && (path != NULL || unlink(f->interim) != 0);
    }
    if (f->fd >= 0)
        return g_steal_pointer(&f);
    host_fail_errno(f->path, "create it", error);
    return NULL;
}

int new_file_fd(const new_file *f)
{
    return f->fd;
}

const char *new_file_name(const new_file *f)
{
    return f->path;
}

static bool link_as(const new_file *f, const char *path)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", f->fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* Only one of several writers gets the name. */
static bool claim(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 && close(fd) == 0;
}

/* EINVAL comes from a file system that has nothing to sync. */
bool new_file_sync(const new_file *f, GError **error)
{
    return fsync(f->fd) == 0 || errno == EINVAL || host_fail_errno(f->path, "write it", error);
}

bool new_file_publish(new_file *f, bool replace, GError **error)
{
    if (replace && access(f->path, F_OK) == 0 && !new_file_sync(f, error))
        return false;
    if (!f->has_interim) {
        if (link_as(f, f->path))
            return true;
        f->has_interim = errno == EEXIST && replace && link_as(f, f->interim);
    }
    if (!f->has_interim || (!replace && !claim(f->path)) || rename(f->interim, f->path) != 0)
        return host_fail_errno(f->path, "create it", error);
    f->has_interim = false;
    return true;
}

void new_file_free(new_file *f)
{
    if (f == NULL)
        return;
    if (f->fd >= 0)
        close(f->fd);
    if (f->has_interim)
        unlink(f->interim);
    g_free(f->path);
    g_free(f->interim);
    g_free(f);
}

bool new_file_is_leftover(const char *name)
{
    return g_str_has_prefix(name, INTERIM_PREFIX);
}
