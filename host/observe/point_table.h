/* SPDX-License-Identifier: Apache-2.0 */
/* The trace's points as the table that target/on_chip_points.c loads. Its words are: the commands'
 * size in bytes, its own address, the selectors' size, and then those bytes, lowest first. Only the
 * host reads the selectors, each of which ends in a zero byte. */
#pragma once

#include "extract/image.h"

/* Whether this firmware can set the points itself. */
bool point_table_is_filled(const image *img);

/* What a filled table holds. Both are the caller's; either pointer may be NULL. */
G_GNUC_WARN_UNUSED_RESULT bool point_table_read(const image *img, GBytes **commands,
                                                char ***selectors, GError **error);

/* A C file that takes the place of target/on_chip_points_table.c; or else the image, with the table
 * filled in and no other byte changed. */
G_GNUC_WARN_UNUSED_RESULT GBytes *point_table_write(image *img, const GByteArray *commands,
                                                    const char *const *selectors, bool as_source,
                                                    GError **error);
