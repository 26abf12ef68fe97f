/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the statements of one task, so that each value is computed only in the branches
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
    /* NULL where Verilator schedules the blocks. Otherwise, the statements that finish the writes
     * which must wait for their readers. */
    GString *commits;
    GString *stores; /* The tasks that write to memories. */
} block;

enum {
    RECALL_SLOT_BITS = 12
};

/* A test in Verilog, which tells the C++ compiler what to expect. */
#define UNLIKELY(test) "$c1(\"VL_UNLIKELY(\", " test ", \")\")"
#define SAY(b, ...) g_string_append_printf((b)->statements, __VA_ARGS__)

/* Either `target` takes `value`, or `value` is a test that chooses a list of updates. */
typedef struct {
    node *target;
    node *value;
    GPtrArray *branches[2]; /* By the test's value. */
    GPtrArray *reads, *writes;
} update;

/* Computes each of the nodes into a variable, which keeps its name afterwards. */
void block_compute(block *b, GPtrArray *nodes);

/* Gives each register and memory of `state` its value in `next`. */
void block_update(block *b, GPtrArray *state, GPtrArray *next);

/* Makes a task of the statements from `start` on. Verilator keeps a task's variables on the stack,
 * where the C++ compiler can do away with them. Without `events` to run at, C++ can call it. */
void block_end(block *b, size_t start, const char *name, const char *events);

/* Takes their names from all but the oldest `count` nodes that have one. */
void block_forget(block *b, unsigned count);

/* A node's value as an expression, after any statements that it needs. */
char *block_value(block *b, node *n);

/* Declares a variable of this type, "reg" or "wire", and makes it the node's name. */
const char *block_name(block *b, node *n, const char *type);

/* A node's own operation on the values of its operands. */
char *block_operation(block *b, node *n);
