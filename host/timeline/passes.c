/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which fetched FILTER_PASS points ran. */
#include "host/timeline/passes.h"

struct passes {
    address_map addresses;
    record *queue, *end;
    size_t room;
    record *first_open; /* The first step in the queue that is not sure yet, or NULL. */
    uint32_t highest;   /* No open step leads further. */
};

passes *passes_new(const filter *f)
{
    if (f->tap != FILTER_TAP_BUS)
        return NULL;
    address_map addresses = filter_pass_points(f);
    if (addresses.slots == NULL)
        return NULL;
    passes *p = g_new(passes, 1);
    record *queue = g_new(record, 1);
    *p = (passes){.addresses = addresses, .queue = queue, .end = queue};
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

static inline void open_step(passes *p, const record *r, uint32_t from)
{
    uint32_t to = r->to;
    if (address_map_get(&p->addresses, to) == 0)
        return;
    p->highest = p->first_open != NULL ? MAX(p->highest, to) : to;
    p->first_open = p->first_open != NULL ? p->first_open : p->end;
    *p->end++ = (record){.cycle = r->cycle, .from = from, .to = to, .kind = RECORD_STEP};
}

/* Keeps the open steps below `stop`, where the instructions that ran stop. */
static inline void close_steps(passes *p, uint64_t stop)
{
    if (p->first_open != NULL && p->highest >= stop) {
        record *kept = p->first_open;
        for (const record *r = kept; r < p->end; r++)
            if (r->kind != RECORD_STEP || r->to < stop)
                *kept++ = *r;
        p->end = kept;
    }
    p->first_open = NULL;
}

/* No jump will show whether the open steps ran. */
static inline void give_up_steps(passes *p)
{
    for (record *r = p->first_open; r != NULL && r < p->end; r++) {
        if (r->kind == RECORD_STEP) {
            r->kind = RECORD_UNTOLD;
            r->size_bytes = RECORD_UNTOLD_STEP;
        }
    }
    p->first_open = NULL;
}

/* Drops what was delivered, and makes room for a step after each of so many records. */
static void make_room(passes *p, size_t count)
{
    size_t open = p->first_open != NULL ? (size_t)(p->end - p->first_open) : 0;
    if (open > 0 && p->first_open > p->queue)
        memmove(p->queue, p->first_open, open * sizeof(record));
    if (open + 2 * count > p->room) {
        p->room = 2 * (open + count);
        p->queue = g_renew(record, p->queue, p->room);
    }
    p->first_open = open > 0 ? p->queue : NULL;
    p->end = p->queue + open;
}

static inline void take_break(passes *p, const record *r, uint64_t stop)
{
    close_steps(p, stop);
    *p->end++ = *r;
    open_step(p, r, r->to);
}

const record *passes_settle(passes *state, const record *records, size_t count,
                            size_t *settled_count)
{
    make_room(state, count);
    passes p = *state; /* A copy stays in registers. */
    for (const record *r = records; r < records + count; r++) {
        if (G_LIKELY(r->kind == RECORD_JUMP)) {
            take_break(&p, r, (uint64_t)r->from + 1);
        } else if (r->kind == RECORD_FETCH) {
            open_step(&p, r, r->to - 2);
        } else if (r->kind == RECORD_EXCEPTION || r->kind == RECORD_INTERRUPT) {
            take_break(&p, r, (uint64_t)r->from + (r->kind == RECORD_EXCEPTION));
        } else {
            if (r->kind == RECORD_LOST || r->kind == RECORD_END)
                give_up_steps(&p);
            *p.end++ = *r;
        }
    }
    *settled_count = (size_t)((p.first_open != NULL ? p.first_open : p.end) - p.queue);
    *state = p;
    return p.queue;
}
