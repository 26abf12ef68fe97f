/* SPDX-License-Identifier: Apache-2.0 */
/* What RISC-V code can do to the state of a trap. */
#include "host/timeline/settle/effects.h"

#include "host/timeline/settle/vectors.h"

#define CSR_SATP 0x180U
#define CSR_MSTATUS 0x300U
#define CSR_MIE 0x304U
#define CSR_MTVAL 0x343U
#define CSR_FIRST_PMP 0x3a0U
#define CSR_LAST_PMP 0x3efU
#define RETIRQ 0x0400000bU
#define NOT_YET_KNOWN UINT32_MAX

struct effects {
    image *img;
    const reach *reach;
    GHashTable *vectors;
    uint32_t *own;      /* By function. */
    GHashTable *scopes; /* By the graph's nodes. */
};

effects *effects_new(image *img, const reach *r, GHashTable *vectors)
{
    effects *e = g_new(effects, 1);
    *e = (effects){img, r, vectors, g_new(uint32_t, r->code->function_count + 1),
                   g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (uint32_t f = 0; f <= r->code->function_count; f++)
        e->own[f] = NOT_YET_KNOWN;
    return e;
}

void effects_free(effects *e)
{
    if (e == NULL)
        return;
    g_hash_table_unref(e->scopes);
    g_free(e->own);
    g_free(e);
}

uint32_t effects_word_at(const image *img, uint32_t address)
{
    uint8_t b[4] = {0};
    if (!image_read_initial(img, address, 2, b) ||
        !image_read_initial(img, address, effects_size_bytes(b[0]), b))
        return 0;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

bool effects_uses_lines(const image *img, const code *c)
{
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->kind == TRANSFER_TRAP_RETURN && effects_word_at(img, t->address) == RETIRQ)
            return true;
    return false;
}

uint32_t effects_of_word(uint32_t word)
{
    uint32_t csr = effects_csr(word);
    bool reads = (word >> 7 & 31) != 0;
    bool writes = (word >> 12 & 3) == 1 || (word >> 15 & 31) != 0;
    if ((word & 0x707f) == 0x100f || (word & 0xfe007fff) == 0x12000073) /* fence.i, sfence.vma */
        return EFFECT_MENDS;
    if ((word & 0xfe00007f) == 0x0600000b) /* PicoRV32's maskirq */
        return EFFECT_UNMASKS;
    if (effects_reads_lines(word))
        return EFFECT_CAUSE;
    if (reads && (csr == EFFECTS_MCAUSE || csr == CSR_MTVAL))
        return csr == CSR_MTVAL ? EFFECT_MENDS : EFFECT_CAUSE;
    if (writes && (csr == CSR_SATP || (csr >= CSR_FIRST_PMP && csr <= CSR_LAST_PMP)))
        return EFFECT_MENDS;
    if (writes && (csr == CSR_MSTATUS || csr == CSR_MIE))
        return csr == CSR_MIE ? EFFECT_UNMASKS : EFFECT_STATUS;
    return writes && csr == EFFECTS_MEPC ? EFFECT_MOVES : 0;
}

/* Code that no function holds may do anything. */
static uint32_t own_effects(effects *e, uint32_t function)
{
    const code *c = e->reach->code;
    if (function == c->function_count)
        return EFFECT_CAUSE | EFFECT_MOVES | EFFECT_MENDS | EFFECT_STATUS;
    if (e->own[function] != NOT_YET_KNOWN)
        return e->own[function];
    const code_function *f = &c->functions[function];
    uint32_t found = code_switches_stack(c, function) ? EFFECT_SWITCHES : 0;
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++) {
        for (uint64_t at = r->first; at < r->end;) {
            uint32_t word = effects_word_at(e->img, (uint32_t)at);
            found |= effects_of_word(word);
            at += effects_size_bytes(word);
        }
    }
    return e->own[function] = found;
}

uint32_t effects_of_image(effects *e)
{
    uint32_t found = 0;
    for (uint32_t f = 0; f < e->reach->code->function_count; f++)
        found |= own_effects(e, f);
    return found;
}

const effects_scope *effects_from(effects *e, uint32_t address)
{
    const code *c = e->reach->code;
    uint32_t node =
        address == CODE_NONE ? graph_pointer_node(c) : reach_function_at(e->reach, address);
    effects_scope *s = g_hash_table_lookup(e->scopes, GUINT_TO_POINTER(node));
    if (s != NULL)
        return s;
    s = g_malloc0(sizeof *s + graph_node_count(c) * sizeof *s->reached);
    g_hash_table_insert(e->scopes, GUINT_TO_POINTER(node), s);
    s->reached[node] = true;
    g_autofree bool *pointed = vectors_pointed(e->img, c, e->vectors);
    graph_spread(e->reach->graph, s->reached,
                 (graph_rule){.also = GRAPH_CALLS | GRAPH_STRAY_RUNS, .pointed = pointed});
    for (uint32_t f = 0; f <= c->function_count; f++)
        s->effects |= s->reached[f] ? own_effects(e, f) : 0;
    return s;
}
