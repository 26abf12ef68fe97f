/* SPDX-License-Identifier: Apache-2.0 */
/* An output buffer for many short pieces, where stdio would take most of the time. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define PEN_FLUSH_BYTES ((size_t)1 << 16)
#define PEN_SHORT_BYTES 32 /* So much may be read from the start of any label. */

typedef struct {
    char *start, *at, *end;
    FILE *out;
    int failure; /* An errno. */
} pen;

/* A text that is written often. */
typedef struct {
    size_t size_bytes;
    char bytes[];
} label;

/* The caller frees it with g_free. */
label *label_new(const char *text);

/* The leading digits of the latest time, which seldom change. */
typedef struct {
    uint64_t high;
    size_t size_bytes;
    char digits[PEN_SHORT_BYTES];
} pen_clock;

extern const char PEN_PAIRS[201];

void pen_grow(pen *p, size_t bytes);
void pen_flush(pen *p);
G_GNUC_PRINTF(2, 3) void pen_printf(pen *p, const char *format, ...);

static inline size_t pen_used(const pen *p)
{
    return (size_t)(p->at - p->start);
}

/* Where the next `bytes` may be written. The caller moves `at` on. */
static inline char *pen_room(pen *p, size_t bytes)
{
    if (G_UNLIKELY((size_t)(p->end - p->at) < bytes))
        pen_grow(p, bytes);
    return p->at;
}

/* These write where room has been made, and return the end. They may touch PEN_SHORT_BYTES more. */
static inline char *put_bytes(char *at, const void *bytes, size_t size_bytes)
{
    memcpy(at, bytes, size_bytes);
    return at + size_bytes;
}
#define PUT(at, literal) put_bytes(at, literal, sizeof(literal) - 1)

static inline char *put_label(char *at, const label *l)
{
    if (G_LIKELY(l->size_bytes <= PEN_SHORT_BYTES))
        memcpy(at, l->bytes, PEN_SHORT_BYTES);
    else
        memcpy(at, l->bytes, l->size_bytes);
    return at + l->size_bytes;
}

static inline char *put_four_digits(char *at, uint32_t value)
{
    memcpy(at, PEN_PAIRS + 2 * (size_t)(value / 100), 2);
    return put_bytes(at + 2, PEN_PAIRS + 2 * (size_t)(value % 100), 2);
}

static inline char *put_decimal(char *at, uint64_t value)
{
    uint32_t groups[4];
    size_t count = 0;
    for (; value >= 10000; value /= 10000)
        groups[count++] = (uint32_t)(value % 10000);
    if (value >= 100) {
        *at = PEN_PAIRS[2 * (value / 100)];
        at += value >= 1000;
        *at++ = PEN_PAIRS[2 * (value / 100) + 1];
    }
    *at = PEN_PAIRS[2 * (value % 100)];
    at += value >= 10;
    *at++ = PEN_PAIRS[2 * (value % 100) + 1];
    while (count > 0)
        at = put_four_digits(at, groups[--count]);
    return at;
}

static inline char *put_time(char *at, pen_clock *c, uint64_t time)
{
    uint64_t high = time / 10000;
    if (high != c->high) {
        c->high = high;
        c->size_bytes = (size_t)(put_decimal(c->digits, high) - c->digits);
    }
    if (G_UNLIKELY(high == 0))
        return put_decimal(at, time);
    memcpy(at, c->digits, 16);
    return put_four_digits(at + c->size_bytes, (uint32_t)(time % 10000));
}
