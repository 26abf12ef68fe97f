/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a design as tasks that C++ calls, so that Verilator has nothing to schedule. The module's
 * ports become public variables, and its class has these members:
 *
 *   settle()      works out the outputs. Call it once, before the rest.
 *   edge_CLOCK()  one edge of that clock, after which the outputs have settled.
 *   edge_all()    likewise, of all clocks at once.
 *   inspect()     works out those outputs that the hints call seldom read.
 *
 * While the assumptions of one of the hints' modes hold, an edge runs that mode's shorter code. */
#pragma once

#include "sim/fold/block.h"
#include "sim/fold/reader.h"

/* Ends the process if the design has foreign modules, or an output that follows an input. */
void stepped_write(design *d, block *b, GPtrArray *clocks, GKeyFile *hints, GString *header);
