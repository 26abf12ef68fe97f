/* SPDX-License-Identifier: Apache-2.0 */
/* What the target's memory holds, as far as the image and the accesses seen tell. */
#pragma once

#include "extract/image.h"
#include "host/trace/record.h"

#include <string.h>

#define SHADOW_WORD_BYTES 4U

typedef struct {
    uint8_t bytes[SHADOW_WORD_BYTES];
    bool known[SHADOW_WORD_BYTES];
} shadow_word;

#define SHADOW_PAGE_BYTES 256U
#define SHADOW_RECENT_PAGES 64U

typedef struct {
    struct {
        uint32_t last; /* The page's last address; 0 if there is no page. */
        shadow_word *words;
    } recent[SHADOW_RECENT_PAGES]; /* By the low bits of their numbers. */
    GHashTable *pages;
    const image *img; /* NULL once it is no guide any more. */
} shadow;

/* Starts from the image, which it borrows. */
shadow *shadow_new(const image *img);
void shadow_free(shadow *s);

/* Puts the page of an address among the recent ones. */
void shadow_recall(shadow *s, uint32_t address);

/* The aligned word that holds an address, valid until shadow_forget. */
static inline shadow_word *shadow_at(shadow *s, uint32_t address)
{
    uint32_t i = address / SHADOW_PAGE_BYTES % SHADOW_RECENT_PAGES;
    if (G_UNLIKELY(s->recent[i].last != (address | (SHADOW_PAGE_BYTES - 1))))
        shadow_recall(s, address);
    return &s->recent[i].words[address % SHADOW_PAGE_BYTES / SHADOW_WORD_BYTES];
}

/* Puts what an access moved into the word that holds its address. */
static inline void shadow_store(shadow_word *word, const record *r, bool big_endian)
{
    if (G_LIKELY(r->size_bytes == SHADOW_WORD_BYTES && r->to % SHADOW_WORD_BYTES == 0)) {
        uint32_t bytes = big_endian ? GUINT32_TO_BE(r->value) : GUINT32_TO_LE(r->value);
        memcpy(word->bytes, &bytes, sizeof bytes);
        memset(word->known, true, sizeof word->known);
        return;
    }
    for (unsigned i = 0; i < r->size_bytes; i++) {
        unsigned lane = (r->to + i) % SHADOW_WORD_BYTES;
        word->bytes[lane] = (uint8_t)(r->value >> 8 * (big_endian ? r->size_bytes - 1U - i : i));
        word->known[lane] = true;
    }
}

/* Makes every byte unknown. */
void shadow_forget(shadow *s);
