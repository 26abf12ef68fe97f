/* SPDX-License-Identifier: Apache-2.0 */
/* The part of a ring that is seldom run. */
#include "host/analysis/rules/ring.h"

void ring_grow(ring *r)
{
    ring larger = {.count = r->count, .capacity = MAX(4, 2 * r->capacity)};
    larger.items = g_new0(pair, larger.capacity);
    for (size_t i = 0; i < r->count; i++)
        larger.items[i] = *ring_at(r, i);
    g_free(r->items);
    *r = larger;
}
