/* SPDX-License-Identifier: Apache-2.0 */
#include "extract/passage.h"

#include "extract/survey.h"

#define MOST_STEPS 4096U /* Instructions between a macro and an effect. */

typedef bool (*instruction_test)(claims *k, const isa_insn *insn);

unsigned passage_flags(claims *k, guint first, guint end)
{
    const code *c = claims_code(k);
    unsigned flags = ~0U;
    uint32_t seen = CODE_NONE;
    for (claims_places p = claims_places_of(k, first, end); p.at != p.end; p.at++) {
        uint32_t host = p.at->first < p.at->end ? code_function_at(c, p.at->first) : CODE_NONE;
        if (host != CODE_NONE && host != seen)
            flags &= survey_flags(claims_image(k), &c->functions[seen = host]);
    }
    return seen == CODE_NONE ? 0 : flags;
}

static const code_transfer *transfer_of(const code *c, const isa_insn *insn)
{
    return insn->is_transfer ? code_transfer_at(c, insn->address + insn->slot_bytes) : NULL;
}

static bool is_call(claims *k, const isa_insn *insn)
{
    const code *c = claims_code(k);
    const code_transfer *t = transfer_of(c, insn);
    uint32_t callee = t ? code_function_at(c, t->target) : CODE_NONE;
    return t && (t->kind == TRANSFER_CALL || t->kind == TRANSFER_INDIRECT ||
                 (callee != CODE_NONE && callee != t->function));
}

static bool is_jump(claims *k, const isa_insn *insn)
{
    const code_transfer *t = transfer_of(claims_code(k), insn);
    return t && t->kind != TRANSFER_CALL;
}

static bool is_effect(claims *k, const isa_insn *insn)
{
    if (insn->predicated || insn->conditional)
        return false;
    if (!insn->is_transfer)
        return insn->op == OP_STORE && insn->rs1 != claims_image(k)->isa->stack;
    const code *c = claims_code(k);
    const code_transfer *t = transfer_of(c, insn);
    uint32_t callee = t ? code_function_at(c, t->target) : CODE_NONE;
    if (callee == CODE_NONE)
        return t && t->kind == TRANSFER_CALL;
    /* The compiler's own helpers do arithmetic. */
    return callee != t->function && !g_str_has_prefix(c->functions[callee].name, "__");
}

/* Adds the address of each to `found`, unless that is NULL. What follows a transfer in a row may
 * have no position of its own. */
static bool find(claims *k, claims_places p, instruction_test is_sought, GHashTable *found)
{
    bool has_any = false;
    for (; p.at != p.end && (found || !has_any); p.at++) {
        isa_insn insn;
        for (uint32_t at = p.at->first;
             at < p.at->end && code_instruction_at(claims_code(k), at, &insn);
             at += insn.size_bytes) {
            bool is_one = is_sought(k, &insn);
            has_any |= is_one;
            if (is_one && found)
                g_hash_table_add(found, GUINT_TO_POINTER(at));
            if (insn.is_transfer && insn.kind != TRANSFER_CALL)
                break;
        }
    }
    return has_any;
}

bool passage_has_effect(claims *k, guint first, guint end)
{
    return find(k, claims_places_of(k, first, end), is_effect, NULL) ||
           find(k, claims_copies_of(k, first, end), is_effect, NULL);
}

bool passage_has_jump(claims *k, guint first, guint end)
{
    return find(k, claims_places_of(k, first, end), is_jump, NULL);
}

static bool holds(claims_places p, uint32_t address)
{
    for (; p.at != p.end; p.at++)
        if (address >= p.at->first && address < p.at->end)
            return true;
    return false;
}

/* Adds what can run after an instruction. Fails if that is outside its function, or may be the top
 * of a loop around the code of `between`. */
static bool add_next(const code *c, uint32_t at, claims_places between, GArray *waiting)
{
    isa_insn insn;
    if (!code_instruction_at(c, at, &insn) || insn.stops)
        return false;
    const code_transfer *t = transfer_of(c, &insn);
    bool calls = t && (t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP);
    uint32_t next = t ? t->next : at + insn.size_bytes;
    if (!t || t->conditional || (calls && code_call_returns(c, t)))
        g_array_append_val(waiting, next);
    if (!t || calls)
        return true;
    const uint32_t *targets = t->table_count > 0 ? t->table : &t->target;
    for (uint32_t i = 0; i < MAX(t->table_count, 1); i++) {
        if (code_function_at(c, targets[i]) != t->function ||
            (targets[i] <= at && !holds(between, targets[i])))
            return false;
        g_array_append_val(waiting, targets[i]);
    }
    return true;
}

bool passage_leads_to_effect(claims *k, guint from, guint first, guint end)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(uint32_t));
    find(k, claims_places_of(k, first, end), is_effect, done);
    find(k, claims_copies_of(k, first, end), is_effect, done);
    for (claims_places p = claims_places_of(k, from, from + 1); p.at != p.end; p.at++)
        g_array_append_val(waiting, p.at->first);
    claims_places between = claims_places_of(k, from, end);
    for (guint i = 0; i < waiting->len; i++) {
        uint32_t at = ITEMS(waiting, uint32_t)[i];
        if (i > MOST_STEPS || (g_hash_table_add(done, GUINT_TO_POINTER(at)) &&
                               !add_next(claims_code(k), at, between, waiting)))
            return false;
    }
    return waiting->len > 0;
}

bool passage_is_hearsay(claims *k, hidden *m, const tokens *t, guint i)
{
    if (!tokens_is_name(t, i) || hidden_is_known(m, &t->at[i]))
        return false;
    if (!hidden_is_call(t, i) || hidden_callees(m, &t->at[i]))
        return hidden_may_expand(m, t, i);
    /* A macro may have stood in for a function. Its arguments would have no positions. */
    if (t->at[i].inlines || claims_declare(k, &t->at[i]))
        return false;
    for (guint inside = i + 1; inside <= t->at[i + 1].partner; inside++)
        if (t->at[inside].claimed)
            return false;
    return !hidden_is_standard_call(t, i) &&
           (hidden_may_expand(m, t, i) || !find(k, claims_places_of(k, i, i + 1), is_call, NULL));
}
