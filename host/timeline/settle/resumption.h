/* SPDX-License-Identifier: Apache-2.0 */
/* Finds where a trap on the bus was taken, from where its handler resumes. */
#pragma once

#include "host/timeline/settle/stretch.h"

/* Closes the latest trap, and those that it came straight after. Unless `known`, it was not seen to
 * resume at `word`, and is given up. */
void resumption_take(fetched *f, uint32_t word, bool known);
