/* SPDX-License-Identifier: Apache-2.0 */
#include "extract/sleep.h"

typedef struct {
    const char *isa; /* What the image's name for it starts with. */
    uint32_t size_bytes;
    uint32_t bits, mask; /* The first byte in memory is the lowest. */
} pattern;

static const pattern PATTERNS[] = {
    {"rv", 4, SLEEP_RISCV_WFI, 0xffffffff},
    {"thumb", 2, 0xbf20, 0xffef},
    {"thumb", 4, 0x8002f3af, 0xfffeffff},
    {"sparc", 4, 0x80a7, 0xf8ff},
};

static bool ends_at(const image *img, const code *c, const pattern *p, uint32_t end)
{
    uint32_t bits = 0;
    uint32_t address = end - p->size_bytes;
    return image_read_initial(img, address, p->size_bytes, (uint8_t *)&bits) &&
           (GUINT32_FROM_LE(bits) & p->mask) == p->bits && code_starts_instruction(c, address);
}

bool sleep_precedes(const image *img, const code *c, uint32_t address)
{
    for (const pattern *p = PATTERNS; p < PATTERNS + G_N_ELEMENTS(PATTERNS); p++)
        if (g_str_has_prefix(image_isa(img), p->isa) && ends_at(img, c, p, address))
            return true;
    return false;
}

static bool occurs(const image *img, const code *c, const pattern *p)
{
    for (const code_function *f = c->functions; f < c->functions + c->function_count; f++)
        for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
            for (uint32_t left = r->end - r->first; left >= 2; left -= 2)
                if (ends_at(img, c, p, r->first + left))
                    return true;
    return false;
}

bool sleep_is_in(const image *img, const code *c)
{
    for (const pattern *p = PATTERNS; p < PATTERNS + G_N_ELEMENTS(PATTERNS); p++)
        if (g_str_has_prefix(image_isa(img), p->isa) && occurs(img, c, p))
            return true;
    return false;
}
