/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the names that users type into the objects that they stand for. */
#pragma once

#include "extract/code.h"

typedef enum {
    OBJECT_FUNCTION,
} object_kind;

typedef struct {
    object_kind kind;
    char *name; /* As results show it; unique within the image. */
    uint32_t address;
    uint32_t size_bytes;
} object;

void object_free(object *o);

/* Resolves a NULL-terminated list. Returns an array that owns its objects: in the order of the
 * selectors, a glob's matches by name, each object once. A selector that matches nothing is an
 * error that suggests the nearest name; an ambiguous one lists its candidates. */
G_GNUC_WARN_UNUSED_RESULT GPtrArray *selector_resolve(image *img, const char *const *selectors,
                                                      GError **error);

/* How many copies of a function the compiler inlined. Those run without a call, so counts of calls
 * leave them out. Fails if DWARF does not describe the function. The first use reads all of DWARF's
 * functions, in another process. */
bool selector_inlined_copies(image *img, const object *o, uint32_t *count);
