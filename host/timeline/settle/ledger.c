/* SPDX-License-Identifier: Apache-2.0 */
/* The settled records, and the traps that hold them back. */
#include "host/timeline/settle/ledger.h"

#include "host/timeline/settle/vectors.h"

void ledger_doubt(ledger *l, record_doubt why, uint64_t cycle, uint32_t place, uint32_t entry)
{
    record r = {.cycle = cycle, .from = place, .to = entry, .value = why, .kind = RECORD_DOUBT};
    g_array_append_val(l->records, r);
}

void ledger_open_trap(ledger *l, const record *entry)
{
    ledger_trap trap = {*entry, l->records->len};
    trap.entry.value = trap.entry.size_bytes = 0;
    g_array_append_val(l->traps, trap);
}

record ledger_reopen(ledger *l)
{
    ledger_trap trap = g_array_index(l->traps, ledger_trap, l->traps->len - 1);
    g_array_set_size(l->traps, l->traps->len - 1);
    g_array_set_size(l->aside, 0);
    if (l->records->len > trap.first_record)
        g_array_append_vals(l->aside, &g_array_index(l->records, record, trap.first_record),
                            l->records->len - trap.first_record);
    g_array_set_size(l->records, trap.first_record);
    return trap.entry;
}

/* What the handler that was set aside shows of its trap. One that did not return shows nothing. */
static kinds_verdict judge(const ledger *l, const record *entry, uint32_t resume)
{
    for (guint i = 0; i < l->aside->len; i++) {
        const record *r = &g_array_index(l->aside, record, i);
        if (r->kind == RECORD_JUMP && r->to == LEDGER_RESUME)
            return kinds_judge(l->land->kinds, l->filter, entry, r->from, resume);
    }
    return KINDS_PLAIN;
}

void ledger_close_trap(ledger *l, const record *entry, bool exception, uint32_t origin,
                       uint32_t resume)
{
    vector_kind vector = vectors_at(l->land->vectors, entry->to);
    if (vector != VECTOR_ANY)
        exception = vector == VECTOR_EXCEPTION;
    kinds_verdict verdict = judge(l, entry, resume);
    if (verdict == (exception ? KINDS_INTERRUPT : KINDS_UNKNOWN))
        ledger_doubt(l, RECORD_DOUBT_CAUSE, entry->cycle, origin, CODE_NONE);
    exception = exception || (verdict == KINDS_EXCEPTION && origin != resume);
    record trap = {.cycle = entry->cycle,
                   .from = origin,
                   .to = entry->to,
                   .size_bytes = entry->size_bytes,
                   .value = !exception && verdict == KINDS_EXCEPTION,
                   .kind = exception ? RECORD_EXCEPTION : RECORD_INTERRUPT};
    g_array_append_val(l->records, trap);
    for (guint i = 0; i < l->aside->len; i++) {
        record *r = &g_array_index(l->aside, record, i);
        if (r->kind == RECORD_JUMP && r->to == LEDGER_RESUME)
            r->to = resume;
        if (r->from == LEDGER_RESUME)
            r->from = resume;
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
