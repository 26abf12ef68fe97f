/* SPDX-License-Identifier: Apache-2.0 */
/* Text files as people type and save them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TEXT_NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* Reads a file or pipe as UTF-8, or as UTF-16 if it has that mark. The result has no byte-order
 * mark, "\n" for every kind of line end, and plain spaces for no-break ones. Refuses binary files
 * and those over `limit_bytes`, naming the path. The caller owns the result. */
G_GNUC_WARN_UNUSED_RESULT char *text_load(const char *path, size_t limit_bytes, GError **error);

/* Its first two steps, for a caller that needs the bytes as they are. The first reads no file that
 * is too large, and of a binary one only the start. The second takes the bytes over, leaves line
 * ends and spaces alone, and returns NULL if they are no text. */
G_GNUC_WARN_UNUSED_RESULT GString *text_read_bytes(const char *path, size_t limit_bytes,
                                                   GError **error);
char *text_decode(GString *bytes);

/* Cuts the next line out of such a text, in place, and strips it. NULL after the last. */
char *text_next_line(char **cursor);

/* Whether it starts with '#', and is no spreadsheet's error such as #N/A. */
bool text_is_comment(const char *line);

/* What stands between the cells of a table whose header is this line: a tab, ';', ',', or ' ' for
 * any run of blanks. */
char text_separator(const char *header);

/* Cuts a line into stripped cells, in place, honouring CSV's quotes. `cells` is emptied first, and
 * gets no empty cells at its end. */
void text_cells(char *line, char separator, GPtrArray *cells);

/* The index of the cell that is the earliest of the NULL-terminated names, in any case; or -1. */
int text_column(const GPtrArray *cells, const char *const *names);
