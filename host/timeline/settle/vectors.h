/* SPDX-License-Identifier: Apache-2.0 */
/* Finds where traps may enter an image. */
#pragma once

#include "host/timeline/reach.h"
#include "host/trace/filter.h"

#define VECTORS_SPARC_SLOT_BYTES 16U

typedef enum {
    VECTOR_NONE,
    VECTOR_ANY, /* The code that it interrupts tells the kind of trap. */
    VECTOR_INTERRUPT,
    VECTOR_EXCEPTION,
} vector_kind;

/* A table of vector_kind, by address. The caller owns it. */
GHashTable *vectors_find(image *img, const reach *r, const filter_core *core);

static inline vector_kind vectors_at(GHashTable *vectors, uint32_t address)
{
    return (vector_kind)GPOINTER_TO_UINT(g_hash_table_lookup(vectors, GUINT_TO_POINTER(address)));
}

/* By the graph's nodes: where firmware may go through a pointer. It takes the address of a vector
 * or of its entry only for the core. The caller frees it. */
bool *vectors_pointed(const image *img, const code *c, GHashTable *vectors);
