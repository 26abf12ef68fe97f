/* SPDX-License-Identifier: Apache-2.0 */
/* Makes one event of the transfers that together read or write one scalar, so that no value is
 * torn. Whether a part stands alone shows only later, and all events wait here until then. */
#pragma once

#include "host/timeline/stage.h"

/* One transfer's share in a scalar. Bit i of each mask stands for the scalar's byte i. */
typedef struct {
    event access;     /* All but its value. */
    uint32_t address; /* Of the scalar. */
    uint8_t bytes[8]; /* The whole scalar, just after the transfer. */
    uint8_t known;
    uint8_t moved;  /* By this transfer. */
    uint8_t needed; /* The bytes that hold the scalar's bits. */
} joins_part;

typedef struct joins joins;

/* With `traps`, it must be right even if one comes between the parts. */
G_GNUC_WARN_UNUSED_RESULT bool joins_plan(const timeline_setup *setup, const char *who, bool traps,
                                          needs *n, GError **error);

joins *joins_new(const stage_site *site);
void joins_free(joins *j);

/* Puts the part's event in the site's `out`, at once if `alone`, or else for joins_pass. */
void joins_add(joins *j, const joins_part *part, bool alone);

/* Takes each jump, trap and gap, and each access before its parts. */
void joins_take(joins *j, const record *r);

/* As a stage's `pass`. */
void joins_pass(joins *j, const event *events, size_t count);
