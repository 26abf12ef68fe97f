/* SPDX-License-Identifier: Apache-2.0 */
/* A mode is what is left of a design on one clock while some nets keep their usual values.
 *
 * Those values are put in as constants. A register is then quiet if its next value depends only on
 * quiet registers and on other clocks' state. Once no quiet register would change at the next edge,
 * none changes at any later one, so they need no evaluating until the mode is left. */
#pragma once

#include "sim/fold/reader.h"

typedef struct {
    GPtrArray *state, *next; /* The registers and memories that are not quiet. */
    GPtrArray *outputs;      /* The values of the top's outputs. */
    GPtrArray *cases;        /* Lists of bits. It pays to specialise again where all are high. */
    GPtrArray *recalls;      /* The nodes of NODE_RECALL. */

    /* Lists of bits. All the rest is right when all of these are high. */
    GPtrArray *fits;    /* The assumptions that only quiet registers decide. */
    GPtrArray *settled; /* No quiet register is about to change. */
    GPtrArray *holds;   /* The other assumptions, which any edge may break. */
} mode;

/* The mode that a group of the hints describes. Sets `moving` in every node. */
mode mode_derive(design *d, const node *clock, GPtrArray *outputs, GKeyFile *hints,
                 const char *group);

/* What is left of a mode when a bit has this level. Nodes with a name stay as they are.
 */
mode mode_narrow(graph *g, const mode *wide, node *bit, bool level);

/* Takes from a mode the state that has nothing to do with its cases, and gives that as a mode whose
 * edge can come first. It also takes such of the `holds`. */
mode mode_split(mode *m);
