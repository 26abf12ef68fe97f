/* SPDX-License-Identifier: Apache-2.0 */
/* What the source says of the lvalues that a load or a store can have been compiled from. Only this
 * tells one assignment of a whole from two of its halves, where a macro or an unrolled loop gives
 * both the same position. */
#pragma once

#include "extract/code.h"

typedef struct {
    uint32_t first, last; /* It holds for each load and store from one address to the other. */
    uint8_t whole_bits;   /* The least of their operand.bits. */
    uint8_t most_bits;    /* In unoptimised code: none is larger. Else 0. */
    bool single;          /* There is just one, and the code has no second copy of it. */
} extent;

typedef struct extents extents;

extents *extents_new(image *img, const code *c);
void extents_free(extents *x);

/* A load or a store. `scope` is its inlined copy, or NULL. */
typedef struct {
    uint32_t address;
    uint8_t size_bytes;
    bool stores;
    const void *scope;
} extents_access;

/* Appends to `all` an extent for each access of a function. */
void extents_read(extents *x, const code_function *f, const extents_access *accesses, guint count,
                  GArray *all);

/* Sorts them, joins those alike, and drops those whose source is not at hand or does not fit. */
void extents_pack(GArray *all);

/* NULL where the source was not read. `all` may be NULL. */
const extent *extents_at(const GArray *all, uint32_t address);
