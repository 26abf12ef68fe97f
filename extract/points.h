/* SPDX-License-Identifier: Apache-2.0 */
/* The places that an object stands for, as rows for people and files. */
#pragma once

#include "extract/selector.h"

typedef enum {
    POINT_ENTRY, /* Of a function or of an inlined copy. */
    POINT_EXIT,
    POINT_HIT,
    POINT_MEMORY,
    POINT_SLOT,
    POINT_STACK,
} point_kind;

typedef struct {
    point_kind kind;
    const object *owner; /* The object, or the end of a span. */
    bool at_end;         /* Of a span. */
    uint32_t address;
    uint32_t size_bytes;       /* Of a function's body, a piece of memory or a local; else 0. */
    const code_transfer *exit; /* Borrowed from the image. */
    const object_slot *slot;   /* Borrowed from the object. */
} point;

/* Of point. A function gives its entry and then its exits; a span the points of both its ends. */
GArray *points_of(image *img, const object *o);

/* What else there is to say of a point: "tail call to ext", "cfa-20". The caller owns it. */
char *points_note(image *img, const point *p);
