/* SPDX-License-Identifier: Apache-2.0 */
/* Counts each arrival at a watched address once. passes.c has dropped the fetches that did not run;
 * what is left to drop is the second arrival, after a trap that was taken there. */
#include "host/timeline/lines.h"

typedef struct {
    GArray *objects;      /* Of uint32_t. */
    uint32_t interrupted; /* Arrivals that were counted, and will be resumed. */
    uint32_t raised;      /* The same for exceptions, whose handler may skip the instruction. */
} spot;

typedef struct {
    const stage_site *site;
    GHashTable *spots; /* By address. */
    bool on_bus;
    bool trap_unseen; /* A gap may hide the trap that the next return from one ends. */
    bool resuming;    /* The last jump returned from a trap, to the instruction it was taken at. */
} lines;

static bool plan(const timeline_setup *setup, needs *n, G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < setup->objects->len; i++) {
        const object *o = setup->objects->pdata[i];
        for (uint32_t k = 0; k < o->address_count; k++)
            needs_code(n, o->name, o->addresses[k], FILTER_PASS);
    }
    return true;
}

static spot *spot_at(const lines *l, uint32_t address)
{
    return g_hash_table_lookup(l->spots, GUINT_TO_POINTER(address));
}

static void arrive(lines *l, const record *r, bool by_jump)
{
    spot *s = spot_at(l, r->to);
    if (s == NULL)
        return;
    if (by_jump && l->resuming) {
        uint32_t *waiting = s->interrupted > 0 ? &s->interrupted : &s->raised;
        if (*waiting > 0 || l->trap_unseen) {
            *waiting -= *waiting > 0;
            return;
        }
    }
    for (guint i = 0; i < s->objects->len; i++)
        outlet_put(l->site->out, (event){.cycle = r->cycle,
                                         .value = r->to,
                                         .object = g_array_index(s->objects, uint32_t, i),
                                         .kind = EVENT_HIT});
}

static bool is_resume(lines *l, const record *jump)
{
    const code_transfer *t = code_transfer_at(l->site->setup->code, jump->from);
    if (t == NULL || t->kind != TRANSFER_TRAP_RETURN)
        return false;
    const spot *there = spot_at(l, jump->to);
    for (uint32_t bytes = 2; bytes <= 4 && (there == NULL || there->raised == 0); bytes += 2) {
        spot *skipped = spot_at(l, jump->to - bytes);
        if (skipped != NULL && skipped->raised > 0) {
            skipped->raised--;
            return false;
        }
    }
    return true;
}

static void take_trap(lines *l, const record *r)
{
    spot *s = spot_at(l, r->from);
    if (s != NULL && r->kind == RECORD_EXCEPTION)
        s->raised++;
    else if (s != NULL && !l->on_bus && r->size_bytes != RECORD_ORIGIN_GUESSED)
        s->interrupted++;
    l->trap_unseen = l->resuming = false;
}

static void forget_traps(G_GNUC_UNUSED void *address, void *value, G_GNUC_UNUSED void *context)
{
    spot *s = value;
    s->interrupted = s->raised = 0;
}

static void take(void *state, const record *r)
{
    lines *l = state;
    if (r->kind == RECORD_LOST) {
        g_hash_table_foreach(l->spots, forget_traps, NULL);
        l->trap_unseen = true;
    } else if (r->kind == RECORD_STEP) {
        if (!l->on_bus)
            l->resuming = is_resume(l, r); /* A return to the very next instruction is a step. */
        arrive(l, r, !l->on_bus || r->from == r->to);
    } else {
        if (r->kind == RECORD_JUMP)
            l->resuming = is_resume(l, r);
        else
            take_trap(l, r);
        if (!l->on_bus)
            arrive(l, r, true);
    }
}

static void free_spot(void *value)
{
    spot *s = value;
    g_array_unref(s->objects);
    g_free(s);
}

static void destroy(void *state)
{
    lines *l = state;
    g_hash_table_unref(l->spots);
    g_free(l);
}

static void *create(stage_site *site)
{
    lines *l = g_new0(lines, 1);
    l->site = site;
    l->spots = g_hash_table_new_full(NULL, NULL, NULL, free_spot);
    l->on_bus = site->setup->filter->tap == FILTER_TAP_BUS;
    for (guint i = 0; i < site->setup->objects->len; i++) {
        const object *o = site->setup->objects->pdata[i];
        for (uint32_t k = 0; k < o->address_count; k++) {
            spot *s = spot_at(l, o->addresses[k]);
            if (s == NULL) {
                s = g_new0(spot, 1);
                s->objects = g_array_new(FALSE, FALSE, sizeof(uint32_t));
                g_hash_table_insert(l->spots, GUINT_TO_POINTER(o->addresses[k]), s);
            }
            g_array_append_val(s->objects, i);
        }
    }
    if (g_hash_table_size(l->spots) == 0 || (site->next->wanted & EVENT_BIT(EVENT_HIT)) == 0) {
        destroy(l);
        return NULL;
    }
    site->records =
        RECORD_BIT(RECORD_JUMP) | RECORD_BIT(RECORD_STEP) | RECORD_TRAPS | RECORD_BIT(RECORD_LOST);
    return l;
}

const stage lines_stage = {.plan = plan, .create = create, .take = take, .destroy = destroy};
