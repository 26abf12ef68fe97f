/* SPDX-License-Identifier: Apache-2.0 */
/* Settles a retirement port that gives only the PC. Origins are exact, but a trap looks like a jump
 * from the last instruction that retired, and hides where that instruction led. */
#pragma once

#include "host/timeline/settle/ledger.h"

/* Takes a RECORD_JUMP or a RECORD_STEP. */
void retired_take(ledger *l, const record *r);

/* Writes the open traps, whose returns will not be seen. */
void retired_abandon(ledger *l);
