/* SPDX-License-Identifier: Apache-2.0 */
/* A design's logic as one graph of expressions, in which equal expressions are one node. Nodes last
 * until the process ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    NODE_CONSTANT, /* `text` is its binary digits, with X for those that do not matter. */
    NODE_INPUT,    /* `text` is the name of a port, or of a net that a foreign module drives. */
    NODE_REGISTER, /* `text` is its name. */
    NODE_MEMORY,   /* Likewise. */
    NODE_SLICE,
    NODE_CONCAT, /* The most significant operand comes first. */
    NODE_REPEAT, /* Of one bit. */
    NODE_MUX,    /* Condition, value if true, value if false. */
    NODE_NOT,
    NODE_AND,
    NODE_OR,
    NODE_OTHER,  /* `text` is Verilog, with @ for each operand. */
    NODE_STORE,  /* Memory, address, data. */
    NODE_RECALL, /* A key, and a value that it decides. `text` names the table that pairs them. */
} node_kind;

enum {
    MACHINE_WORD_BITS = 64
};

/* In `sources`, beside a bit for each clock. */
enum {
    SOURCE_OUTSIDE = 1 << 4
};

typedef struct node node;
struct node {
    node_kind kind;
    unsigned id; /* Higher than those of its operands. */
    unsigned width;
    unsigned low; /* A slice's first bit. */
    const char *text;
    unsigned count;
    node **operands;
    double chance; /* A guess at how often a bit is 1. */
    bool hinted;   /* The guess comes from the hints. */

    /* Of registers and memories. */
    unsigned depth;
    node *clock;
    GPtrArray *next;  /* A register's next value, or a memory's stores. Itself means no change. */
    GString *initial; /* Verilog statements. */

    /* For the writer. */
    unsigned readers;
    unsigned sources; /* What can change its value. */
    bool moving;      /* It may change while the design stays in the mode being written. */
    unsigned visit;
    const char *name; /* Of the variable that holds its value at this place in the output. */
    GArray *demands;
    unsigned pending_reads;
    bool shared;   /* A register that something on another clock, or in another module, reads. */
    bool assigned; /* A register that may have its new value at this place. */
    bool saved;    /* A register whose old value is needed after that. */
};

typedef struct {
    GHashTable *known;
    GPtrArray *nodes; /* By id. */
} graph;

/* Each gives the simplest node that it can find with the value asked for. */
node *graph_leaf(graph *g, node_kind kind, unsigned width, const char *text);
node *graph_slice(graph *g, node *whole, unsigned low, unsigned width);
node *graph_concat(graph *g, node **parts, unsigned count);
node *graph_mux(graph *g, node *condition, node *high, node *low);
node *graph_not(graph *g, node *operand);
node *graph_gate(graph *g, node_kind kind, node *left, node *right);
node *graph_other(graph *g, node_kind kind, unsigned width, const char *text, GPtrArray *operands);
node *graph_number(graph *g, unsigned width, uint64_t value);
node *graph_equal(graph *g, node *left, node *right);

/* Whether `n` has this text, and a constant as wide as its first operand for its second. */
bool graph_compares(const node *n, const char *text);

/* The operation of `n` on other operands. */
node *graph_remake(graph *g, node *n, GPtrArray *operands);

/* Counts one more reader of `n`. At its first, it starts to count as a reader of its operands. */
void graph_add_reader(node *n);
