/* SPDX-License-Identifier: Apache-2.0 */
/* A growing double-ended queue of pairs, with no allocation per item. All zeros is empty. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t first, second;
} pair;

typedef struct {
    pair *items;
    size_t head, count;
    size_t capacity; /* 0 or a power of two. */
} ring;

static inline pair *ring_at(const ring *r, size_t index)
{
    return &r->items[(r->head + index) & (r->capacity - 1)];
}

/* For a ring that is not full. */
static inline void ring_push_in_room(ring *r, uint64_t first, uint64_t second)
{
    *ring_at(r, r->count++) = (pair){first, second};
}

/* Doubles its capacity. */
void ring_grow(ring *r);

static inline void ring_make_room(ring *r)
{
    if (G_UNLIKELY(r->count == r->capacity))
        ring_grow(r);
}

static inline void ring_push(ring *r, uint64_t first, uint64_t second)
{
    ring_make_room(r);
    ring_push_in_room(r, first, second);
}

static inline pair ring_shift(ring *r)
{
    pair front = *ring_at(r, 0);
    r->head++;
    r->count--;
    return front;
}
