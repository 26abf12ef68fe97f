/* SPDX-License-Identifier: Apache-2.0 */
/* Replays a trace of allocations, which the suite's prepare hook turns into requests.h. */
#include "allocator.h"

#include <assert.h>

#include <bystander.h>

enum {
    SLOTS = 256
};

static const struct {
    unsigned char slot;
    unsigned size_bytes; /* 0 frees the slot's block. */
} requests[] = {
#if __has_include("requests.h")
#include "requests.h"
#else
    {0, 0},
#endif
};

static void *blocks[SLOTS];

void initialization(void)
{
    assert(sizeof requests > sizeof *requests);
}

void benchmarked_code(void)
{
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        void **block = &blocks[requests[i].slot];
        if (requests[i].size_bytes) {
            *block = allocate(requests[i].size_bytes);
            assert(*block);
        } else {
            release(*block);
        }
    }
}
