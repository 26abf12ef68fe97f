/* SPDX-License-Identifier: Apache-2.0 */
/* Allocates a block of random size and frees it at once. */
#include "allocator.h"

#include <assert.h>

#include <bystander.h>

enum {
    PAIRS = 10
};

static unsigned state;

void initialization(void)
{
    state = BYSTANDER_SEED;
}

void benchmarked_code(void)
{
    for (int i = 0; i < PAIRS; i++) {
        void *memory = allocate(1 + bystander_random(&state) % (unsigned)MAX_BYTES);
        assert(memory);
        release(memory);
    }
}
