/* SPDX-License-Identifier: Apache-2.0 */
/* Settles a retirement port that gives only the PC. */
#include "host/timeline/settle/retired.h"

#include "host/timeline/settle/vectors.h"

#define LONGEST_INSTRUCTION_BYTES 4U

/* An annulled delay slot is passed over. */
static bool follows(const terrain *land, uint32_t from, uint32_t to)
{
    return to - from - 1 < (land->delay_slots ? 2 : 1) * LONGEST_INSTRUCTION_BYTES;
}

/* Whether the code itself can lead from `from`, where `t` is or NULL, to `to`. */
static bool leads_to(const terrain *land, const code_transfer *t, uint32_t from, uint32_t to)
{
    if (t == NULL)
        return follows(land, from, to);
    if (to == t->target || (to == t->next && (t->conditional || t->kind == TRANSFER_TRAP)))
        return true;
    landing found[2];
    unsigned count = terrain_landings(land, t, TERRAIN_WORD(to), NULL, found);
    for (unsigned i = 0; i < count; i++)
        if (found[i].address == to && found[i].rank < RANK_WILD)
            return true;
    return false;
}

static bool is_trap(const ledger *l, const code_transfer *t, const record *r)
{
    if (vectors_at(l->land->vectors, r->to) == VECTOR_NONE)
        return false;
    if (t == NULL) {
        const code_function *f = reach_function_entered_at(l->land->reach, r->to);
        return r->kind == RECORD_JUMP ||
               (f != NULL && f->falls_in_from != r->from && !l->land->delay_slots);
    }
    if (ledger_starts_task(l, t, r->to))
        return false;
    if (t->kind == TRANSFER_INDIRECT && l->traps->len > 0 && l->land->cortex == NULL) {
        /* A vector's own code may dispatch to a handler through a register. */
        uint32_t vector = g_array_index(l->traps, ledger_trap, l->traps->len - 1).entry.to;
        return code_function_at(l->land->code, vector) != t->function || r->to == vector;
    }
    return r->to != t->target && !(t->conditional && r->to == t->next);
}

static const ledger_trap *trap_at(const ledger *l, guint index)
{
    return &g_array_index(l->traps, ledger_trap, index);
}

/* Whether the transfer, if it is taken to `to`, ends the latest trap. */
static bool ends_trap(const ledger *l, const code_transfer *t, uint32_t to)
{
    return t != NULL && l->traps->len > 0 &&
           (t->kind == TRANSFER_TRAP_RETURN ||
            (cortex_may_end_trap(l->land->cortex, t, to) &&
             l->sites->len == trap_at(l, l->traps->len - 1)->first_site));
}

/* Writes a jump or a step, and keeps count of the calls in a Cortex-M handler. */
static void put_move(ledger *l, record_kind kind, const code_transfer *t, const record *r,
                     uint32_t to)
{
    ledger_put(l, kind, r->cycle, r->from, to);
    if (l->land->cortex == NULL || l->traps->len == 0 || t == NULL ||
        (t->conditional && to == t->next))
        return;
    bool open = l->sites->len > trap_at(l, l->traps->len - 1)->first_site;
    if (cortex_counts_call(l->land->cortex, t))
        g_array_append_val(l->sites, t->next);
    else if (reach_may_switch(l->land->reach, t))
        ledger_doubt(l, RECORD_DOUBT_AMBIGUOUS, r->cycle, r->from, CODE_NONE);
    else if (open && t->target == CODE_NONE &&
             to == g_array_index(l->sites, uint32_t, l->sites->len - 1) &&
             t->kind != TRANSFER_CALL && t->table_count == 0 && !t->by_table)
        g_array_set_size(l->sites, l->sites->len - 1);
}

/* Writes the step that the trap hid, as a full port would have reported it. */
static void put_step(ledger *l, const code_transfer *t, const record *entry, uint32_t to)
{
    if (t != NULL && to != t->next)
        put_move(l, RECORD_JUMP, t, entry, to);
    else if ((filter_flags_at(l->filter, to) & FILTER_PASS) != 0)
        put_move(l, RECORD_STEP, t, entry, to);
}

