/* SPDX-License-Identifier: Apache-2.0 */
/* What the code of a run of tokens does. Each function needs claims_match done. */
#pragma once

#include "extract/claims.h"

/* The flags of a dwarf_row that all the code of the tokens in [first, end) was compiled with. */
unsigned passage_flags(claims *k, guint first, guint end);

/* Whether it has a call or a store, which no compiler runs on speculation. */
bool passage_has_effect(claims *k, guint first, guint end);

/* Whether it has a branch, a jump or a return. */
bool passage_has_jump(claims *k, guint first, guint end);

/* Whether the token `from` has code or a mark, and every way from each of those comes to such a
 * call or store of the tokens in [first, end), by no loop but those between the two. */
bool passage_leads_to_effect(claims *k, guint from, guint first, guint end);

/* Whether the token at `i` may be a macro that the image has not recorded. Then -D, another header
 * or an edit may have made it anything. */
bool passage_is_hearsay(claims *k, hidden *m, const tokens *t, guint i);
