/* SPDX-License-Identifier: Apache-2.0 */
/* What DWARF says of the positions in one source file, and whether a text bears that out. */
#pragma once

#include "extract/hidden.h"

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

/* After the above: whether the compiler saw this text declare a function of a name. */
bool claims_declare(const claims *k, const token *name);

/* The code of a token, in [first, end). A mark has none. */
typedef struct {
    uint32_t token;
    uint32_t first, end;
} claims_place;

typedef struct {
    const claims_place *at, *end;
} claims_places;

/* Those of the tokens in [first, end), after the above. `k` owns them. */
claims_places claims_places_of(claims *k, guint first, guint end);

/* The same for the code of the functions that are inlined there. */
claims_places claims_copies_of(claims *k, guint first, guint end);

image *claims_image(const claims *k);
const code *claims_code(const claims *k);
