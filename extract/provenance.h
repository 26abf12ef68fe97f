/* SPDX-License-Identifier: Apache-2.0 */
/* What an image shows of the text that it was compiled from. */
#pragma once

#include "extract/image.h"

typedef struct provenance provenance;

provenance *provenance_new(image *img);
void provenance_free(provenance *p);

/* The path itself, or the longest end of it that exists in the current folder; or NULL. */
const char *provenance_locate(const char *path, GFileTest kind);

/* Locates and reads a file. The caller owns the result, which is NULL if that fails, or if the file
 * is not the one that was compiled. That sets `*changed`, which may be NULL. */
char *provenance_read(const provenance *p, const char *path, bool *changed);

/* Of const char: each #define that the compiler saw in those of `paths` that are units, as texts
 * that `p` owns and units share. NULL unless it recorded them all. The caller owns the array. */
GPtrArray *provenance_macros(provenance *p, const GPtrArray *paths);
