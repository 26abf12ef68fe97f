/* SPDX-License-Identifier: Apache-2.0 */
/* Tells a RISC-V exception from an interrupt, on a core that has no flag for either. */
#pragma once

#include "host/timeline/reach.h"
#include "host/trace/filter.h"
#include "host/trace/record.h"

typedef struct kinds kinds;

typedef enum {
    KINDS_PLAIN, /* Nothing in the handler tells, or suggests that it serves faults. */
    KINDS_INTERRUPT,
    KINDS_EXCEPTION,
    KINDS_UNKNOWN,
} kinds_verdict;

/* Studies the handler at each of `vectors` (see vectors_find). Borrows the others. */
kinds *kinds_new(image *img, const reach *r, GHashTable *vectors);
void kinds_free(kinds *k);

/* Appends, to an array of uint32_t, the addresses to which every jump must be reported. */
void kinds_add_targets(const kinds *k, GArray *addresses);

/* Notes in `entry->value` what a reported jump, made within that trap, shows of its cause. */
void kinds_take(const kinds *k, const filter *f, record *entry, const record *jump);

/* The trap ended by the return at `end`. `resume` may be CODE_NONE. */
kinds_verdict kinds_judge(const kinds *k, const filter *f, const record *entry, uint32_t end,
                          uint32_t resume);

/* Whether a handler that ends at this return can have moved the place where it resumes. */
bool kinds_may_skip(const kinds *k, uint32_t end);
