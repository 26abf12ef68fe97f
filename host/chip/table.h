/* SPDX-License-Identifier: Apache-2.0 */
/* A program as the table that target/on_chip.c loads. */
#pragma once

#include "host/chip/program.h"

#define CHIP_TABLE_SYMBOL "bystander_chip_table"

/* Whether this firmware will set the monitors itself. */
bool chip_table_is_filled(const image *img);

/* A C file that takes the place of target/on_chip_table.c. */
G_GNUC_WARN_UNUSED_RESULT GBytes *chip_table_source(const chip_program *chip, GError **error);

/* The image, with `words` and then zeros in the array of this name, and no other byte changed. */
G_GNUC_WARN_UNUSED_RESULT GBytes *chip_table_fill(image *img, const char *symbol,
                                                  const GArray *words, GError **error);

/* The program's image, with the table filled in and no other byte changed. */
G_GNUC_WARN_UNUSED_RESULT GBytes *chip_table_patch(const chip_program *chip, GError **error);
