/* SPDX-License-Identifier: Apache-2.0 */
/* Places points in the observer's two-way hashed table, by cuckoo insertion and reseeding. */
#include "host/trace/placement.h"

#include <glib.h>
#include <string.h>

/* Most sets of as many points as one way has slots need one or two attempts. */
enum {
    ATTEMPTS = 4000,
};

static uint32_t chunk(uint32_t address, unsigned bits, unsigned n)
{
    return (address >> (2 + n * bits)) & ((1U << bits) - 1);
}

uint32_t placement_index(const placement_hash *hash, unsigned way, uint32_t address)
{
    unsigned bits = hash->index_bits;
    unsigned chunks = 29 / bits;
    const uint32_t *seeds = hash->seeds[way];

    /* Term 0 lets any bit of the tag reach any bit of the index, which the turns alone do not. */
    bool odd = __builtin_parity(placement_tag(hash, address) & hash->parities[way]) != 0;
    uint32_t sum = (odd ? seeds[0] : 0) ^ (address & 2) << (bits - 2);
    for (unsigned n = 0; n <= chunks; n++)
        sum ^= chunk(address, bits, n);
    for (unsigned term = 1; term < 2 * chunks + 2; term++) {
        uint32_t part = chunk(address, bits, MAX(1, term / 2));
        unsigned turn = (way == 0 ? WIRE_TURNS_0 : WIRE_TURNS_1) >> (4 * (term - 1)) & 15;
        sum ^= seeds[term] & (part << turn | part >> (bits - turn));
    }
    return sum;
}

uint32_t placement_tag(const placement_hash *hash, uint32_t address)
{
    return (address >> (hash->index_bits + 2)) << 1 | ((address >> 1) & 1);
}

/* `slots` holds each occupant's number plus one. */
static bool place_all(const placement_hash *hash, const uint32_t *addresses, size_t count,
                      uint8_t *ways, uint32_t *slots)
{
    memset(slots, 0, (sizeof *slots * PLACEMENT_WAYS) << hash->index_bits);
    for (size_t placed = 0; placed < count; placed++) {
        uint32_t homeless = (uint32_t)placed + 1;
        /* An insertion that can succeed moves no point more than twice. */
        for (size_t moves = 0; homeless != 0; moves++) {
            if (moves > 2 * placed + 1)
                return false;
            unsigned way = moves % PLACEMENT_WAYS;
            uint32_t index = placement_index(hash, way, addresses[homeless - 1]);
            uint32_t *slot = &slots[way << hash->index_bits | index];
            uint32_t evicted = *slot;
            *slot = homeless;
            ways[homeless - 1] = (uint8_t)way;
            homeless = evicted;
        }
    }
    return true;
}

bool placement_find(placement_hash *hash, const uint32_t *addresses, size_t count, uint8_t *ways)
{
    size_t slot_count = (size_t)PLACEMENT_WAYS << hash->index_bits;
    if (count > slot_count)
        return false;

    g_autofree uint32_t *slots = g_new(uint32_t, slot_count);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (unsigned way = 0; way < PLACEMENT_WAYS; way++) {
            hash->parities[way] = g_rand_int(random) >> (hash->index_bits + 1);
            for (unsigned term = 0; term < WIRE_SEEDS_PER_WAY; term++)
                hash->seeds[way][term] = g_rand_int(random) >> (32 - hash->index_bits);
        }
        if (place_all(hash, addresses, count, ways, slots))
            return true;
    }
    return false;
}
