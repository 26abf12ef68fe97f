/* SPDX-License-Identifier: Apache-2.0 */
/* The settled records, and the traps that hold them back. */
#include "host/timeline/settle/ledger.h"

#include "host/timeline/settle/vectors.h"

void ledger_doubt(ledger *l, record_doubt why, uint64_t cycle, uint32_t place, uint32_t entry)
{
    record r = {.cycle = cycle, .from = place, .to = entry, .value = why, .kind = RECORD_DOUBT};
    g_array_append_val(l->records, r);
}

void ledger_open_trap(ledger *l, const record *entry, bool after_return)
{
    ledger_trap trap = {*entry, l->records->len, l->sites->len, after_return};
    trap.entry.value = trap.entry.size_bytes = 0;
    g_array_append_val(l->traps, trap);
}

bool ledger_starts_task(const ledger *l, const code_transfer *t, uint32_t vector)
{
    const filter_core *core = l->land->core;
    const code *c = l->land->code;
    if (l->traps->len == 0 || t->kind != TRANSFER_RETURN || !reach_may_switch(l->land->reach, t) ||
        vectors_at(l->land->vectors, vector) != VECTOR_ANY || l->land->cortex != NULL)
        return false;
    uint32_t open = g_array_index(l->traps, ledger_trap, l->traps->len - 1).entry.to;
    uint32_t function = code_function_at(c, vector);
    return function != code_function_at(c, open) &&
           (!core->has_trap_vector || function != code_function_at(c, core->trap_vector));
}

record ledger_reopen(ledger *l)
{
    ledger_trap trap = g_array_index(l->traps, ledger_trap, l->traps->len - 1);
    g_array_set_size(l->traps, l->traps->len - 1);
    g_array_set_size(l->sites, trap.first_site);
    g_array_set_size(l->aside, 0);
    if (l->records->len > trap.first_record)
        g_array_append_vals(l->aside, &g_array_index(l->records, record, trap.first_record),
                            l->records->len - trap.first_record);
    g_array_set_size(l->records, trap.first_record);
    return trap.entry;
}

/* How the handler that was set aside ended. */
static kinds_ending ending_of(const ledger *l)
{
    const record *first = &g_array_index(l->aside, record, 0);
    kinds_ending ending = KINDS_CUT;
    for (const record *r = first + l->aside->len; r > first; r--)
        if (r[-1].kind == RECORD_JUMP && r[-1].to == LEDGER_RESUME)
            return KINDS_RETURNED;
    for (const record *r = first; r < first + l->aside->len && ending == KINDS_CUT; r++) {
        const code_transfer *t = code_transfer_at(l->land->code, r->from);
        if (r->kind == RECORD_JUMP && t != NULL && t->kind != TRANSFER_TRAP_RETURN &&
            reach_may_switch(l->land->reach, t))
            ending = KINDS_LEFT;
    }
    return ending;
}

kinds_verdict ledger_kind(const ledger *l, const record *entry)
{
    return kinds_of_handler(l->land->kinds, l->filter, entry, ending_of(l));
}

/* Replaces the notes of kinds_take with the trap's kind. Fails if they deny an exception. */
static bool judge(const ledger *l, record *trap, kinds_ending ending, uint32_t resume)
{
    kinds_verdict verdict =
        kinds_judge(l->land->kinds, l->filter, trap, ending, trap->from, resume);
    if (l->land->cortex != NULL && ending != KINDS_CUT &&
        vectors_at(l->land->vectors, trap->to) == VECTOR_ANY)
        verdict = KINDS_UNKNOWN;
    if (verdict == KINDS_EXCEPTION && trap->from != resume && ending == KINDS_RETURNED)
        trap->kind = RECORD_EXCEPTION;
    trap->master = 0;
    trap->value = trap->kind == RECORD_EXCEPTION ? RECORD_TRAP_AS_IT_SAYS
                  : verdict == KINDS_EXCEPTION   ? RECORD_TRAP_RAISED
                  : verdict == KINDS_UNKNOWN     ? RECORD_TRAP_EITHER
                                                 : RECORD_TRAP_AS_IT_SAYS;
    return trap->kind != RECORD_EXCEPTION || verdict != KINDS_INTERRUPT;
}

void ledger_close_trap(ledger *l, const record *entry, bool exception, uint32_t origin,
                       uint32_t resume)
{
    vector_kind vector = vectors_at(l->land->vectors, entry->to);
    if (vector != VECTOR_ANY)
        exception = vector == VECTOR_EXCEPTION;
    record trap = *entry;
    trap.from = origin;
    trap.kind = exception ? RECORD_EXCEPTION : RECORD_INTERRUPT;
    kinds_ending ending = ending_of(l);
    if (origin == LEDGER_RESUME)
        trap.master = (uint8_t)ending; /* It is judged when it gets its origin. */
    else if (!judge(l, &trap, ending, resume))
        ledger_doubt(l, RECORD_DOUBT_CAUSE, entry->cycle, origin, CODE_NONE);
    g_array_append_val(l->records, trap);
    for (guint i = 0; i < l->aside->len && origin != LEDGER_RESUME; i++) {
        record *r = &g_array_index(l->aside, record, i);
        if (r->kind == RECORD_JUMP && r->to == LEDGER_RESUME)
            r->to = resume;
        if (r->from != LEDGER_RESUME)
            continue;
        r->from = resume;
        if (r->kind == RECORD_INTERRUPT || r->kind == RECORD_EXCEPTION)
            judge(l, r, (kinds_ending)r->master, resume);
    }
    g_array_append_vals(l->records, l->aside->data, l->aside->len);
}

void ledger_stray_return(ledger *l, const code_transfer *t, uint64_t cycle, uint32_t to)
{
    if (!l->blind && !reach_may_switch(l->land->reach, t))
        ledger_doubt(l, RECORD_DOUBT_TRAP, cycle, t->last, CODE_NONE);
    ledger_put(l, RECORD_JUMP, cycle, t->last, to);
}

void ledger_mismatch(ledger *l, uint64_t cycle, uint32_t from, uint32_t to)
{
    if (l->summary->mismatch[0] != '\0')
        return;
    g_autofree char *here = image_describe(l->img, from);
    g_autofree char *there = image_describe(l->img, to);
    g_snprintf(l->summary->mismatch, sizeof l->summary->mismatch,
               "code cannot be timed on this bus tap: at cycle %" G_GUINT64_FORMAT
               ", the fetches up to 0x%08x in %.80s and on to 0x%08x in %.80s do not follow the "
               "code. If a cache hides fetches, say code_cache = yes in the platform file and use "
               "--tap retire; otherwise check prefetch_words, trap_vector, and that this is the "
               "image that ran",
               cycle, from, here, to, there);
}
