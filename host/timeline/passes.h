/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which fetched FILTER_PASS points ran. A bus tap sees a fetch, and only the origin of the
 * next jump tells whether control got that far; records wait here until then. */
#pragma once

#include "host/trace/filter.h"
#include "host/trace/record.h"

typedef struct passes passes;

/* Returns NULL if the filter's records need no settling. Borrows the filter.
 *
 * Most jumps are reported only to settle a fetch. Unless `origins` is NULL, it drops all jumps but
 * the first, those that leave one of its addresses, and the one after each of those. */
passes *passes_new(const filter *f, const address_map *origins);
void passes_free(passes *p);

/* Returns the records that are now settled, in order and valid until the next call. Among them is
 * no RECORD_FETCH, but a RECORD_STEP, for each point that ran: from two bytes before it, or from
 * the point itself if a jump landed on it. */
const record *passes_settle(passes *p, const record *records, size_t count, size_t *settled_count);
