/* SPDX-License-Identifier: Apache-2.0 */
/* Finds where traps may enter an image: at the platform's vector, and wherever code that nothing
 * calls leads to a return from a trap. */
#include "host/timeline/settle/vectors.h"

#define SPARC_SLOTS 256U
#define SPARC_FIRST_INTERRUPT 0x11U
#define SPARC_LAST_INTERRUPT 0x1fU

static bool add(GHashTable *vectors, uint32_t address, vector_kind kind)
{
    return g_hash_table_insert(vectors, GUINT_TO_POINTER(address), GUINT_TO_POINTER(kind));
}

/* Slot 0 is reset. A table may be cut short, with ordinary functions after it. */
static void add_sparc_table(GHashTable *vectors, const code *c, uint32_t base)
{
    for (uint32_t slot = 1; slot < SPARC_SLOTS; slot++) {
        uint32_t address = base + slot * VECTORS_SPARC_SLOT_BYTES;
        if (code_function_at(c, address) != code_function_at(c, base))
            break;
        bool interrupt = slot >= SPARC_FIRST_INTERRUPT && slot <= SPARC_LAST_INTERRUPT;
        add(vectors, address, interrupt ? VECTOR_INTERRUPT : VECTOR_EXCEPTION);
    }
}

static bool is_slot(const code *c, uint32_t address)
{
    const code_transfer *t = code_transfer_at(c, address);
    return t != NULL && t->kind == TRANSFER_JUMP && t->next == address + 4;
}

/* A row of jumps is a table, with a slot for each cause. */
static void add_row(GHashTable *vectors, const code *c, uint32_t base)
{
    add(vectors, base, VECTOR_ANY);
    for (uint32_t at = base; is_slot(c, at) && is_slot(c, at + 4); at += 4)
        if (code_function_at(c, at + 4) != code_function_at(c, base) ||
            !add(vectors, at + 4, VECTOR_ANY))
            break;
}

/* By function: whether it reaches a return from a trap with no call. */
static bool *find_handlers(const reach *r)
{
    const code *c = r->code;
    bool *handles = g_new0(bool, graph_node_count(c));
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->kind == TRANSFER_TRAP_RETURN && t->function != CODE_NONE)
            handles[t->function] = true;
    graph_spread(r->graph, handles, (graph_rule){.backwards = true});
    return handles;
}

static void add_handlers(GHashTable *vectors, const reach *r, uint32_t image_start)
{
    const code *c = r->code;
    g_autofree bool *handles = find_handlers(r);
    g_autofree bool *called = g_new0(bool, c->function_count + 1);
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        uint32_t there = reach_function_at(r, t->target);
        called[there] = called[there] || t->kind == TRANSFER_CALL;
        if (t->function == CODE_NONE && handles[there] && is_slot(c, t->address))
            add_row(vectors, c, t->address);
    }
    for (uint32_t f = 0; f < c->function_count; f++) {
        uint32_t entry = c->functions[f].entry;
        if (handles[f] && !called[f] && entry != image_start && entry % 4 == 0)
            add_row(vectors, c, entry);
    }
}

GHashTable *vectors_find(image *img, const reach *r, const filter_core *core)
{
    GHashTable *vectors = g_hash_table_new(NULL, NULL);
    if (strcmp(image_isa(img), "sparcv8") == 0) {
        uint32_t base = core->has_trap_vector ? core->trap_vector : image_entry(img);
        if (base % (SPARC_SLOTS * VECTORS_SPARC_SLOT_BYTES) == 0)
            add_sparc_table(vectors, r->code, base);
    } else if (g_str_has_prefix(image_isa(img), "rv")) {
        if (core->has_trap_vector)
            add_row(vectors, r->code, core->trap_vector & ~3U);
        add_handlers(vectors, r, image_entry(img));
    }
    return vectors;
}

bool *vectors_pointed(const image *img, const code *c, GHashTable *vectors)
{
    bool *pointed = g_new0(bool, graph_node_count(c));
    for (uint32_t i = 0; i < c->function_count; i++) {
        const code_function *f = &c->functions[i];
        pointed[i] = f->address_taken && vectors_at(vectors, f->entry) == VECTOR_NONE &&
                     f->entry != image_entry(img);
    }
    return pointed;
}
