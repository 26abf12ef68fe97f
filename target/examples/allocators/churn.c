/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps LIVE blocks, as a server keeps connections, and replaces them in random order. */
#include "allocator.h"

#include <assert.h>

#include <bystander.h>

enum {
    CAPACITY = 1024,
    REPLACEMENTS = 40
};

/* Each holds its own number, which shows two blocks that overlap there. */
static unsigned *blocks[CAPACITY];
static unsigned state;

static void replace(unsigned number)
{
    assert(!blocks[number] || *blocks[number] == number);
    release(blocks[number]);
    blocks[number] = allocate(sizeof(unsigned) + bystander_random(&state) % (unsigned)MAX_BYTES);
    assert(blocks[number]);
    *blocks[number] = number;
}

void initialization(void)
{
    assert(LIVE <= CAPACITY);
    state = BYSTANDER_SEED;
    for (unsigned number = 0; number < (unsigned)LIVE; number++)
        replace(number);
}

void benchmarked_code(void)
{
    for (int i = 0; i < REPLACEMENTS; i++)
        replace(bystander_random(&state) % (unsigned)LIVE);
}
