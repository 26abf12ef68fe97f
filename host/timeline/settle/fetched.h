/* SPDX-License-Identifier: Apache-2.0 */
/* Settles the fetches of a core that does not mark its jumps. */
#pragma once

#include "host/timeline/settle/ledger.h"

typedef struct fetched fetched;

/* Borrows the ledger. */
fetched *fetched_new(ledger *l);
void fetched_free(fetched *f);

/* Takes a RECORD_JUMP or a RECORD_FETCH. */
void fetched_take(fetched *f, const record *r);

/* Takes the end of the capture: the stretch that it cuts off may hold a call that left no break. */
void fetched_end(fetched *f);

/* Adds to `records` a RECORD_UNTOLD for each arrival that the last stretch may hold, and that has
 * not been written. */
void fetched_list_untold(const fetched *f, GArray *records);

/* Writes all that is sure, the open traps included, and starts afresh. With `gap`, records are
 * missing here. */
void fetched_abandon(fetched *f, bool gap);

/* No record that is still to be written will bear an earlier cycle. */
uint64_t fetched_horizon(const fetched *f);
