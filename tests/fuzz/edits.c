/* SPDX-License-Identifier: Apache-2.0 */
/* Edit scripts. Changed bytes nearly always end in a JSON library's refusal; edits get past it. */
#include "tests/fuzz/fuzz.h"

#define EDIT_BYTES 8

bool edits_next(fuzz_input *script, edit *step)
{
    if (script->size_bytes < EDIT_BYTES)
        return false;
    const uint8_t *b = script->bytes;
    *step = (edit){b[0] | (unsigned)b[1] << 8, b[2] | (unsigned)b[3] << 8,
                   b[4] | (uint32_t)b[5] << 8 | (uint32_t)b[6] << 16 | (uint32_t)b[7] << 24};
    script->bytes += EDIT_BYTES;
    script->size_bytes -= EDIT_BYTES;
    return true;
}

int64_t edits_number(int64_t old, uint32_t operand)
{
    uint64_t nudge = (uint64_t)(int8_t)(operand >> 8);
    switch (operand % 4) {
    case 0:
        return (int64_t)((uint64_t)old + nudge);
    case 1:
        return (int64_t)nudge;
    case 2:
        return (int64_t)(((uint64_t)1 << (operand >> 2) % 64) + (operand >> 8) % 5 - 2);
    default:
        return (int64_t)(((uint64_t)1 << 32) - (operand >> 8) % 16);
    }
}

typedef struct {
    json_t *parent, *value;
    const char *key; /* NULL in an array. */
    size_t index;
} node;

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the document. */
static void list_nodes(json_t *parent, GArray *nodes)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(parent, key, value)
    {
        g_array_append_vals(nodes, &(node){parent, value, key, 0}, 1);
        list_nodes(value, nodes);
    }
    for (size_t i = 0; i < json_array_size(parent); i++) {
        g_array_append_vals(nodes, &(node){parent, json_array_get(parent, i), NULL, i}, 1);
        list_nodes(json_array_get(parent, i), nodes);
    }
}

static json_t *replacement(const json_t *old, const json_t *other, const edit *step)
{
    static const char *const odd[] = {"null",
                                      "true",
                                      "false",
                                      "[]",
                                      "{}",
                                      "\"\"",
                                      "\"[]\"",
                                      "0",
                                      "-1e308",
                                      "0.5",
                                      "\"%s\\n<\\\"\\u00e9\"",
                                      "[[]]",
                                      "[0]"};
    if (step->action % 8 == 0)
        return json_loads(FUZZ_PICK(odd, step->operand), JSON_DECODE_ANY, NULL);
    if (step->action % 8 == 1 || !json_is_integer(old))
        return json_is_boolean(old) ? json_boolean(json_is_false(old)) : json_deep_copy(other);
    return json_integer(edits_number(json_integer_value(old), step->operand));
}

void edits_change_json(json_t *root, const edit *step)
{
    static const guint most_nodes = 20000; /* Copies could double the document at each step. */
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(node));
    list_nodes(root, nodes);
    if (nodes->len == 0 || nodes->len > most_nodes)
        return;
    const node *n = &g_array_index(nodes, node, step->place % nodes->len);
    guint other = step->operand % nodes->len;
    /* Mostly, a member takes the value that one of its name has elsewhere. */
    for (guint i = 0; step->action % 8 > 3 && i < nodes->len; i++, other = (other + 1) % nodes->len)
        if (g_strcmp0(g_array_index(nodes, node, other).key, n->key) == 0)
            break;
    json_t *fresh = replacement(n->value, g_array_index(nodes, node, other).value, step);
    if (step->action % 8 == 2) {
        json_decref(fresh);
        n->key ? json_object_del(n->parent, n->key) : json_array_remove(n->parent, n->index);
    } else if (n->key != NULL) {
        json_object_set_new(n->parent, n->key, fresh);
    } else if (step->action % 8 == 3) {
        json_decref(fresh);
        json_array_insert_new(n->parent, n->index, json_deep_copy(n->value));
    } else {
        json_array_set_new(n->parent, n->index, fresh);
    }
}
