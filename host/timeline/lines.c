/* SPDX-License-Identifier: Apache-2.0 */
/* Counts each arrival at a watched address once. passes.c has dropped the fetches that did not run;
 * what is left to drop is the second arrival, after a trap that was taken there. */
#include "host/timeline/lines.h"

#include "host/timeline/waking.h"

#define ALWAYS_TAKEN                                                                               \
    (RECORD_BIT(RECORD_STEP) | RECORD_TRAPS | RECORD_BIT(RECORD_LOST) | RECORD_BIT(RECORD_UNTOLD))

typedef struct {
    uint32_t *objects;
    uint32_t object_count;
    uint32_t interrupted; /* Arrivals that were counted, and will be resumed. */
    uint32_t raised;      /* The same for exceptions, whose handler may skip the instruction. */
} spot;

typedef struct {
    stage_site *site;
    spot *spots;
    uint32_t spot_count;
    address_map spot_numbers; /* From 1. */
    address_map trap_returns;
    uint64_t waiting; /* The sum of both counts of every spot. */
    bool on_bus;
    bool after_gap;
    bool resuming; /* The last jump taken in full returned to where a trap was taken. */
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

static inline spot *spot_at(const lines *l, uint32_t address)
{
    uint32_t number = address_map_get(&l->spot_numbers, address);
    return number != 0 ? &l->spots[number - 1] : NULL;
}

static void refuse_time(const lines *l, const record *r)
{
    timeline_summary *summary = l->site->summary;
    summary->execless_calls++;
    if (summary->refused_calls++ == 0)
        g_snprintf(summary->refusal, sizeof summary->refusal,
                   "at cycle %" G_GUINT64_FORMAT ", " WAKING_UNKNOWN " 0x%08x" WAKING_ADVICE,
                   r->cycle, r->from);
}

/* For an arrival that may not have happened, or whose cycle is not known. */
static G_GNUC_NO_INLINE void put_unsure(const lines *l, const record *r, const spot *s)
{
    event hit = {.cycle = r->cycle, .value = r->to, .kind = EVENT_HIT};
    hit.untimed = r->kind != RECORD_UNTOLD;
    if (hit.untimed)
        refuse_time(l, r);
    for (guint i = 0; i < s->object_count; i++) {
        hit.object = s->objects[i];
        outlet_put(l->site->out, event_unsure(hit));
        if (hit.untimed)
            outlet_put(l->site->out, hit);
    }
}

static inline void put_hits(outlet *out, const record *r, const spot *s)
{
    outlet_put_brief(out, EVENT_HIT, s->objects[0], r->cycle, r->to);
    for (uint32_t i = 1; G_UNLIKELY(i < s->object_count); i++)
        outlet_put_brief(out, EVENT_HIT, s->objects[i], r->cycle, r->to);
}

static void arrive(lines *l, const record *r, bool by_jump)
{
    spot *s = spot_at(l, r->to);
    if (s == NULL)
        return;
    if (by_jump && l->resuming) {
        if (l->after_gap && l->site->out->trap_unseen) {
            outlet_put_missed(l->site->out, r->cycle, EVENT_BIT(EVENT_HIT));
            return;
        }
        uint32_t *waiting = s->interrupted > 0 ? &s->interrupted : &s->raised;
        if (*waiting > 0) {
            --*waiting;
            l->waiting--;
            return;
        }
    }
    if (r->kind == RECORD_UNTOLD || waking_is_hidden(l->site->setup, r))
        put_unsure(l, r, s);
    else
        put_hits(l->site->out, r, s);
}

/* For a return from a trap. */
static G_GNUC_NO_INLINE bool skips_nothing(lines *l, const record *jump)
{
    const spot *there = spot_at(l, jump->to);
    for (uint32_t bytes = 2; bytes <= 4 && (there == NULL || there->raised == 0); bytes += 2) {
        spot *skipped = spot_at(l, jump->to - bytes);
        if (skipped != NULL && skipped->raised > 0) {
            skipped->raised--;
            l->waiting--;
            return false;
        }
    }
    return true;
}

static inline bool is_resume(lines *l, const record *jump)
{
    return (record_ends_trap(jump) || address_map_get(&l->trap_returns, jump->from) != 0) &&
           skips_nothing(l, jump);
}

static void take_trap(lines *l, const record *r)
{
    spot *s = spot_at(l, r->from);
    bool raised = r->kind == RECORD_EXCEPTION;
    if (s != NULL && (raised || (!l->on_bus && r->size_bytes != RECORD_ORIGIN_GUESSED))) {
        ++*(raised ? &s->raised : &s->interrupted);
        l->waiting++;
    }
    l->resuming = false;
}

/* If so, every arrival counts, and it does not matter which jumps return from traps. */
static inline bool awaits_nothing(const lines *l)
{
    return l->waiting == 0 && !l->after_gap;
}

/* On the bus, each arrival is a step. */
static void choose_records(const lines *l)
{
    l->site->records =
        ALWAYS_TAKEN | (l->on_bus && awaits_nothing(l) ? 0 : RECORD_BIT(RECORD_JUMP));
}

static G_GNUC_NO_INLINE void take_in_full(lines *l, const record *r)
{
    if (r->kind == RECORD_LOST) {
        for (spot *s = l->spots; s < l->spots + l->spot_count; s++)
            s->interrupted = s->raised = 0;
        l->waiting = 0;
        l->after_gap = true;
        l->resuming = false;
    } else if (r->kind == RECORD_UNTOLD) {
        if (r->size_bytes == RECORD_UNTOLD_STEP)
            arrive(l, r, r->from == r->to);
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
    choose_records(l);
}

static void take(void *state, const record *r, const record *end)
{
    lines *l = state;
    const lines fixed = *l; /* A copy stays in registers. */
    outlet *out = l->site->out;
    const uint32_t arrivals = RECORD_BIT(RECORD_STEP) | (l->on_bus ? 0 : RECORD_BIT(RECORD_JUMP));
    for (uint32_t sure = awaits_nothing(l) ? arrivals : 0; r < end; r++) {
        if ((sure >> r->kind & 1) != 0) {
            const spot *s = spot_at(&fixed, r->to);
            if (s != NULL)
                put_hits(out, r, s);
        } else if ((l->site->records >> r->kind & 1) != 0) {
            take_in_full(l, r);
            sure = awaits_nothing(l) ? arrivals : 0;
        }
    }
}

static void destroy(void *state)
{
    lines *l = state;
    for (uint32_t i = 0; i < l->spot_count; i++)
        g_free(l->spots[i].objects);
    g_free(l->spots);
    g_free(l->spot_numbers.slots);
    g_free(l->trap_returns.slots);
    g_free(l);
}

static address_map find_trap_returns(const code *c)
{
    size_t count = 0;
    for (uint32_t i = 0; i < c->transfer_count; i++)
        count += c->transfers[i].kind == TRANSFER_TRAP_RETURN;
    address_map map = address_map_new(count);
    for (uint32_t i = 0; i < c->transfer_count; i++)
        if (c->transfers[i].kind == TRANSFER_TRAP_RETURN)
            address_map_set(&map, c->transfers[i].last, 1);
    return map;
}

static void *create(stage_site *site)
{
    const GPtrArray *objects = site->setup->objects;
    size_t count = 0;
    for (guint i = 0; i < objects->len; i++)
        count += ((const object *)objects->pdata[i])->address_count;
    if (count == 0 || (site->next->wanted & EVENT_BIT(EVENT_HIT)) == 0)
        return NULL;
    lines *l = g_new(lines, 1);
    *l = (lines){.site = site,
                 .spots = g_new0(spot, count),
                 .spot_numbers = address_map_new(count),
                 .trap_returns = find_trap_returns(site->setup->code),
                 .on_bus = site->setup->filter->tap == FILTER_TAP_BUS};
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        for (uint32_t k = 0; k < o->address_count; k++) {
            if (spot_at(l, o->addresses[k]) == NULL)
                address_map_set(&l->spot_numbers, o->addresses[k], ++l->spot_count);
            spot *s = spot_at(l, o->addresses[k]);
            s->objects = g_renew(uint32_t, s->objects, s->object_count + 1);
            s->objects[s->object_count++] = i;
        }
    }
    choose_records(l);
    return l;
}

const stage lines_stage = {.plan = plan, .create = create, .take = take, .destroy = destroy};
