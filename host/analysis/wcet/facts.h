/* SPDX-License-Identifier: Apache-2.0 */
/* An annotation file: what its author declares about loops, recursion, jumps and paths. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FACT_LOOP,      /* loop PLACE [min A] max B */
    FACT_RECURSION, /* recursion FUNCTION max B */
    FACT_EXCLUDE,   /* exclude PLACE [-> PLACE] */
    FACT_TARGETS,   /* targets PLACE PLACE... */
    FACT_FLOW,      /* The sum of the terms is at most 0. */
} fact_kind;

typedef struct {
    int64_t factor;
    char *place;     /* A selector or an address; NULL in a constant term. */
    bool iterations; /* Of the loop at `place`; else arrivals there. */
} fact_term;

typedef struct {
    fact_kind kind;
    char *origin;  /* "FILE:LINE". */
    GArray *terms; /* Of fact_term. Only a flow constraint's have more than a place. */
    uint64_t min, max;
} fact;

typedef GPtrArray facts; /* Of fact. */

/* The caller owns the result. */
G_GNUC_WARN_UNUSED_RESULT facts *facts_load(const char *path, GError **error);

/* Reads "[min A] max B". */
bool facts_read_limits(const char *text, uint64_t *min, uint64_t *max);

static inline const char *fact_place(const fact *f, guint index)
{
    return g_array_index(f->terms, fact_term, index).place;
}
