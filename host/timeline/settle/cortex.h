/* SPDX-License-Identifier: Apache-2.0 */
/* Traps on Arm Cortex-M. A table names each handler, which is a plain function, so only the depth
 * of calls tells its last return from any other. */
#pragma once

#include "host/timeline/reach.h"
#include "host/trace/filter.h"

typedef struct cortex cortex;

/* Adds the handlers to `vectors` (see vectors_find). Returns NULL for any other ISA, or if there is
 * no table. Borrows `r`. */
cortex *cortex_new(image *img, const reach *r, const filter_core *core, GHashTable *vectors);
void cortex_free(cortex *x);

/* Whether the transfer ends a trap, if no call that counts is open in it, and it leads to `to`. */
bool cortex_may_end_trap(const cortex *x, const code_transfer *t, uint32_t to);

/* Whether it is a call that can end by such a transfer. */
bool cortex_counts_call(const cortex *x, const code_transfer *t);
