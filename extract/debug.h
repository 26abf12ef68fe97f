/* SPDX-License-Identifier: Apache-2.0 */
/* What DWARF says of an image. Each part is read on first use, and counts as absent if damaged. */
#pragma once

#include "extract/image_private.h"
#include "extract/source.h"

typedef struct {
    const char *name; /* Mangled, where the language does that. */
    const char *file; /* That holds its source, or NULL. */
    const char *unit; /* The file that was compiled, or NULL. */
    uint32_t address; /* Of a definition in one piece, else CODE_NONE. Discarded code is at 0. */
    bool external;
    bool inlined; /* A copy, inside a function that the image holds. */
} debug_function;

void debug_free(debug_info *debug);

/* Of debug_function, by name; NULL if there is no readable DWARF. */
const GArray *debug_functions(image *img);

/* The definition behind a symbol whose name, without a clone's suffix, is `stem`; or NULL. */
const debug_function *debug_definition(image *img, const char *stem, const symbol *sym);

uint32_t debug_inlined_copies(image *img, const debug_function *definition);
