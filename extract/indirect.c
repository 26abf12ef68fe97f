/* SPDX-License-Identifier: Apache-2.0 */
/* Settles jumps through registers by looking back along every path that leads to them. */
#include "extract/code_private.h"

typedef struct {
    uint32_t to, from;
} edge;

static int compare_edges(const void *a, const void *b)
{
    return COMPARE(((const edge *)a)->to, ((const edge *)b)->to);
}

/* Whether the second link register holds a return address on every path to a jump through it. */
static bool holds_link(const sweep *s, const GArray *edges, uint32_t address)
{
    const isa *arch = s->img->isa;
    const edge *all = ITEMS(edges, edge);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(queue, address);
    for (uint32_t done = 0; done < queue->len && done < 4096; done++) {
        uint32_t at = ITEMS(queue, uint32_t)[done];
        uint32_t e = COUNT_BELOW(all, edges->len, to, at);
        for (bool first = true; first || (e < edges->len && all[e].to == at); first = false) {
            isa_insn insn;
            if (first ? !sweep_insn_before(s, at, &insn) ||
                            !(isa_runs_on(&insn) ||
                              (isa_resumes(&insn) && !(sweep_marks(s, at) & MARK_ENTRY)))
                      : !sweep_insn_at(s, all[e++].from, &insn))
                continue;
            if (insn.writes & isa_mask(arch->second_link)) {
                bool copies = insn.op == OP_ADD && insn.rs1 == arch->link && insn.rs2 == ISA_ZERO;
                if (!copies && (first || insn.kind != TRANSFER_CALL))
                    return false;
            } else if (g_hash_table_add(seen, GUINT_TO_POINTER(insn.address))) {
                g_array_append_val(queue, insn.address);
            }
        }
    }
    return true;
}

void indirect_resolve(code_store *store, sweep *s)
{
    code_transfer *transfers = ITEMS(store->transfers, code_transfer);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(edge));
    for (uint32_t i = 0; i < store->transfers->len; i++)
        if (transfers[i].target != CODE_NONE)
            g_array_append_vals(edges, &(edge){transfers[i].target, transfers[i].address}, 1);
    g_array_sort(edges, compare_edges);
    for (uint32_t i = 0; i < store->transfers->len; i++) {
        isa_insn insn;
        if (transfers[i].kind == TRANSFER_INDIRECT &&
            sweep_insn_at(s, transfers[i].address, &insn) && insn.rs1 == s->img->isa->second_link &&
            holds_link(s, edges, insn.address))
            transfers[i].kind = TRANSFER_RETURN;
    }
}
