/* SPDX-License-Identifier: Apache-2.0 */
/* Tells a RISC-V exception from an interrupt, on a core that has no flag for either. */
#pragma once

#include "host/timeline/reach.h"
#include "host/trace/filter.h"
#include "host/trace/record.h"

typedef struct kinds kinds;

typedef enum {
    KINDS_PLAIN, /* No fault fits: it is an interrupt, unless a trap instruction raised it. */
    KINDS_INTERRUPT,
    KINDS_EXCEPTION,
    KINDS_UNKNOWN,
} kinds_verdict;

typedef enum {
    KINDS_RETURNED,
    KINDS_LEFT, /* By a longjmp, or the like. */
    KINDS_CUT,  /* The records end within it. */
} kinds_ending;

/* Studies the handler at each of `vectors` (see vectors_find). Borrows the others. */
kinds *kinds_new(image *img, const reach *r, GHashTable *vectors);
void kinds_free(kinds *k);

/* Appends, to an array of uint32_t, the addresses to which every jump must be reported. */
void kinds_add_targets(const kinds *k, GArray *addresses);

/* Notes in `entry->value` what a reported jump, made within that trap, shows of its cause. */
void kinds_take(const kinds *k, const filter *f, record *entry, const record *jump);

/* By the slot and the handler's way alone; never KINDS_PLAIN. */
kinds_verdict kinds_of_handler(const kinds *k, const filter *f, const record *entry,
                               kinds_ending ending);

/* Also by the instructions there. The two addresses, where it was taken and where it resumed, count
 * only if it returned. */
kinds_verdict kinds_judge(const kinds *k, const filter *f, const record *entry, kinds_ending ending,
                          uint32_t origin, uint32_t resume);

/* Whether a trap that returned can be an exception whose handler moved the place of resumption. */
bool kinds_may_skip(const kinds *k, const filter *f, const record *entry);
