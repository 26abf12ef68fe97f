/* SPDX-License-Identifier: Apache-2.0 */
/* A file that gets its name only once it is whole. */
#pragma once

#include "host/error.h"
#include "host/new_file.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    new_file *place;
} draft;

G_GNUC_WARN_UNUSED_RESULT draft *draft_new(const char *path, GError **error);

/* Closes the file, and puts it in place of any that has its name. Reports any earlier failure to
 * write to it. */
G_GNUC_WARN_UNUSED_RESULT bool draft_publish(draft *d, GError **error);

/* Removes the file, unless it was published. */
void draft_free(draft *d);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(draft, draft_free)

/* These write a whole file. */
G_GNUC_WARN_UNUSED_RESULT bool draft_save(const char *path, const void *bytes, size_t size_bytes,
                                          GError **error);
G_GNUC_WARN_UNUSED_RESULT bool draft_save_json(const char *path, const json_t *value,
                                               GError **error);
