/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the numbers and texts of a section, for the parts of DWARF that libdwarf gets wrong. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool big_endian;
    bool overrun;
} cursor;

static inline cursor take(cursor *c, uint64_t size_bytes)
{
    if (size_bytes > (uint64_t)(c->end - c->at)) {
        c->overrun = true;
        size_bytes = (uint64_t)(c->end - c->at);
    }
    c->at += size_bytes;
    return (cursor){c->at - size_bytes, c->at, c->big_endian, c->overrun};
}

static inline uint64_t read_fixed(cursor *c, uint64_t size_bytes)
{
    cursor field = take(c, size_bytes);
    uint64_t value = 0;
    while (field.at < field.end)
        value = value << 8 | (c->big_endian ? *field.at++ : *--field.end);
    return value;
}

static inline uint64_t read_leb(cursor *c, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(c, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | ~0ULL << (shift + 7) : value;
    }
    c->overrun = true;
    return 0;
}

/* With the zero that ends it. */
static inline cursor take_text(cursor *c)
{
    return take(c, strnlen((const char *)c->at, (size_t)(c->end - c->at)) + 1);
}
