/* SPDX-License-Identifier: Apache-2.0 */
/* Copies four words in each turn where both sides are aligned, and bytes elsewhere. */
#include "copy.h"

#include <stdint.h>

typedef struct __attribute__((may_alias)) {
    uint32_t words[4];
} block;

void *copy_words(void *to, const void *from, size_t size_bytes)
{
    size_t done = 0;
    if (((uintptr_t)to | (uintptr_t)from) % _Alignof(block) == 0) {
        for (size_t i = 0; i < size_bytes / sizeof(block); i++)
            ((block *)to)[i] = ((const block *)from)[i];
        done = size_bytes / sizeof(block) * sizeof(block);
    }
    for (; done < size_bytes; done++)
        ((unsigned char *)to)[done] = ((const unsigned char *)from)[done];
    return to;
}
