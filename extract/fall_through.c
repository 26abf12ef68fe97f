/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the functions that the code before them can run on into. */
#include "extract/code_private.h"

/* The instruction, padding aside, that control would pass just before reaching `address`. Padding
 * counts where something jumps to it. */
static bool last_before(const sweep *s, uint32_t address, isa_insn *insn)
{
    while (sweep_insn_before(s, address, insn)) {
        isa_insn jump;
        bool reached = sweep_marks(s, insn->address) & (MARK_TARGET | MARK_ENTRY);
        if (!reached && sweep_insn_before(s, insn->address, &jump) && jump.slot_bytes > 0)
            *insn = jump;
        if (!insn->padding || reached)
            return true;
        address = insn->address;
    }
    return false;
}

/* Whether control can get past an instruction, given which functions are known to return. */
static bool passes(const code *c, const sweep *s, const bool *returns, const isa_insn *insn)
{
    if (!isa_resumes(insn) || insn->conditional)
        return isa_runs_on(insn);
    uint32_t callee = code_function_at(c, insn->target);
    if (insn->target != CODE_NONE && callee != CODE_NONE)
        return returns[callee];
    /* A compiler ends a function with a call or a trap only if it knows that none comes back. */
    return !(sweep_marks(s, insn->address) & MARK_SIZED) ||
           (sweep_marks(s, isa_next(insn)) & MARK_BODY);
}

typedef struct {
    uint32_t to, from; /* If `to` returns, so may `from`. */
} dependency;

static void depend(GArray *dependencies, uint32_t to, uint32_t from)
{
    if (to != from && from != CODE_NONE)
        g_array_append_vals(dependencies, &(dependency){to, from}, 1);
}

/* A function may return if it holds a return, or passes control to one that may, or to code that
 * is not known (CODE_NONE). */
bool *fall_through_returning(const code *c, const sweep *s)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(dependency));
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        for (uint32_t i = 0; i < t->table_count; i++)
            depend(all, code_function_at(c, t->table[i]), t->function);
        if (t->kind != TRANSFER_CALL && t->kind != TRANSFER_TRAP && t->table_count == 0)
            depend(all, code_function_at(c, t->target), t->function);
    }
    for (uint32_t i = 0; i < c->function_count; i++) {
        isa_insn insn;
        if (!last_before(s, c->functions[i].entry, &insn))
            continue;
        bool inside = !(sweep_marks(s, insn.address) & MARK_SIZED) ||
                      (sweep_marks(s, c->functions[i].entry) & MARK_BODY);
        if (isa_runs_on(&insn) || (isa_resumes(&insn) && inside))
            depend(all, i, code_function_at(c, insn.address));
    }
    g_array_sort(all, compare_words);
    const dependency *edges = ITEMS(all, dependency);
    bool *returns = g_new0(bool, c->function_count + 1);
    g_autofree uint32_t *queue = g_new(uint32_t, c->function_count + 1);
    queue[0] = CODE_NONE;
    for (uint32_t done = 0, count = 1; done < count; done++)
        for (uint32_t e = COUNT_BELOW(edges, all->len, to, queue[done]);
             e < all->len && edges[e].to == queue[done]; e++)
            if (!returns[edges[e].from]) {
                returns[edges[e].from] = true;
                queue[count++] = edges[e].from;
            }
    return returns;
}

void fall_through_find(code_store *store, const sweep *s)
{
    for (uint32_t i = 0; i < store->functions->len; i++) {
        code_function *f = &ITEMS(store->functions, code_function)[i];
        isa_insn insn;
        if (last_before(s, f->entry, &insn) && passes(&store->code, s, store->returns, &insn) &&
            sweep_insn_before(s, f->entry, &insn))
            f->falls_in_from = insn.address;
    }
}
