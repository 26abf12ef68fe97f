/* SPDX-License-Identifier: Apache-2.0 */
/* What both decoders of SPARCv8 need. */
#pragma once

#include <stdint.h>

enum {
    O7 = 15
};
enum {
    JMPL = 0x38,
    RETT = 0x39,
    SAVE = 0x3c,
    RESTORE = 0x3d
};

static inline uint32_t word_at(const uint8_t *b)
{
    return (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
}
