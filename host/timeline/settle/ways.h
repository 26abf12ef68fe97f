/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the records that the ways through a stretch agree on, or their doubt. */
#pragma once

#include "host/timeline/settle/stretch.h"

/* Writes a way's steps. Fails, having written none, if one of them has no reported fetch. */
bool ways_put_steps(fetched *f, const stretch *s, uint32_t last);

/* The calls that the ways disagree on are counted as unfinished, as are all that are open. */
void ways_put_doubt(fetched *f, const stretch *s, uint64_t cycle);

/* Notes where the ways go on, and where a call may return. Fails if that is too many places. */
bool ways_join(fetched *f, open_call *call);

/* Settles a stretch that a jump ended. Returns true if it is to be taken again, from within. */
bool ways_settle_jump(fetched *f, stretch *s);

/* Settles and drops the level's oldest pending stretches. None of them holds a trap's return. */
void ways_settle_pending(fetched *f, unsigned count);
