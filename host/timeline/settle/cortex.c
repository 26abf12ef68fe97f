/* SPDX-License-Identifier: Apache-2.0 */
/* Traps on Arm Cortex-M. */
#include "host/timeline/settle/cortex.h"

#include "host/timeline/settle/vectors.h"

#define RESET_SLOT 1U
#define FIRST_DEVICE_SLOT 16U
#define MOST_SLOTS 512U
/* Sets of the first slots. Some vendors keep a check sum in a reserved one. */
#define EXCEPTION_SLOTS (0x1fU << 3 | 1U << 11 | 1U << 12) /* The faults, SVCall, DebugMonitor. */
#define INTERRUPT_SLOTS (1U << 2 | 1U << 14 | 1U << 15)    /* NMI, PendSV, SysTick. */

/* The arrays are by the graph's nodes. */
struct cortex {
    const reach *reach;
    bool *ending;  /* A handler can get there with no call. */
    bool *leading; /* It can get to one of those with no call. */
};

static bool read_slot(const image *img, uint32_t table, uint32_t slot, uint32_t *value)
{
    if (!image_read_initial(img, table + 4 * slot, sizeof *value, (uint8_t *)value))
        return false;
    *value = image_is_big_endian(img) ? GUINT32_FROM_BE(*value) : GUINT32_FROM_LE(*value);
    return true;
}

/* A segment starts with it. */
static uint32_t find_table(const image *img)
{
    size_t count = 0;
    const image_segment *segments = image_segments(img, &count);
    for (const image_segment *s = segments; s < segments + count; s++) {
        uint32_t reset = 0;
        if (read_slot(img, s->load_address, RESET_SLOT, &reset) && reset == (image_entry(img) | 1))
            return s->load_address;
    }
    return CODE_NONE;
}

static void add_handlers(image *img, const reach *r, uint32_t table, GHashTable *vectors)
{
    uint32_t offset_bytes = 0;
    const char *name = image_symbol_at(img, table + 4 * RESET_SLOT, &offset_bytes);
    for (uint32_t slot = RESET_SLOT + 1, value = 0; slot < MOST_SLOTS; slot++) {
        if (!read_slot(img, table, slot, &value) ||
            code_function_at(r->code, table + 4 * slot) != code_function_at(r->code, table) ||
            (name != NULL &&
             g_strcmp0(name, image_symbol_at(img, table + 4 * slot, &offset_bytes))))
            return;
        bool first = slot < FIRST_DEVICE_SLOT;
        if ((value & 1) == 0 || reach_function_entered_at(r, value - 1) == NULL) {
            if (!first && value != 0)
                return;
        } else if (value - 1 != image_entry(img) &&
                   (!first || ((EXCEPTION_SLOTS | INTERRUPT_SLOTS) >> slot & 1) != 0)) {
            vector_kind kind =
                first && (EXCEPTION_SLOTS >> slot & 1) != 0 ? VECTOR_EXCEPTION : VECTOR_INTERRUPT;
            vector_kind before = vectors_at(vectors, value - 1);
            kind = before == VECTOR_NONE || before == kind ? kind : VECTOR_ANY;
            g_hash_table_insert(vectors, GUINT_TO_POINTER(value - 1), GUINT_TO_POINTER(kind));
        }
    }
}

cortex *cortex_new(image *img, const reach *r, const filter_core *core, GHashTable *vectors)
{
    uint32_t table = core->has_trap_vector ? core->trap_vector : find_table(img);
    if (strcmp(image_isa(img), "thumb") != 0 || table == CODE_NONE)
        return NULL;
    add_handlers(img, r, table, vectors);
    const code *c = r->code;
    size_t count = graph_node_count(c);
    cortex *x = g_new(cortex, 1);
    *x = (cortex){r, .ending = g_new0(bool, count)};
    for (uint32_t i = 0; i < c->function_count; i++)
        x->ending[i] = vectors_at(vectors, c->functions[i].entry) != VECTOR_NONE;
    g_autofree bool *pointed = vectors_pointed(img, c, vectors);
    graph_spread(r->graph, x->ending, (graph_rule){.also = GRAPH_STRAYS, .pointed = pointed});
    x->leading = g_memdup2(x->ending, count * sizeof(bool));
    graph_spread(r->graph, x->leading,
                 (graph_rule){.backwards = true, .also = GRAPH_STRAYS, .pointed = pointed});
    return x;
}

void cortex_free(cortex *x)
{
    if (x == NULL)
        return;
    g_free(x->ending);
    g_free(x->leading);
    g_free(x);
}

bool cortex_may_end_trap(const cortex *x, const code_transfer *t, uint32_t to)
{
    if (x == NULL || t == NULL || t->by_table ||
        !x->ending[reach_function_at(x->reach, t->address)])
        return false;
    /* Hand-written code may put the value that ends a trap in any register. */
    return t->kind == TRANSFER_RETURN || (t->kind == TRANSFER_INDIRECT && t->table_count == 0 &&
                                          reach_function_entered_at(x->reach, to) == NULL &&
                                          code_function_at(x->reach->code, to) != t->function);
}

bool cortex_counts_call(const cortex *x, const code_transfer *t)
{
    if (x == NULL || t == NULL || t->kind != TRANSFER_CALL || t->by_table)
        return false;
    if (t->target == CODE_NONE)
        return x->leading[graph_pointer_node(x->reach->code)];
    /* A call into the midst of its own function is a long jump. */
    uint32_t callee = reach_function_at(x->reach, t->target);
    return x->leading[callee] &&
           (callee != t->function || reach_function_entered_at(x->reach, t->target) != NULL);
}
