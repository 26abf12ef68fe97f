/* SPDX-License-Identifier: Apache-2.0 */
/* Settles jumps through registers: returns through a second link register, and jump tables. */
#include "extract/code_private.h"
#include "extract/paths.h"

#include <string.h>

#define MAX_ROUNDS 8

/* Returns whether the jump's table has changed. */
static bool update_table(code_store *store, paths *p, code_transfer *jump)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint32_t));
    uint32_t count = 0;
    if (table_resolve(p, jump, found)) {
        g_array_sort(found, compare_words);
        uint32_t *all = ITEMS(found, uint32_t);
        for (uint32_t i = 0; i < found->len; i++)
            if (count == 0 || all[i] != all[count - 1])
                all[count++] = all[i];
    }
    size_t size_bytes = count * sizeof(uint32_t);
    if (count == jump->table_count &&
        (count == 0 || memcmp(found->data, jump->table, size_bytes) == 0))
        return false;
    uint32_t *table = g_memdup2(found->data, size_bytes);
    g_ptr_array_add(store->tables, table);
    jump->table = table;
    jump->table_count = count;
    return true;
}

/* Whether code follows a transfer, in its function, that no known path reaches. */
static bool leaves_orphan(paths *p, const code_transfer *t)
{
    isa_insn insn;
    path_step step;
    if (t->conditional || t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP)
        return false;
    for (uint32_t at = t->next; code_function_at(p->c, at) == t->function; at += 2) {
        if (!sweep_insn_at(p->s, at, &insn))
            continue;
        for (uint32_t cursor = 0; paths_next(p, at, &cursor, &step);)
            if (step.taken)
                return false;
        if (!insn.padding)
            return !(sweep_marks(p->s, at) & MARK_ENTRY);
    }
    return false;
}

/* A proof assumes that all paths are known. They are not where a jump stays open and code that it
 * might reach is left over, or where the rounds did not settle. */
static void drop_doubtful(code_store *store, paths *p, const GPtrArray *jumps, bool settled)
{
    enum {
        OPEN = 1,
        RESOLVED = 2,
        DOUBTFUL = 4
    };
    uint32_t none = store->code.function_count;
    g_autofree uint8_t *states = g_new0(uint8_t, none + 1);
    for (uint32_t i = 0; i < jumps->len; i++) {
        const code_transfer *t = jumps->pdata[i];
        states[MIN(t->function, none)] |= t->table_count > 0 ? RESOLVED : OPEN;
    }
    for (uint32_t i = 0; i < store->code.transfer_count; i++) {
        const code_transfer *t = &store->code.transfers[i];
        if (t->function != CODE_NONE && states[t->function] == (OPEN | RESOLVED) &&
            leaves_orphan(p, t))
            states[t->function] |= DOUBTFUL;
    }
    for (uint32_t i = 0; i < jumps->len; i++) {
        code_transfer *t = jumps->pdata[i];
        if (!settled || t->function == CODE_NONE || (states[t->function] & DOUBTFUL)) {
            t->table = NULL;
            t->table_count = 0;
        }
    }
}

/* A helper is straight code, so its first transfer is its return. */
static void mark_helper(code_store *store, code_transfer *call)
{
    code_transfer *all = ITEMS(store->transfers, code_transfer);
    uint32_t n = COUNT_BELOW(all, store->transfers->len, address, call->target);
    if (n < store->transfers->len && all[n].kind == TRANSFER_RETURN)
        call->by_table = all[n].by_table = true;
}

void indirect_resolve(code_store *store, sweep *s)
{
    const isa *arch = s->img->isa;
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(path_edge));
    g_autofree bool *returns = fall_through_returning(&store->code, s);
    const int64_t budget = (1 << 20) + 64 * (int64_t)store->transfers->len;
    paths p = {s, &store->code, returns, edges, budget, CODE_NONE};
    if (arch->global_pointer_symbol)
        image_symbol(s->img, arch->global_pointer_symbol, &p.global_pointer, NULL);
    g_autoptr(GArray) direct = paths_direct_edges(&store->code);
    paths_update(&p, direct);

    g_autoptr(GPtrArray) jumps = g_ptr_array_new();
    for (uint32_t i = 0; i < store->transfers->len; i++) {
        code_transfer *t = &ITEMS(store->transfers, code_transfer)[i];
        isa_insn insn;
        if (table_helper_of(s->img, t)) {
            mark_helper(store, t);
            g_ptr_array_add(jumps, t);
        }
        if (t->kind != TRANSFER_INDIRECT || !sweep_insn_at(s, t->address, &insn))
            continue;
        if (insn.rs1 == arch->second_link && insn.rs1 != ISA_ZERO &&
            paths_hold_link(&p, t->address))
            t->kind = TRANSFER_RETURN;
        else
            g_ptr_array_add(jumps, t);
    }
    /* A table's cases are new paths, to other tables and back to itself: go on until all hold. */
    bool changed = true;
    g_autofree bool *refuted = g_new0(bool, jumps->len + 1);
    for (int round = 0; round < MAX_ROUNDS && changed; round++) {
        changed = false;
        p.budget = budget;
        for (uint32_t i = 0; i < jumps->len; i++) {
            code_transfer *t = jumps->pdata[i];
            if (refuted[i] || !update_table(store, &p, t))
                continue;
            changed = true;
            refuted[i] = t->table_count == 0; /* By a path through its own cases. */
            for (uint32_t k = 0; k < t->table_count; k++)
                sweep_add_marks(s, t->table[k], MARK_TARGET);
        }
        if (changed)
            paths_update(&p, direct);
    }
    drop_doubtful(store, &p, jumps, !changed);
}
