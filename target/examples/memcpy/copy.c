/* SPDX-License-Identifier: Apache-2.0 */
/* Copies SIZE bytes with the function COPY, and checks the copy. */
#include "copy.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include <bystander.h>

#ifndef COPY
#define COPY memcpy
#endif

enum {
    LAST_BYTES = 16
};

static unsigned char *from, *to;

void initialization(void)
{
    assert(SIZE >= LAST_BYTES);
    from = malloc((size_t)SIZE);
    to = malloc((size_t)SIZE);
    assert(from && to);
    for (int i = 0; i < SIZE; i++)
        from[i] = (unsigned char)(i * 7 + 1);
}

void benchmarked_code(void)
{
    COPY(to, from, (size_t)SIZE);
}

void finalization(void)
{
    assert(memcmp(to, from, (size_t)SIZE) == 0);
    bystander_output("last", to + SIZE - LAST_BYTES, LAST_BYTES);
    free(from);
    free(to);
}
