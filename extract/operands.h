/* SPDX-License-Identifier: Apache-2.0 */
/* Finds what the text of a function reads and assigns, and from DWARF how wide each of those is. */
#pragma once

#include "extract/macros.h"
#include "extract/shape.h"

#define OPERAND_WIDEST_BITS 64U
#define OPERAND_RECORD_BITS 96U /* Of a struct or a union whose size is a multiple of that. */
#define OPERAND_OWN_BITS 128U   /* Of one that no cast or pointer can have laid across a scalar. */

/* One read of an lvalue, or one assignment to it. Small variables are left out. */
typedef struct {
    guint anchors[3];  /* The tokens whose position a compiler gives to its loads or stores. */
    uint8_t bits;      /* The widest scalar that it cannot cut in two; 0 if that is not known. */
    uint8_t most_bits; /* Its size, or UINT8_MAX if that is greater or not known. */
    bool stores;
    bool is_volatile; /* Or it may be. */
    bool opaque;      /* An unknown name, or an asm: it may hide any number of others. */
    bool is_unknown;  /* The former. */
    bool masks;       /* With bitwise operators, so that a compiler may store only a part. */
    bool varies;      /* What it assigns depends on more than its own value. */
    bool seen;        /* For the caller to set. */
} operand;

typedef struct {
    GArray *all;        /* Of operand. */
    GPtrArray *callees; /* Their names. */
    bool loops;         /* Or it may. */
} operands;

/* Where a function stands, which tells what its names mean. */
typedef struct {
    image *img;
    shape_names *names;
    const tokens *text;
    const include_set *headers;
} operands_context;

/* `words` is the function's expanded body. */
operands operands_find(const operands_context *context, const GArray *words);
void operands_clear(operands *o);
