/* SPDX-License-Identifier: Apache-2.0 */
/* Places code probes in the two ways of rtl/observer/chip_code_table.vhd. */
#include "host/chip/probes.h"

#include <limits.h>

#define WAYS 2
#define COLUMNS 4
#define MOST_MOVES (2 * WAYS * WIRE_CHIP_CODE_SLOTS)

static unsigned slot_of(uint32_t address, unsigned way)
{
    unsigned slot = 0;
    for (unsigned n = 0; n < sizeof address; n++) {
        unsigned turned = (unsigned)(uint8_t)(address / 2 >> CHAR_BIT * n)
                          << way * n * WIRE_CHIP_CODE_TURN % CHAR_BIT;
        slot ^= turned ^ turned >> CHAR_BIT;
    }
    return slot % WIRE_CHIP_CODE_SLOTS;
}

bool chip_place_code(chip_probes *p, GError **error)
{
    chip_code_probe *slots[WAYS][WIRE_CHIP_CODE_SLOTS] = {0};
    for (guint i = 0; i < p->code_probes->len; i++) {
        chip_code_probe *moving = &g_array_index(p->code_probes, chip_code_probe, i);
        for (unsigned moves = 0; moving != NULL; moves++) {
            if (moves == MOST_MOVES)
                return chip_refuse(error,
                                   "with what precedes it, it needs %u code probes, and the "
                                   "monitors' table has no room for them",
                                   p->code_probes->len);
            unsigned way = moves % WAYS;
            unsigned slot = slot_of(moving->address, way);
            moving->index = WIRE_CHIP_CODE + WIRE_CHIP_CODE_SLOTS * COLUMNS * way + slot;
            chip_code_probe *evicted = slots[way][slot];
            slots[way][slot] = moving;
            moving = evicted;
        }
    }
    return true;
}
