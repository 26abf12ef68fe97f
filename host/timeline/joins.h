/* SPDX-License-Identifier: Apache-2.0 */
/* Makes one event of the transfers with which one statement reads or writes one scalar, so that no
 * value is torn. Whether a part is the last shows only later, and all events wait here until then.
 */
#pragma once

#include "extract/machine.h"
#include "host/timeline/stage.h"

/* Where a transfer came from. */
typedef struct {
    uint32_t address; /* Of the instruction, or CODE_NONE. */
    bool continues;   /* The transfer before it came from the same run of that instruction. */
} joins_origin;

/* One transfer's share in a scalar. Bit i of each mask stands for the scalar's byte i. */
typedef struct {
    event access;     /* All but its value. */
    uint32_t address; /* Of the scalar. */
    uint8_t bytes[8]; /* The whole scalar, just after the transfer. */
    uint8_t known;
    uint8_t moved;  /* By this transfer. */
    uint8_t needed; /* The bytes that hold the scalar's bits. */
    bool spread;    /* The compiler may have no single instruction for the scalar. */
    bool shared;    /* The transfer moved other bits than the scalar's too. */
    joins_origin origin;
} joins_part;

#define JOINS_BREAKS (RECORD_BIT(RECORD_JUMP) | RECORD_TRAPS)

typedef struct joins joins;

/* `m` is NULL unless accesses are traced to their instructions. Borrows both. */
joins *joins_new(const stage_site *site, machine *m);
void joins_free(joins *j);

/* Puts the part's event in the site's `out`, at once or for joins_pass. */
void joins_add(joins *j, const joins_part *part);

/* Takes every record, and an access before its parts. */
void joins_take(joins *j, const record *r);

/* Takes each jump and trap: if accesses are traced, after the parts that came before it. */
void joins_break(joins *j, const record *r);

/* Whether no statement is under way. Until one is, a whole scalar's part becomes its event at once,
 * and of the jumps in a row only the last matters. */
bool joins_is_idle(const joins *j);

/* Says that what runs is no longer known. */
void joins_lose_step(joins *j);

/* As a stage's `pass`. */
void joins_pass(joins *j, const event *events, size_t count);
