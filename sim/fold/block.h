/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the statements of one `always` block, so that each value is computed only in the branches
 * that need it. */
#pragma once

#include "sim/fold/graph.h"

typedef struct {
    GString *declarations;
    GString *statements;
    GString *locals;  /* Declarations within the block's task. */
    unsigned depth;   /* Of branches. */
    GPtrArray *named; /* Nodes that have a variable here, the oldest first. */
    unsigned variables;
    unsigned visit;
} block;

/* Either `target` takes `value`, or `value` is a test that chooses a list of updates. */
typedef struct {
    node *target;
    node *value;
    GPtrArray *branches[2]; /* By the test's value. */
    GPtrArray *reads, *writes;
} update;

/* A block that computes each of the nodes into a variable, which keeps its name afterwards. */
void block_compute(block *b, GPtrArray *nodes);

/* A block that gives registers and memories their next values, at either edge of their clock. */
void block_update(block *b, const node *clock, GPtrArray *state);

/* A node's value as an expression, after any statements that it needs. */
char *block_value(block *b, node *n);

/* Declares a variable of this type, "reg" or "wire", and makes it the node's name. */
const char *block_name(block *b, node *n, const char *type);

/* A node's own operation on the values of its operands. */
char *block_operation(block *b, node *n);
