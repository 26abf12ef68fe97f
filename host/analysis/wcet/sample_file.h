/* SPDX-License-Identifier: Apache-2.0 */
/* A plain list of times. */
#pragma once

#include <glib.h>

/* Reads one number to a line, one line of numbers, or a column of a table: `column`, or without it
 * the one named cycles, exec or time. Returns an array of at least one double, for the caller. */
G_GNUC_WARN_UNUSED_RESULT GArray *sample_file_load(const char *path, const char *column,
                                                   GError **error);
