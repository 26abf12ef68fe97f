/* SPDX-License-Identifier: Apache-2.0 */
/* What DWARF says of the positions in one source file, and whether a text bears that out. */
#pragma once

#include "extract/hidden.h"

/* Of a dwarf_row: each jump of the text is one in the code. */
#define CLAIMS_LITERAL (ROW_UNOPTIMISED | ROW_BRANCHES)

typedef enum {
    CLAIM_ROW,   /* Code was made of the token there. */
    CLAIM_MARK,  /* By GCC: a statement, or a part of a loop's head, starts there. */
    CLAIM_ENTRY, /* A name is declared there, or an inlined function is called. */
} claim_kind;

typedef struct claims claims;

claims *claims_new(image *img, const code *c);
void claims_free(claims *k);

/* `index` is among the image's lines, statements or entries. */
void claims_add(claims *k, claim_kind kind, uint32_t index);

/* As a tokens_has_code, for any claim. No claim may be added after the first call. */
bool claims_among_lines(claims *k, uint32_t first, uint32_t end);

/* Ties each claim to its token, and sets the token's `claimed` and `marked`. Returns the first line
 * that does not bear a claim out, or 0. `outlines` is from outline_list. */
uint32_t claims_match(claims *k, tokens *text, const GArray *outlines, hidden *m);

/* For the tokens in [first, end), after the above: the flags of a dwarf_row that all their code
 * was compiled with. */
unsigned claims_flags(claims *k, guint first, guint end);

/* The same: whether their code has a call or a store, which no compiler runs on speculation. */
bool claims_effect(claims *k, guint first, guint end);

/* Whether the token at `i` may be a macro that the image has not recorded. Then -D, another header
 * or an edit may have made it anything. */
bool claims_is_hearsay(claims *k, hidden *m, const tokens *t, guint i);
