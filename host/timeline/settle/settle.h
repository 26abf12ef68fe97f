/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the records of a core that does not mark its jumps, or of a retirement port with no trap
 * flags, into those that a marking core or a full port would have given. */
#pragma once

#include "host/timeline/timeline.h"
#include "host/trace/record.h"

typedef struct settle settle;

/* Returns NULL if the filter's records are exact as they are. Borrows both. If the records turn out
 * not to follow the code at all, it fills in the summary's `mismatch` and gives no more. */
settle *settle_new(const timeline_setup *setup, timeline_summary *summary);
void settle_free(settle *s);

/* Returns the records that are now settled, in order and valid until the next call. On a bus tap
 * they are as passes_settle gives them. What stays ambiguous becomes a RECORD_DOUBT. */
const record *settle_take(settle *s, const record *records, size_t count, size_t *settled_count);
