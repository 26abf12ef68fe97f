/* SPDX-License-Identifier: Apache-2.0 */
/* The C library's allocator: one list of free blocks, searched from its start. */
#include "allocator.h"

#include <stdlib.h>

void *allocate(size_t size_bytes)
{
    return malloc(size_bytes);
}

void release(void *memory)
{
    free(memory);
}
