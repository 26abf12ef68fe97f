/* SPDX-License-Identifier: Apache-2.0 */
/* What each address means to the call tracker. */
#include "host/timeline/sites.h"

#define LEAST_SLOTS 2048U /* Few collide in a small image. */

static site *claim(sites *s, uint32_t address)
{
    site *slot = sites_find(s, address);
    slot->address = address;
    return slot;
}

static bool sees_all_returns(const filter *f, const code *c)
{
    for (uint32_t i = 0; i < c->transfer_count; i++)
        if (c->transfers[i].kind == TRANSFER_RETURN &&
            (filter_flags_at(f, c->transfers[i].last) & FILTER_FROM) == 0)
            return false;
    return true;
}

/* A stored trace is read by its own filter, whatever the planner would choose today. */
static bool sees_call(const filter *f, const code_transfer *t, bool all_returns)
{
    bool call = (filter_flags_at(f, t->last) & FILTER_FROM) != 0 ||
                (t->target != CODE_NONE && (filter_flags_at(f, t->target) & FILTER_TO) != 0);
    return call && (all_returns || t->by_table || (filter_flags_at(f, t->next) & FILTER_TO) != 0);
}

static site_kind kind_of(const reach *r, const code_transfer *t)
{
    switch (t->kind) {
    case TRANSFER_CALL:
        if (!reach_is_followed_call(r, t))
            return SITE_STRAY_CALL;
        return reach_calls_setjmp(r, t) ? SITE_SETJMP : SITE_CALL;
    case TRANSFER_INDIRECT:
        return SITE_INDIRECT;
    case TRANSFER_RETURN:
        if (!t->by_table)
            return SITE_RETURN;
        return r->followed[reach_function_at(r, t->last)] ? SITE_TABLE_RETURN : SITE_LOCAL;
    case TRANSFER_TRAP_RETURN:
        return SITE_TRAP_RETURN;
    default:
        return t->target != CODE_NONE && reach_enters(r, t->last, t->target) ? SITE_TAIL
                                                                             : SITE_LOCAL;
    }
}

static void add_transfers(sites *s, const code *c, const filter *f)
{
    bool all_returns = sees_all_returns(f, c);
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++) {
        site_kind kind = kind_of(s->reach, t);
        if (kind == SITE_CALL || kind == SITE_SETJMP) {
            if (sees_call(f, t, all_returns)) {
                site *back = claim(s, t->next);
                back->return_site = !t->by_table;
                back->table_site = t->by_table;
                s->returns_into_entries = s->returns_into_entries || back->falls_in;
            } else {
                kind = SITE_STRAY_CALL;
                s->all_seen = false;
            }
        }
        site *slot = claim(s, t->last);
        slot->kind = (uint8_t)kind;
        slot->next = t->next;
        slot->target = t->target;
        slot->object = t->target != CODE_NONE ? reach_entry_at(s->reach, t->target) : CODE_NONE;
        slot->conditional = t->conditional || t->kind == TRANSFER_BRANCH;
        slot->may_switch = reach_may_switch(s->reach, t);
    }
}

/* With no call to follow, only the ends of traps and changes of stack matter. */
static void keep_only_switches(sites *s)
{
    size_t count = 0;
    for (site *slot = s->slots; slot <= s->slots + s->mask; slot++) {
        if (slot->kind == SITE_TRAP_RETURN || slot->may_switch)
            count++;
        else
            slot->kind = SITE_LOCAL;
    }
    s->origins = address_map_new(count);
    for (const site *slot = s->slots; slot <= s->slots + s->mask; slot++)
        if (slot->kind != SITE_LOCAL)
            address_map_set(&s->origins, slot->address, 1);
}

void sites_init(sites *s, const timeline_setup *setup)
{
    const code *c = setup->code;
    size_t most = 2 * (size_t)c->transfer_count + c->function_count + 1;
    size_t slot_count = MAX((size_t)2 << g_bit_storage(most), LEAST_SLOTS);
    *s = (sites){.slots = g_new(site, slot_count),
                 .mask = (uint32_t)(slot_count - 1),
                 .reach = reach_new(c, setup->objects, setup->filter->flow),
                 .all_seen = true};
    for (size_t i = 0; i < slot_count; i++)
        s->slots[i] = (site){.address = SITES_FREE,
                             .target = CODE_NONE,
                             .object = CODE_NONE,
                             .entry = CODE_NONE,
                             .kind = SITE_UNKNOWN};
    for (uint32_t f = 0; f < c->function_count; f++) {
        if (s->reach->object[f] == CODE_NONE)
            continue;
        site *slot = claim(s, c->functions[f].entry);
        slot->entry = s->reach->object[f];
        slot->falls_in = c->functions[f].falls_in_from != CODE_NONE;
        s->has_entries = true;
    }
    add_transfers(s, c, setup->filter);
    /* Where the records are settled, any return may turn out to end a trap. */
    if (!s->has_entries && !setup->filter->core.unmarked)
        keep_only_switches(s);
}

void sites_clear(sites *s)
{
    g_free(s->slots);
    g_free(s->origins.slots);
    reach_free(s->reach);
}
