/* SPDX-License-Identifier: Apache-2.0 */
/* Where the watched locals are at each moment. The stack pointer is not on the bus, but every jump
 * and every access together tell which instructions ran and what they loaded, and so give it. */
#pragma once

#include "host/timeline/needs.h"
#include "host/trace/record.h"

/* A local, in one call of its function. */
typedef struct {
    uint32_t object;
    object_piece piece;
} slots_place;

typedef struct slots slots;

G_GNUC_WARN_UNUSED_RESULT bool slots_plan(const timeline_setup *setup, const object *local,
                                          needs *n, GError **error);

/* Returns NULL if no local is watched. Borrows both. */
slots *slots_new(const timeline_setup *setup, timeline_summary *summary);
void slots_free(slots *s);

/* Takes each jump, trap, access, doubt and gap. */
void slots_take(slots *s, const record *r);

/* The locals that the access just taken touched, valid until the next call. */
const slots_place *slots_find(slots *s, const record *access, size_t *count);
