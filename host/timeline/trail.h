/* SPDX-License-Identifier: Apache-2.0 */
/* Traces each access to its instruction. Neither that nor the stack pointer is on the bus, but
 * every jump and every access together tell which instructions ran and what they loaded. */
#pragma once

#include "host/timeline/joins.h"
#include "host/timeline/slots.h"

typedef struct trail trail;

/* Asks for every jump and every write, and for every read if `reads` or if the core needs it. */
G_GNUC_WARN_UNUSED_RESULT bool trail_plan(const char *who, bool reads, needs *n, GError **error);

/* Whether a trace holds what trail_plan asks for. */
bool trail_is_traced(const timeline_setup *setup);

/* Tells `j` of each break in the order of the program, and `s`, unless it is NULL, of each
 * instruction. Borrows all. */
trail *trail_new(const timeline_setup *setup, machine *m, slots *s, joins *j);
void trail_free(trail *t);

/* Takes each jump, trap, access, doubt and gap. For an access, says where it came from. */
joins_origin trail_take(trail *t, const record *r);

/* Goes on past the access just taken, as far as the breaks that came before it. */
void trail_catch_up(trail *t);
