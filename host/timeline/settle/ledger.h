/* SPDX-License-Identifier: Apache-2.0 */
/* The settled records, and the traps that hold them back. Only the return from a trap shows where
 * it was taken, so its record, and the jumps just before it, are written after its handler's. */
#pragma once

#include "host/timeline/settle/terrain.h"
#include "host/trace/record.h"

/* In a record: the address at which the open trap will turn out to resume. */
#define LEDGER_RESUME CODE_NONE

typedef struct {
    const terrain *land;
    const filter *filter;
    timeline_summary *summary;
    image *img;
    GArray *records; /* Of record: code only, in order. */
    GArray *traps;   /* Of ledger_trap, the latest last. */
    GArray *aside;   /* Of record: a handler's, while what came before it is written. */
    GArray *sites;   /* Of uint32_t: where the open calls return that cortex_counts_call. */
    bool blind;      /* Traps may be open that `traps` does not hold. */
} ledger;

typedef struct {
    record entry;       /* As it was reported, with the notes of kinds_take. */
    guint first_record; /* Of its handler. */
    guint first_site;
    bool after_return; /* It came straight after what can have ended the trap before it. */
} ledger_trap;

static inline void ledger_put(ledger *l, record_kind kind, uint64_t cycle, uint32_t from,
                              uint32_t to)
{
    record r = {.cycle = cycle, .from = from, .to = to, .kind = (uint8_t)kind};
    g_array_append_val(l->records, r);
}

/* Writes the return from the latest trap. */
static inline void ledger_put_return(ledger *l, uint64_t cycle, uint32_t from)
{
    record r = {.cycle = cycle,
                .from = from,
                .to = LEDGER_RESUME,
                .value = RECORD_ENDS_TRAP,
                .kind = RECORD_JUMP};
    g_array_append_val(l->records, r);
}

/* `entry` is that of a watched function which may have been entered, or CODE_NONE. */
void ledger_doubt(ledger *l, record_doubt why, uint64_t cycle, uint32_t place, uint32_t entry);

void ledger_open_trap(ledger *l, const record *entry, bool after_return);

/* Whether a break from `t` to a vector only starts a task: a handler changes stacks, and returns to
 * code that nothing calls and that ends the trap. */
bool ledger_starts_task(const ledger *l, const code_transfer *t, uint32_t vector);

/* Takes off the latest trap, and sets its handler's records aside. */
record ledger_reopen(ledger *l);

/* What the handler that was set aside shows of its trap, wherever that was taken. */
kinds_verdict ledger_kind(const ledger *l, const record *entry);

/* Writes the trap's record and its handler's. Any of the addresses may be LEDGER_RESUME. */
void ledger_close_trap(ledger *l, const record *entry, bool exception, uint32_t origin,
                       uint32_t resume);

/* Writes a return from a trap that was not seen to begin. */
void ledger_stray_return(ledger *l, const code_transfer *t, uint64_t cycle, uint32_t to);

/* Ends the play: the records cannot have come from this code on this platform. */
void ledger_mismatch(ledger *l, uint64_t cycle, uint32_t from, uint32_t to);