/* The trap resumed elsewhere, so only the code can say where it was taken. */
static void close_unresumed(ledger *l, const code_transfer *t, const record *entry, uint32_t resume)
{
    uint32_t origin = t != NULL ? t->next : entry->from + LONGEST_INSTRUCTION_BYTES;
    record trap = *entry;
    trap.size_bytes = RECORD_ORIGIN_GUESSED;
    if (t != NULL ? t->target != CODE_NONE && !t->conditional
                  : !l->land->compressed && resume != CODE_NONE) {
        origin = t != NULL ? t->target : origin;
        trap.size_bytes = 0;
        put_step(l, t, entry, origin);
    } else if (t != NULL && t->kind != TRANSFER_TRAP &&
               (t->target == CODE_NONE || terrain_meaning(l->land, t, t->target) != MEANING_NONE)) {
        ledger_doubt(l, RECORD_DOUBT_AMBIGUOUS, entry->cycle, entry->from, CODE_NONE);
    }
    const code_transfer *next = code_transfer_at(l->land->code, origin);
    bool raised = t != NULL && t->kind == TRANSFER_TRAP;
    ledger_close_trap(l, &trap, raised || (next != NULL && next->kind == TRANSFER_TRAP),
                      raised ? entry->from : origin, resume);
}

/* The trap instruction that `resume` follows, if that is where the trap's origin led; or NULL. */
static const code_transfer *find_skipped(const terrain *land, const record *entry, uint32_t resume)
{
    const code_transfer *t = code_transfer_at(land->code, entry->from);
    const code_transfer *skipped = terrain_transfer_from(land, resume);
    if (skipped-- == land->code->transfers)
        return NULL;
    bool skips = skipped->kind == TRANSFER_TRAP && skipped->next == resume &&
                 leads_to(land, t, entry->from, skipped->address) &&
                 (t == NULL || (t->target != resume && t->kind != TRANSFER_TRAP));
    return skips ? skipped : NULL;
}

/* Whether it came straight after another's return. One with a condition may not have been taken. */
static bool is_chained(const ledger *l, guint index, uint32_t resume)
{
    const code_transfer *t = code_transfer_at(l->land->code, trap_at(l, index)->entry.from);
    if (!trap_at(l, index)->after_return || (t->conditional && resume == t->next))
        return false;
    return t->kind != TRANSFER_INDIRECT || cortex_may_end_trap(l->land->cortex, t, resume);
}

/* Closes the latest trap. One that came straight after another's return resumes where that does. */
static void close_trap(ledger *l, uint32_t resume, bool trusted)
{
    const terrain *land = l->land;
    bool chained = is_chained(l, l->traps->len - 1, resume);
    record entry = ledger_reopen(l);
    const code_transfer *t = code_transfer_at(land->code, entry.from);
    if (chained) {
        ledger_put_return(l, entry.cycle, entry.from);
        ledger_close_trap(l, &entry, false, LEDGER_RESUME, LEDGER_RESUME);
        return;
    }
    const code_transfer *skipped = find_skipped(land, &entry, resume);
    bool skips = skipped != NULL;
    vector_kind kind = vectors_at(land->vectors, entry.to);
    bool again = resume == entry.from && kind == VECTOR_EXCEPTION;
    if (resume == CODE_NONE || (!trusted && t != NULL && t->target == CODE_NONE)) {
        close_unresumed(l, t, &entry, resume);
    } else if (again || (t != NULL && t->kind == TRANSFER_TRAP && kind != VECTOR_INTERRUPT)) {
        /* Some ports report the instruction that traps. An interrupt may yet overtake its trap. */
        ledger_close_trap(l, &entry, true, entry.from, resume);
    } else if (skips || leads_to(land, t, entry.from, resume)) {
        uint32_t origin = skips ? skipped->address : resume;
        put_step(l, t, &entry, origin);
        ledger_close_trap(l, &entry, skips, origin, resume);
    } else if (t == NULL && follows(land, entry.from, resume - LONGEST_INSTRUCTION_BYTES)) {
        /* The handler did the work of an instruction that the core lacks. */
        put_step(l, t, &entry, resume - LONGEST_INSTRUCTION_BYTES);
        ledger_close_trap(l, &entry, true, resume - LONGEST_INSTRUCTION_BYTES, resume);
    } else {
        close_unresumed(l, t, &entry, resume);
    }
}

