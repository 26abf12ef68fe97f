/* SPDX-License-Identifier: Apache-2.0 */
/* A temporary folder for other programs to work in, which goes however this process ends. */
#pragma once

#include <glib.h>

typedef struct {
    char *path;
    GPid sweeper;
    int sweeper_fd;
} scratch_folder;

G_GNUC_WARN_UNUSED_RESULT scratch_folder *scratch_new(GError **error);

/* Removes the folder and all that it holds. */
void scratch_free(scratch_folder *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scratch_folder, scratch_free)
