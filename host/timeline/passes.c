/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which fetched FILTER_PASS points ran. */
#include "host/timeline/passes.h"

#define NOTHING_OPEN SIZE_MAX

struct passes {
    address_map addresses;
    record *queue;
    size_t count, room;
    size_t first_open; /* The first step in the queue that is not sure yet, or NOTHING_OPEN. */
    size_t delivered;  /* This many at the front went to the caller last time. */
};

passes *passes_new(const filter *f)
{
    if (f->tap != FILTER_TAP_BUS)
        return NULL;
    address_map addresses = filter_pass_points(f);
    if (addresses.slots == NULL)
        return NULL;
    passes *p = g_new(passes, 1);
    *p = (passes){addresses, g_new(record, 1), .first_open = NOTHING_OPEN};
    return p;
}

void passes_free(passes *p)
{
    if (p == NULL)
        return;
    g_free(p->addresses.slots);
    g_free(p->queue);
    g_free(p);
}

static inline void open_step(passes *p, uint64_t cycle, uint32_t from, uint32_t address)
{
    if (address_map_get(&p->addresses, address) == 0)
        return;
    p->first_open = MIN(p->first_open, p->count);
    p->queue[p->count++] =
        (record){.cycle = cycle, .from = from, .to = address, .kind = RECORD_STEP};
}

/* Keeps the open steps below `end`, where the instructions that ran stop. */
static inline void close_steps(passes *p, uint64_t end)
{
    if (p->first_open == NOTHING_OPEN)
        return;
    size_t kept = p->first_open;
    for (size_t i = kept; i < p->count; i++)
        if (p->queue[i].kind != RECORD_STEP || p->queue[i].to < end)
            p->queue[kept++] = p->queue[i];
    p->count = kept;
    p->first_open = NOTHING_OPEN;
}

/* No jump will show whether the open steps ran. */
static inline void give_up_steps(passes *p)
{
    for (size_t i = p->first_open; i < p->count; i++) {
        if (p->queue[i].kind == RECORD_STEP) {
            p->queue[i].kind = RECORD_UNTOLD;
            p->queue[i].size_bytes = RECORD_UNTOLD_STEP;
        }
    }
    p->first_open = NOTHING_OPEN;
}

/* Drops what was delivered, and makes room for a step after each of so many records. */
static void make_room(passes *p, size_t count)
{
    p->count -= p->delivered;
    if (p->delivered > 0)
        memmove(p->queue, p->queue + p->delivered, p->count * sizeof(record));
    if (p->first_open != NOTHING_OPEN)
        p->first_open -= p->delivered;
    if (p->count + 2 * count > p->room) {
        p->room = 2 * (p->count + count);
        p->queue = g_renew(record, p->queue, p->room);
    }
}

const record *passes_settle(passes *state, const record *records, size_t count,
                            size_t *settled_count)
{
    make_room(state, count);
    passes p = *state; /* A copy stays in registers. */
    for (const record *r = records; r < records + count; r++) {
        if (r->kind == RECORD_JUMP || r->kind == RECORD_EXCEPTION || r->kind == RECORD_INTERRUPT) {
            close_steps(&p, (uint64_t)r->from + (r->kind != RECORD_INTERRUPT));
            p.queue[p.count++] = *r;
            open_step(&p, r->cycle, r->to, r->to);
        } else if (r->kind == RECORD_FETCH) {
            open_step(&p, r->cycle, r->to - 2, r->to);
        } else {
            if (r->kind == RECORD_LOST || r->kind == RECORD_END)
                give_up_steps(&p);
            p.queue[p.count++] = *r;
        }
    }
    *settled_count = p.delivered = MIN(p.first_open, p.count);
    *state = p;
    return p.queue;
}
