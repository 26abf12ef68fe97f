/* SPDX-License-Identifier: Apache-2.0 */
/* Observation points as a text file, whose columns docs/selectors.md describes. */
#pragma once

#include "extract/selector.h"

/* The file's text. The caller owns it. */
char *point_file_text(image *img, const GPtrArray *objects);

/* Adds a file's objects to `objects`, but for those that are there already. Rows that bear a name
 * must be just what that selector gives for this image. */
G_GNUC_WARN_UNUSED_RESULT bool point_file_load(const char *path, image *img, GPtrArray *objects,
                                               GError **error);
