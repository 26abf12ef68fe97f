/* SPDX-License-Identifier: Apache-2.0 */
/* Places points in the observer's two-way hashed table. */
#pragma once

#include "host/trace/wire_format.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PLACEMENT_WAYS = 2,
    PLACEMENT_LEAST_INDEX_BITS = 8,
    PLACEMENT_MOST_INDEX_BITS = 14,
};

/* The hash of rtl/observer/observer_way.vhd. */
typedef struct {
    unsigned index_bits;
    uint32_t parities[PLACEMENT_WAYS];
    uint32_t seeds[PLACEMENT_WAYS][WIRE_SEEDS_PER_WAY];
} placement_hash;

uint32_t placement_index(const placement_hash *hash, unsigned way, uint32_t address);

/* The bits of an address that its slot stores. */
uint32_t placement_tag(const placement_hash *hash, uint32_t address);

/* Finds seeds for `hash`, whose index_bits is set, and a way for each of the distinct, even
 * `addresses`, so that no two share a slot. The same addresses always give the same result. */
bool placement_find(placement_hash *hash, const uint32_t *addresses, size_t count, uint8_t *ways);
