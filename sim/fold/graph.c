/* SPDX-License-Identifier: Apache-2.0 */
/* Makes nodes, and undoes the packing and unpacking of records that GHDL's netlists are full of. */
#include "sim/fold/graph.h"

#include <string.h>

static double guess_chance(const node *n)
{
    node *const *in = n->operands;
    switch (n->kind) {
    case NODE_CONSTANT:
        return n->text[0] == '1';
    case NODE_NOT:
        return 1 - in[0]->chance;
    case NODE_AND:
        return in[0]->chance * in[1]->chance;
    case NODE_OR:
        return 1 - (1 - in[0]->chance) * (1 - in[1]->chance);
    case NODE_MUX:
        return in[0]->chance * in[1]->chance + (1 - in[0]->chance) * in[2]->chance;
    case NODE_OTHER:
        return strstr(n->text, "==") && in[0]->width > 1 ? 0.2 : 0.5;
    default:
        return 0.5;
    }
}

static node *intern(graph *g, node wanted)
{
    g_autoptr(GString) key = g_string_new(wanted.text);
    g_string_append_printf(key, " %d %u %u", wanted.kind, wanted.width, wanted.low);
    for (unsigned i = 0; i < wanted.count; i++)
        g_string_append_printf(key, " %u", wanted.operands[i]->id);
    node *n = g_hash_table_lookup(g->known, key->str);
    if (n)
        return n;
    n = g_memdup2(&wanted, sizeof wanted);
    n->id = g->nodes->len;
    n->text = g_intern_string(wanted.text);
    n->operands = g_memdup2(wanted.operands, wanted.count * sizeof(node *));
    n->chance = guess_chance(n);
    g_ptr_array_add(g->nodes, n);
    g_hash_table_insert(g->known, g_strdup(key->str), n);
    return n;
}

static node *apply(graph *g, node_kind kind, unsigned width, node **operands, unsigned count)
{
    return intern(g, (node){.kind = kind, .width = width, .operands = operands, .count = count});
}

static bool is_all(const node *n, const char *digits)
{
    return n->kind == NODE_CONSTANT && strspn(n->text, digits) == n->width;
}

node *graph_leaf(graph *g, node_kind kind, unsigned width, const char *text)
{
    return intern(g, (node){.kind = kind, .width = width, .text = text});
}

node *graph_number(graph *g, unsigned width, uint64_t value)
{
    g_autofree char *digits = g_strnfill(width, '0');
    for (unsigned bit = 0; bit < MIN(width, MACHINE_WORD_BITS); bit++)
        digits[width - 1 - bit] = value >> bit & 1 ? '1' : '0';
    return graph_leaf(g, NODE_CONSTANT, width, digits);
}

/* What an operation comes to, if a constant settles that. Verilator folds the other kinds. */
static node *simplify(graph *g, unsigned width, const char *text, node **in)
{
    bool equal = strcmp(text, "@==@") == 0;
    if (equal || strcmp(text, "@!=@") == 0) {
        if (in[0] == in[1] ||
            (is_all(in[0], "01") && is_all(in[1], "01") && in[0]->width == in[1]->width))
            return graph_number(g, 1, (in[0] == in[1]) == equal);
        if (in[0]->width == 1 && in[1]->width == 1 && is_all(in[1], "01"))
            return is_all(in[1], "1") == equal ? in[0] : graph_not(g, in[0]);
    } else if (strcmp(text, "@+@") == 0 || strcmp(text, "@^@") == 0) {
        for (unsigned i = 0; i < 2; i++) {
            if (is_all(in[i], "0") && in[1 - i]->width == width)
                return in[1 - i];
        }
    }
    return NULL;
}

node *graph_other(graph *g, node_kind kind, unsigned width, const char *text, GPtrArray *operands)
{
    node *simple = kind == NODE_OTHER ? simplify(g, width, text, (node **)operands->pdata) : NULL;
    if (simple)
        return simple;
    node wanted = {.kind = kind, .width = width, .text = text, .count = operands->len};
    wanted.operands = (node **)operands->pdata;
    return intern(g, wanted);
}

static node *slice_concat(graph *g, const node *whole, unsigned low, unsigned width)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    unsigned top = whole->width;
    for (unsigned i = 0; i < whole->count; i++) {
        node *part = whole->operands[i];
        unsigned bottom = top - part->width;
        unsigned from = MAX(bottom, low);
        unsigned to = MIN(top, low + width);
        if (from < to)
            g_ptr_array_add(parts, graph_slice(g, part, from - bottom, to - from));
        top = bottom;
    }
    return graph_concat(g, (node **)parts->pdata, parts->len);
}

node *graph_slice(graph *g, node *whole, unsigned low, unsigned width)
{
    node **in = whole->operands;
    if (width == whole->width)
        return whole;
    if (whole->kind == NODE_CONSTANT) {
        g_autofree char *digits = g_strndup(whole->text + whole->width - low - width, width);
        return graph_leaf(g, NODE_CONSTANT, width, digits);
    }
    if (whole->kind == NODE_SLICE)
        return graph_slice(g, in[0], whole->low + low, width);
    if (whole->kind == NODE_CONCAT)
        return slice_concat(g, whole, low, width);
    if (whole->kind == NODE_REPEAT)
        return width == 1 ? in[0] : apply(g, NODE_REPEAT, width, in, 1);
    if (whole->kind == NODE_MUX && whole->width > MACHINE_WORD_BITS) {
        node *high = graph_slice(g, in[1], low, width);
        return graph_mux(g, in[0], high, graph_slice(g, in[2], low, width));
    }
    return intern(
        g, (node){.kind = NODE_SLICE, .width = width, .low = low, .operands = &whole, .count = 1});
}

