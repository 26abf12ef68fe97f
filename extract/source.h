/* SPDX-License-Identifier: Apache-2.0 */
/* The source lines behind the code. The image owns all that these functions return. */
#pragma once

#include "extract/image.h"

typedef struct {
    uint32_t first, end; /* The code in [first, end) came from this line. */
    uint32_t number;
    uint16_t column, flags; /* The flags of its dwarf_row. */
    const char *file;       /* The path, as it was when compiled. */
} source_line;

/* NULL if no line is recorded there. */
const source_line *source_line_at(image *img, uint32_t address);

/* Every line of live code, by address. There are none without readable DWARF. */
const source_line *source_lines(image *img, uint32_t *count);
