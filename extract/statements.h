/* SPDX-License-Identifier: Apache-2.0 */
/* Tells whether two loads, or two stores, were compiled from one statement. */
#pragma once

#include "extract/machine.h"

typedef enum {
    STATEMENTS_SAME,
    STATEMENTS_OTHER,
    STATEMENTS_UNSURE,
} statements_relation;

typedef struct statements statements;

/* Whether a function is memcpy or one of its kin, whose whole call stands for one statement. */
bool statements_copy_in(const code_function *f);

/* Whether the compiler may call a function in the middle of a statement, as it does to multiply. */
bool statements_may_call(const code_function *f);

/* Borrows all three. */
statements *statements_new(image *img, const code *c, machine *m);
void statements_free(statements *s);

/* For accesses that ran in this order, in one call of their function. `shared` says that one of
 * them moved a neighbour's bits too, and so may bear the position of the neighbour's statement. */
statements_relation statements_relate(statements *s, uint32_t first, uint32_t second, bool shared);

/* Whether the line table cannot show that an access's loop was unrolled. */
bool statements_hide_turns(statements *s, uint32_t address);

/* Whether the access at `second` comes after that at `first` in a straight run, with the same
 * position. Then that position may stand for several statements, as a macro's does, unless both
 * moved a `whole` scalar and GCC marks them as turns of a loop. */
bool statements_repeat(statements *s, uint32_t first, uint32_t second, bool whole);

/* Whether any statement of the image may store, or else load, a word in parts, as an inlined memcpy
 * does. The code of memcpy and its kin counts only `with_copies`. */
bool statements_split_words(image *img, const code *c, bool stores, bool with_copies);
