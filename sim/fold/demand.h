/* SPDX-License-Identifier: Apache-2.0 */
/* Guesses what is worth computing before a branch, and what to leave to the branches. */
#pragma once

#include "sim/fold/block.h"

/* Whether a node's value is at hand. */
bool demand_is_met(const node *n);

/* Whether it pays to jump over the work left in a node that is needed if `test` has `level`. */
bool demand_is_worth_skipping(const node *n, const node *test, bool level);

/* Whether a node is an `and` or an `or` of bits, whose second operand may not be needed. */
bool demand_is_gate(const node *n);

/* Which operand of such a gate to look at first. */
unsigned demand_first(const node *gate);

/* The nodes with several readers that a list of updates will probably need, operands first. */
GPtrArray *demand_likely(block *b, GPtrArray *updates);
