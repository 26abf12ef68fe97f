/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the keys of recalled values, and keeps their tables true. block.c writes the look-ups. */
#include "sim/fold/recall.h"

typedef struct {
    node *source;
    unsigned low, end;
} span;

typedef struct {
    GPtrArray *keys;
    GArray *spans;
    GHashTable *seen;
    bool reads_memory;
} search;

static void add_span(search *s, span wanted)
{
    for (unsigned i = 0; i < s->spans->len; i++) {
        span *known = &g_array_index(s->spans, span, i);
        if (known->source == wanted.source) {
            *known =
                (span){known->source, MIN(known->low, wanted.low), MAX(known->end, wanted.end)};
            return;
        }
    }
    g_array_append_val(s->spans, wanted);
}

static void find_spans(search *s, node *n)
{
    if (!g_hash_table_add(s->seen, n))
        return;
    s->reads_memory |= n->kind == NODE_MEMORY;
    node *whole = n->kind == NODE_SLICE ? n->operands[0] : n;
    if (whole->moving && (whole->count == 0 || g_ptr_array_find(s->keys, whole, NULL))) {
        add_span(s, (span){whole, n->low, n->low + n->width});
        return;
    }
    for (unsigned i = 0; i < n->count; i++)
        find_spans(s, n->operands[i]);
}

/* NULL if there is none. */
static node *key_of(graph *g, node *value, GPtrArray *keys)
{
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(span));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    search s = {.keys = keys, .spans = spans, .seen = seen};
    find_spans(&s, value);
    if (s.reads_memory || spans->len == 0)
        return NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (unsigned i = 0; i < spans->len; i++) {
        const span *part = &g_array_index(spans, span, i);
        g_ptr_array_add(parts, graph_slice(g, part->source, part->low, part->end - part->low));
    }
    return graph_concat(g, (node **)parts->pdata, parts->len);
}

static node *make_recall(graph *g, node *key, GPtrArray *parts, GHashTable *stand_ins)
{
    node *value = graph_concat(g, (node **)parts->pdata, parts->len);
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_ptr_array_add(operands, key);
    g_ptr_array_add(operands, value);
    g_autofree char *table = g_strdup_printf("table$%u", g->nodes->len);
    node *recall = graph_other(g, NODE_RECALL, value->width, table, operands);
    unsigned low = value->width;
    for (unsigned i = 0; i < parts->len; i++) {
        node *part = parts->pdata[i];
        low -= part->width;
        g_hash_table_insert(stand_ins, part, graph_slice(g, recall, low, part->width));
    }
    return recall;
}

GPtrArray *recall_find(graph *g, const GPtrArray *values, GPtrArray *keys, GHashTable *stand_ins)
{
    GPtrArray *recalls = g_ptr_array_new();
    for (unsigned i = 0; i < values->len; i++) {
        node *key = key_of(g, values->pdata[i], keys);
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        unsigned bits = key ? key->width : 0;
        for (unsigned j = i; key && j < values->len; j++) {
            node *value = values->pdata[j];
            if (value->count > 0 && bits + value->width < MACHINE_WORD_BITS &&
                !g_hash_table_contains(stand_ins, value) && key_of(g, value, keys) == key) {
                g_ptr_array_add(parts, value);
                bits += value->width;
            }
        }
        if (parts->len > 0)
            g_ptr_array_add(recalls, make_recall(g, key, parts, stand_ins));
    }
    return recalls;
}

static void find_quiet_registers(node *n, GPtrArray *found, unsigned visit)
{
    if (n->visit == visit)
        return;
    n->visit = visit;
    if (n->kind == NODE_REGISTER && !n->moving)
        g_ptr_array_add(found, n);
    for (unsigned i = 0; i < n->count; i++)
        find_quiet_registers(n->operands[i], found, visit);
}

void recall_refresh(block *b, const node *recall)
{
    const char *table = recall->text;
    unsigned slots = 1U << RECALL_SLOT_BITS;
    g_string_append_printf(b->declarations, "reg [%u:0] %s [%u:0];\n",
                           recall->operands[0]->width + recall->width, table, slots - 1);
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    find_quiet_registers(recall->operands[1], behind, ++b->visit);
    if (behind->len == 0)
        return;
    g_autoptr(GString) copies = g_string_new(NULL);
    SAY(b, "if (1'b0");
    for (unsigned i = 0; i < behind->len; i++) {
        const node *n = behind->pdata[i];
        g_string_append_printf(b->declarations, "reg [%u:0] %s$%u;\n", n->width - 1, table, i);
        SAY(b, " || %s$%u != %s", table, i, n->text);
        g_string_append_printf(copies, "%s$%u = %s;\n", table, i, n->text);
    }
    SAY(b, ") begin\n%sfor (integer i$ = 0; i$ < %u; i$++) %s[i$] = 0;\nend\n", copies->str, slots,
        table);
}
