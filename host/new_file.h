/* SPDX-License-Identifier: Apache-2.0 */
/* A file that has no name until its writer gives it one, so that no crash leaves a part of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct new_file new_file;

/* Starts a file, for reading and writing, that is to become `path`. With a NULL path it is private,
 * lies in the temporary folder and never gets a name. */
G_GNUC_WARN_UNUSED_RESULT new_file *new_file_open(const char *path, GError **error);

/* It stays open after new_file_publish, until new_file_free. */
int new_file_fd(const new_file *f);

/* Its path, or other words for messages. */
const char *new_file_name(const new_file *f);

/* Waits until what was written is on the disk. That takes milliseconds. */
G_GNUC_WARN_UNUSED_RESULT bool new_file_sync(const new_file *f, GError **error);

/* Gives it its name, in one step. A file that is there already is an error, unless `replace`; it
 * then gives way only once the new one is on the disk. */
G_GNUC_WARN_UNUSED_RESULT bool new_file_publish(new_file *f, bool replace, GError **error);

/* The file is gone, unless it was published. */
void new_file_free(new_file *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(new_file, new_file_free)

/* Whether this entry of a folder is what a killed writer leaves on a file system that has no
 * nameless files, such as NFS. */
bool new_file_is_leftover(const char *name);
