/* SPDX-License-Identifier: Apache-2.0 */
/* What an image shows of the text that it was compiled from. */
#pragma once

#include "extract/image.h"

typedef struct provenance provenance;

provenance *provenance_new(image *img);
void provenance_free(provenance *p);

/* The path itself, or the longest end of it that exists in the current folder; or NULL. */
const char *provenance_locate(const char *path, GFileTest kind);

typedef enum {
    PROVENANCE_MISSING,
    PROVENANCE_CHANGED,  /* Its check sum differs or, with none, it is newer than the image. */
    PROVENANCE_UNPROVEN, /* It has no check sum, and is not newer. */
    PROVENANCE_PROVEN,
} provenance_verdict;

/* Locates and reads a file. The caller owns the result, which is NULL if the file is missing or has
 * changed. */
char *provenance_read(const provenance *p, const char *path, provenance_verdict *verdict);

/* Of const char: each #define that the compiler saw in those of `paths` that are units, as texts
 * that `p` owns and units share. NULL unless each has a record. Clears `*whole` if the linker
 * has discarded a part of that. The caller owns the array. */
GPtrArray *provenance_macros(provenance *p, const GPtrArray *paths, bool *whole);
