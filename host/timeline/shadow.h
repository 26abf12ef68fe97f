/* SPDX-License-Identifier: Apache-2.0 */
/* What the target's memory holds, as far as the image and the accesses seen tell. */
#pragma once

#include "extract/image.h"

#define SHADOW_WORD_BYTES 4U

typedef struct {
    uint8_t bytes[SHADOW_WORD_BYTES];
    bool known[SHADOW_WORD_BYTES];
} shadow_word;

typedef struct shadow shadow;

/* Starts from the image, which it borrows. */
shadow *shadow_new(const image *img);
void shadow_free(shadow *s);

/* The aligned word that holds an address, valid until shadow_forget. */
shadow_word *shadow_at(shadow *s, uint32_t address);

/* Makes every byte unknown. */
void shadow_forget(shadow *s);
