/* SPDX-License-Identifier: Apache-2.0 */
#include "extract/sleep.h"

#include <string.h>

#define LONGEST_BYTES 4U

/* Bytes are in the order of memory. */
typedef struct {
    const char *isa; /* What the image's name for it starts with. */
    uint32_t size_bytes;
    uint8_t bits[LONGEST_BYTES], mask[LONGEST_BYTES];
} pattern;

static const pattern PATTERNS[] = {
    {"rv", 4, {0x73, 0x00, 0x50, 0x10}, {0xff, 0xff, 0xff, 0xff}},
    {"thumb", 2, {0x20, 0xbf}, {0xef, 0xff}},
    {"thumb", 4, {0xaf, 0xf3, 0x02, 0x80}, {0xff, 0xff, 0xfe, 0xff}},
    {"sparc", 4, {0xa7, 0x80}, {0xff, 0xf8}},
};

static bool starts_at(const image *img, const code *c, const pattern *p, uint32_t address)
{
    uint8_t bytes[LONGEST_BYTES];
    if (!image_read_initial(img, address, p->size_bytes, bytes))
        return false;
    for (uint32_t i = 0; i < p->size_bytes; i++)
        bytes[i] &= p->mask[i];
    return memcmp(bytes, p->bits, p->size_bytes) == 0 && code_starts_instruction(c, address);
}

bool sleep_precedes(const image *img, const code *c, uint32_t address)
{
    for (const pattern *p = PATTERNS; p < PATTERNS + G_N_ELEMENTS(PATTERNS); p++)
        if (g_str_has_prefix(image_isa(img), p->isa) &&
            starts_at(img, c, p, address - p->size_bytes))
            return true;
    return false;
}

bool sleep_is_in(const image *img, const code *c)
{
    for (const code_function *f = c->functions; f < c->functions + c->function_count; f++)
        for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
            for (uint32_t left = r->end - r->first; left >= 2; left -= 2)
                if (sleep_precedes(img, c, r->first + left))
                    return true;
    return false;
}
