/* SPDX-License-Identifier: Apache-2.0 */
/* A child waits for the end of a pipe, which comes even with kill -9, and removes the folder. */
#include "host/scratch.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SWEEP "read -r unused; exec /bin/rm -rf -- \"$0\""

/* Ctrl-C is for the host's group. */
static void leave_group(gpointer unused G_GNUC_UNUSED)
{
    setpgid(0, 0);
}

scratch_folder *scratch_new(GError **error)
{
    g_autofree char *path = g_dir_make_tmp("bystander-XXXXXX", error);
    if (path == NULL)
        return NULL;
    g_autofree scratch_folder *s = g_new0(scratch_folder, 1);
    if (!g_spawn_async_with_pipes(NULL, (char *[]){"/bin/sh", "-c", SWEEP, path, NULL}, NULL,
                                  G_SPAWN_DO_NOT_REAP_CHILD, leave_group, NULL, &s->sweeper,
                                  &s->sweeper_fd, NULL, NULL, error)) {
        (void)g_rmdir(path);
        return NULL;
    }
    s->path = g_steal_pointer(&path);
    return g_steal_pointer(&s);
}

void scratch_free(scratch_folder *s)
{
    if (s == NULL)
        return;
    close(s->sweeper_fd);
    TEMP_FAILURE_RETRY(waitpid(s->sweeper, NULL, 0));
    g_free(s->path);
    g_free(s);
}