/* One node for two neighbours in a concatenation, or NULL. */
static node *join(graph *g, node *high, node *low)
{
    unsigned width = high->width + low->width;
    if (high->kind == NODE_CONSTANT && low->kind == NODE_CONSTANT) {
        g_autofree char *digits = g_strconcat(high->text, low->text, NULL);
        return graph_leaf(g, NODE_CONSTANT, width, digits);
    }
    if (high->kind == NODE_SLICE && low->kind == NODE_SLICE &&
        high->operands[0] == low->operands[0] && high->low == low->low + low->width)
        return graph_slice(g, low->operands[0], low->low, width);
    node *bit = high->kind == NODE_REPEAT ? high->operands[0] : high;
    if (bit->width == 1 && bit == (low->kind == NODE_REPEAT ? low->operands[0] : low))
        return apply(g, NODE_REPEAT, width, &bit, 1);
    return NULL;
}

static void append_part(graph *g, GPtrArray *parts, node *part)
{
    if (part->kind == NODE_CONCAT) {
        for (unsigned i = 0; i < part->count; i++)
            append_part(g, parts, part->operands[i]);
        return;
    }
    node *joined = parts->len > 0 ? join(g, parts->pdata[parts->len - 1], part) : NULL;
    if (joined)
        parts->pdata[parts->len - 1] = joined;
    else
        g_ptr_array_add(parts, part);
}

node *graph_concat(graph *g, node **parts, unsigned count)
{
    g_autoptr(GPtrArray) flat = g_ptr_array_new();
    unsigned width = 0;
    for (unsigned i = 0; i < count; i++) {
        append_part(g, flat, parts[i]);
        width += parts[i]->width;
    }
    return flat->len == 1 ? flat->pdata[0] : graph_other(g, NODE_CONCAT, width, NULL, flat);
}

node *graph_mux(graph *g, node *condition, node *high, node *low)
{
    if (condition->kind == NODE_NOT)
        return graph_mux(g, condition->operands[0], low, high);
    if (condition->kind == NODE_CONSTANT)
        return is_all(condition, "1") ? high : low;
    if (high->kind == NODE_MUX && high->operands[0] == condition)
        high = high->operands[1];
    if (low->kind == NODE_MUX && low->operands[0] == condition)
        low = low->operands[2];
    if (high == low || is_all(low, "X"))
        return high;
    if (is_all(high, "X"))
        return low;
    if (high->width == 1 && high->kind == NODE_CONSTANT && low->kind == NODE_CONSTANT)
        return is_all(high, "1") ? condition : graph_not(g, condition);
    return apply(g, NODE_MUX, high->width, (node *[]){condition, high, low}, 3);
}

node *graph_not(graph *g, node *operand)
{
    if (operand->kind == NODE_NOT)
        return operand->operands[0];
    if (operand->kind == NODE_CONSTANT && operand->width == 1)
        return graph_leaf(g, NODE_CONSTANT, 1, is_all(operand, "1") ? "0" : "1");
    return apply(g, NODE_NOT, operand->width, &operand, 1);
}

node *graph_gate(graph *g, node_kind kind, node *left, node *right)
{
    const char *neutral = kind == NODE_AND ? "1" : "0";
    const char *decisive = kind == NODE_AND ? "0" : "1";
    if (left == right || is_all(right, neutral) || is_all(left, decisive))
        return left;
    if (is_all(left, neutral) || is_all(right, decisive))
        return right;
    if (left->width == 1 && graph_not(g, left) == right)
        return graph_leaf(g, NODE_CONSTANT, 1, decisive);
    return apply(g, kind, left->width, (node *[]){left, right}, 2);
}

node *graph_equal(graph *g, node *left, node *right)
{
    g_autoptr(GPtrArray) pair = g_ptr_array_new();
    g_ptr_array_add(pair, left);
    g_ptr_array_add(pair, right);
    return graph_other(g, NODE_OTHER, 1, "@==@", pair);
}

bool graph_compares(const node *n, const char *text)
{
    return n->kind == NODE_OTHER && strcmp(n->text, text) == 0 && is_all(n->operands[1], "01") &&
           n->operands[0]->width == n->operands[1]->width;
}

node *graph_remake(graph *g, node *n, GPtrArray *operands)
{
    node **in = (node **)operands->pdata;
    switch (n->kind) {
    case NODE_SLICE:
        return graph_slice(g, in[0], n->low, n->width);
    case NODE_REPEAT: {
        g_autoptr(GPtrArray) copies = g_ptr_array_new();
        while (copies->len < n->width)
            g_ptr_array_add(copies, in[0]);
        return graph_concat(g, (node **)copies->pdata, copies->len);
    }
    case NODE_CONCAT:
        return graph_concat(g, in, n->count);
    case NODE_MUX:
        return graph_mux(g, in[0], in[1], in[2]);
    case NODE_NOT:
        return graph_not(g, in[0]);
    case NODE_AND:
    case NODE_OR:
        return graph_gate(g, n->kind, in[0], in[1]);
    default:
        return n->count == 0 ? n : graph_other(g, n->kind, n->width, n->text, operands);
    }
}

void graph_add_reader(node *n)
{
    if (n->readers++ > 0)
        return;
    for (unsigned i = 0; i < n->count; i++)
        graph_add_reader(n->operands[i]);
}
