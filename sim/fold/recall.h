/* SPDX-License-Identifier: Apache-2.0 */
/* Tables of values that were computed before, for logic that few moving bits decide. */
#pragma once

#include "sim/fold/block.h"

/* Gives a NODE_RECALL for each set of `values` that the same bits decide, and adds to `stand_ins`
 * the part of it that equals each value. The bits are those of moving registers and of `keys`. A
 * value whose entry would not fit in a machine word, or that reads a memory, is left out. */
GPtrArray *recall_find(graph *g, const GPtrArray *values, GPtrArray *keys, GHashTable *stand_ins);

/* Declares the table, and writes statements that empty it if a quiet register behind it changed. */
void recall_refresh(block *b, const node *recall);
