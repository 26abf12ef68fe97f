/* SPDX-License-Identifier: Apache-2.0 */
/* Addresses whose runs add up to how often a source statement runs, or why there are none. */
#pragma once

#include "extract/resolver.h"

typedef struct counts counts;
void counts_free(counts *k);

/* Each replaces `addresses`, which hold the line table's guess, and returns NULL. Or it leaves
 * them, and returns the reason and the remedy, which the caller owns. */
char *counts_of_line(resolver *r, const char *path, uint32_t line, GArray *addresses);
char *counts_of_copies(resolver *r, const debug_function *f, GArray *addresses);
