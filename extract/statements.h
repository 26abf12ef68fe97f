/* SPDX-License-Identifier: Apache-2.0 */
/* Tells whether two loads, or two stores, were compiled from one statement. */
#pragma once

#include "extract/extents.h"
#include "extract/machine.h"

typedef enum {
    STATEMENTS_SAME,
    STATEMENTS_OTHER,
    STATEMENTS_UNSURE,
    STATEMENTS_MAY_BE_PARTS, /* Unsure too: they look like one, where the source may have two. */
    STATEMENTS_NO_SOURCE,    /* They look like one, and the source was not read. */
    STATEMENTS_NO_LINES,     /* They are in assembly, or in code without DWARF. */
} statements_relation;

typedef struct statements statements;

/* Whether a function is memcpy or one of its kin, whose whole call stands for one statement. */
bool statements_copy_in(const code_function *f);

/* Whether the compiler may call a function in the middle of a statement, as it does to multiply. */
bool statements_may_call(const code_function *f);

/* Of extent: what the sources that are at hand say of the image's accesses. The caller owns it. */
GArray *statements_read_sources(image *img, const code *c);

/* Borrows all four. `extents` is from the above, or NULL. */
statements *statements_new(image *img, const code *c, machine *m, const GArray *extents);
void statements_free(statements *s);

/* Two accesses to parts of one scalar, which ran in this order, in one call of their function. */
typedef struct {
    uint32_t first, second;
    uint8_t width_bits; /* Of the scalar. */
    uint8_t lead_bytes; /* Of the scalar, below the second part. */
    bool shared;   /* One moved a neighbour's bits too, and so may bear the neighbour's position. */
    bool turned;   /* Control jumped back between the two. */
    bool starting; /* `main` has not begun, so assembly is clearing or copying memory. */
} statements_pair;

statements_relation statements_relate(statements *s, statements_pair pair);

/* Whether the access at `second` comes after that at `first` in a straight run, with the same
 * position. Then their parts may have been paired wrongly, unless both moved a whole scalar.
 * `whole_bits` is its width if they did, and else 0. */
bool statements_repeat(statements *s, uint32_t first, uint32_t second, uint8_t whole_bits);

/* Whether any statement of the image may store, or else load, a word in parts, as an inlined memcpy
 * does. The code of memcpy and its kin counts only `with_copies`. */
bool statements_split_words(image *img, const code *c, bool stores, bool with_copies);
