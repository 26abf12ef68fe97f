/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the Verilog that GHDL writes, and flattens it. */
#pragma once

#include "sim/fold/graph.h"

typedef struct {
    const char *name;
    node *value;
    bool driven; /* By this design: an output of the top, or an input of a foreign module. */
} pin;

/* The top, or an instance of a foreign module: one that has no body here, or is left apart because
 * its many copies would take long to compile. */
typedef struct {
    const char *module;
    const char *instance; /* NULL for the top. */
    GArray *pins;
} boundary;

typedef struct {
    graph graph;
    GArray *boundaries; /* The top is the first. */
    GPtrArray *state;   /* The registers and memories that matter to some pin. */
} design;

/* The tokens of each module, by name. Ends the process if the text is not a list of modules. */
GHashTable *reader_modules(const char *verilog);

/* `chances` maps NAME or INSTANCE$NAME to how often such nets are high, as text. Ends the process,
 * with a message, at anything that it does not know. */
design reader_read(GHashTable *modules, const char *top, GHashTable *chances);
