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
    GHashTable *nets;   /* For each NAME or INSTANCE$NAME, a GSList of such nets' nodes. */
} design;

/* The tokens of each module, by name. Ends the process if the text is not a list of modules. */
GHashTable *reader_modules(const char *verilog);

/* `hints` is as hints.ini describes. Ends the process,
 * with a message, at anything that it does not know. */
design reader_read(GHashTable *modules, const char *top, GKeyFile *hints);

/* The registers and memories on a clock, and what such a list takes at the next edge. */
GPtrArray *reader_state_on(const design *d, const node *clock);
GPtrArray *reader_next_values(const GPtrArray *state);
