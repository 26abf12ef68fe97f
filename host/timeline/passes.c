/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which fetched FILTER_PASS points ran. */
#include "host/timeline/passes.h"

struct passes {
    address_map addresses;
    const address_map *origins;
    uint64_t sieve; /* Has the sieve_place of each origin. */
    bool keeps_next;
    record *queue, *end;
    size_t room;
    record *first_open; /* The first step in the queue that is not sure yet, or NULL. */
    uint32_t highest;   /* No open step leads further; 0 if there is none. */
};

static inline unsigned sieve_place(uint32_t address)
{
    return (address >> 1) % 64;
}

passes *passes_new(const filter *f, const address_map *origins)
{
    if (f->tap != FILTER_TAP_BUS)
        return NULL;
    address_map addresses = filter_pass_points(f);
    if (addresses.slots == NULL)
        return NULL;
    passes *p = g_new(passes, 1);
    record *queue = g_new(record, 1);
    *p = (passes){.addresses = addresses,
                  .origins = origins,
                  .keeps_next = true,
                  .queue = queue,
                  .end = queue};
    for (uint32_t i = 0; origins != NULL && i <= origins->mask; i++)
        if (origins->slots[i].value != 0)
            p->sieve |= UINT64_C(1) << sieve_place(origins->slots[i].address);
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
    p->highest = MAX(p->highest, to);
    p->first_open = p->first_open != NULL ? p->first_open : p->end;
    *p->end++ = (record){.cycle = r->cycle, .from = from, .to = to, .kind = RECORD_STEP};
}

/* Keeps the open steps below `stop`, where the instructions that ran stop. */
static inline void close_steps(passes *p, uint64_t stop)
{
    if (p->highest >= stop && p->first_open != NULL) {
        record *kept = p->first_open;
        for (const record *r = kept; r < p->end; r++)
            if (r->kind != RECORD_STEP || r->to < stop)
                *kept++ = *r;
        p->end = kept;
    }
    p->first_open = NULL;
    p->highest = 0;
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
    p->highest = 0;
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

static G_GNUC_NO_INLINE void take_rare(passes *p, const record *r)
{
    bool trap = r->kind == RECORD_EXCEPTION || r->kind == RECORD_INTERRUPT;
    if (trap)
        close_steps(p, (uint64_t)r->from + (r->kind == RECORD_EXCEPTION));
    else if (r->kind == RECORD_LOST || r->kind == RECORD_END)
        give_up_steps(p);
    *p->end++ = *r;
    if (trap)
        open_step(p, r, r->to);
}

/* Takes the leading jumps and fetches, and returns the first record that it left. */
G_ALWAYS_INLINE static inline const record *take_code(passes *state, const record *r,
                                                      const record *end, bool drops)
{
    passes p = *state; /* Copies stay in registers. */
    for (; r < end; r++) {
        if (r->kind == RECORD_JUMP) {
            close_steps(&p, (uint64_t)r->from + 1);
            bool heeded = !drops || (G_UNLIKELY((p.sieve >> sieve_place(r->from) & 1) != 0) &&
                                     address_map_get(state->origins, r->from) != 0);
            if (!drops || G_UNLIKELY(heeded || p.keeps_next)) {
                *p.end++ = *r;
                p.keeps_next = heeded;
            }
            open_step(&p, r, r->to);
        } else if (r->kind == RECORD_FETCH) {
            open_step(&p, r, r->to - 2);
        } else {
            break;
        }
    }
    *state = p;
    return r;
}

const record *passes_settle(passes *p, const record *records, size_t count, size_t *settled_count)
{
    make_room(p, count);
    for (const record *r = records, *end = records + count; r < end; r++) {
        r = p->origins != NULL ? take_code(p, r, end, true) : take_code(p, r, end, false);
        if (r == end)
            break;
        take_rare(p, r);
    }
    *settled_count = (size_t)((p->first_open != NULL ? p->first_open : p->end) - p->queue);
    return p->queue;
}
