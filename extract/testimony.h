/* SPDX-License-Identifier: Apache-2.0 */
/* Holds the statements of an outline against what the image claims of their tokens. */
#pragma once

#include "extract/outline.h"

/* Adds HIDES_UNKNOWN to each node with a macro that the image has not recorded, unless the code
 * shows that no jump is in that. Needs the nodes' meetings. */
void testimony_doubt_macros(outline *o);

/* Adds HIDES_EDIT where the text looks as if a brace or an `else` had been added or removed. Those
 * have no position in the image. */
void testimony_doubt_layout(outline *o);

/* Fails if a statement has code and cannot run, or must have run and left no sign. Needs the
 * outline's doubts. */
bool testimony_agrees(const outline *o);
