/* SPDX-License-Identifier: Apache-2.0 */
/* A map from addresses of code to numbers, for a look-up at every record: GHashTable takes ten
 * times as long to find that an address is absent. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t address;
    uint32_t value; /* 0 in a free slot. */
} address_slot;

typedef struct {
    address_slot *slots; /* To be freed with g_free. */
    uint32_t mask;
} address_map;

/* With room for so many addresses. */
static inline address_map address_map_new(size_t count)
{
    unsigned bits = g_bit_storage(count) + 4;
    return (address_map){g_new0(address_slot, (size_t)1 << bits), (1U << bits) - 1};
}

static inline address_slot *address_map_slot(const address_map *map, uint32_t address)
{
    size_t i = (address * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & map->mask;
    while (map->slots[i].value != 0 && G_UNLIKELY(map->slots[i].address != address))
        i = (i + 1) & map->mask;
    return &map->slots[i];
}

/* 0 for an address that was not set. */
static inline uint32_t address_map_get(const address_map *map, uint32_t address)
{
    return address_map_slot(map, address)->value;
}

static inline void address_map_set(address_map *map, uint32_t address, uint32_t value)
{
    *address_map_slot(map, address) = (address_slot){address, value};
}