static const record *entry_of(const ledger *l, guint index)
{
    return &trap_at(l, index)->entry;
}

/* Of the traps from `first` on, which followed each other with nothing between, the one that the
 * skipped instruction raised; or G_MAXUINT if that is not sure. */
static guint find_raised(ledger *l, guint first)
{
    guint found = G_MAXUINT;
    for (guint i = first; i < l->traps->len; i++) {
        if (vectors_at(l->land->vectors, entry_of(l, i)->to) == VECTOR_INTERRUPT ||
            !kinds_may_skip(l->land->kinds, l->filter, entry_of(l, i)))
            continue;
        if (found != G_MAXUINT)
            return G_MAXUINT;
        found = i;
    }
    return found;
}

static void take_trap_return(ledger *l, const code_transfer *t, const record *r)
{
    ledger_put_return(l, r->cycle, r->from);
    guint first = l->traps->len - 1;
    while (is_chained(l, first, r->to))
        first--;
    uint32_t resume = r->to;
    const code_transfer *skipped =
        first + 1 < l->traps->len ? find_skipped(l->land, entry_of(l, first), resume) : NULL;
    guint raised = skipped != NULL ? find_raised(l, first) : first;
    if (raised == G_MAXUINT) {
        g_array_set_size(l->records, l->records->len - 1);
        ledger_doubt(l, RECORD_DOUBT_AMBIGUOUS, r->cycle, skipped->address, CODE_NONE);
        ledger_put_return(l, r->cycle, r->from);
    }
    while (l->traps->len > first) {
        if (l->traps->len - 1 != raised || raised == first) {
            close_trap(l, resume, !reach_may_switch(l->land->reach, t));
            continue;
        }
        record entry = ledger_reopen(l);
        ledger_put_return(l, entry.cycle, entry.from);
        ledger_close_trap(l, &entry, true, skipped->address, resume);
        resume = skipped->address;
    }
}

void retired_take(ledger *l, const record *r)
{
    const terrain *land = l->land;
    const code_transfer *t = code_transfer_at(land->code, r->from);
    if (r->from != 0 && is_trap(l, t, r)) {
        ledger_open_trap(l, r, ends_trap(l, t, CODE_NONE));
    } else if (t != NULL && t->kind == TRANSFER_TRAP_RETURN && l->traps->len == 0) {
        ledger_stray_return(l, t, r->cycle, r->to);
    } else if (ends_trap(l, t, r->to) && !(t->conditional && r->to == t->next)) {
        take_trap_return(l, t, r);
    } else if (r->kind == RECORD_STEP) {
        /* A jump of four bytes from a two-byte instruction looks like a step. */
        put_move(l, t != NULL && r->to != t->next ? RECORD_JUMP : RECORD_STEP, t, r, r->to);
    } else if (r->from == 0 || code_function_at(land->code, r->from) == CODE_NONE ||
               code_function_at(land->code, r->to) == CODE_NONE ||
               (t != NULL && t->kind == TRANSFER_INDIRECT) || leads_to(land, t, r->from, r->to)) {
        if (t != NULL || !follows(land, r->from, r->to))
            put_move(l, RECORD_JUMP, t, r, r->to);
    } else {
        bool watched = reach_entry_at(land->reach, r->to) != CODE_NONE;
        ledger_doubt(l, RECORD_DOUBT_TRAP, r->cycle, r->from, watched ? r->to : CODE_NONE);
    }
}

void retired_abandon(ledger *l)
{
    while (l->traps->len > 0)
        close_trap(l, CODE_NONE, false);
}
