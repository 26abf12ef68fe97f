/* SPDX-License-Identifier: Apache-2.0 */
/* Names interrupts by their cause. */
#include "host/timeline/causes.h"

/* More of either kind are taken for one. */
#define MAX_CAUSES 4096

struct causes {
    image *img;
    const code *code;
    roster *roster;
    GHashTable *by_code, *by_claim; /* To the index, which is never 0. */
};

causes *causes_new(const timeline_setup *setup, roster *all)
{
    causes *c = g_new(causes, 1);
    *c = (causes){setup->img, setup->code, all, g_hash_table_new(NULL, NULL),
                  g_hash_table_new(NULL, NULL)};
    return c;
}

void causes_free(causes *c)
{
    if (c == NULL)
        return;
    g_hash_table_unref(c->by_code);
    g_hash_table_unref(c->by_claim);
    g_free(c);
}

static uint16_t known(GHashTable *table, uint32_t key)
{
    return (uint16_t)GPOINTER_TO_UINT(g_hash_table_lookup(table, GUINT_TO_POINTER(key)));
}

static uint16_t add(causes *c, GHashTable *table, uint32_t key, const char *name)
{
    bool full = g_hash_table_size(table) >= MAX_CAUSES;
    uint16_t index = roster_enrol(c->roster, full ? "(other interrupts)" : name, ROSTER_INTERRUPT,
                                  full ? 0 : key);
    if (index == ROSTER_NONE)
        return ROSTER_MAIN;
    if (!full)
        g_hash_table_insert(table, GUINT_TO_POINTER(key), GUINT_TO_POINTER(index));
    return index;
}

uint16_t causes_of_code(causes *c, uint32_t address)
{
    uint16_t index = known(c->by_code, address);
    if (index != 0)
        return index;
    const code_transfer *jump = code_transfer_at(c->code, address);
    uint32_t handler = jump != NULL && jump->kind == TRANSFER_JUMP ? jump->target : address;
    uint32_t function = code_function_at(c->code, handler);
    const code_function *f = function != CODE_NONE ? &c->code->functions[function] : NULL;
    g_autofree char *name = f == NULL ? g_strdup_printf("0x%08x", handler)
                            : f->entry == handler
                                ? g_strdup(f->name)
                                : g_strdup_printf("%s%+d", f->name, (int)(handler - f->entry));
    return add(c, c->by_code, address, name);
}

uint16_t causes_of_claim(causes *c, uint32_t source)
{
    uint16_t index = known(c->by_claim, source);
    if (index != 0)
        return index;
    g_autofree char *name = g_strdup_printf("irq%u", source);
    return add(c, c->by_claim, source, name);
}
