/* SPDX-License-Identifier: Apache-2.0 */
/* An allocator with a list of free blocks for each power of two. It never searches, splits or joins
 * blocks, so it takes bounded time and up to twice the memory. No interrupt may call it. */
#include "allocator.h"

enum {
    LEAST_BYTES = 16,
    CLASSES = 16
};

typedef union header header;
union header {
    header *next;  /* While the block is free. */
    unsigned rank; /* While it is in use. */
    max_align_t alignment;
};

/* The linker script's. */
extern char heap_start[] __asm__("__heap_start"), heap_end[] __asm__("__heap_end");

static header *free_blocks[CLASSES];
static char *unused = heap_start;

void *allocate(size_t size_bytes)
{
    unsigned rank = 0;
    while (rank < CLASSES && (size_t)LEAST_BYTES << rank < size_bytes)
        rank++;
    if (rank == CLASSES)
        return NULL;
    header *block = free_blocks[rank];
    if (block) {
        free_blocks[rank] = block->next;
    } else {
        size_t block_bytes = sizeof *block + ((size_t)LEAST_BYTES << rank);
        if ((size_t)(heap_end - unused) < block_bytes)
            return NULL;
        block = (header *)(void *)unused;
        unused += block_bytes;
    }
    block->rank = rank;
    return block + 1;
}

void release(void *memory)
{
    if (!memory)
        return;
    header *block = (header *)memory - 1;
    unsigned rank = block->rank;
    block->next = free_blocks[rank];
    free_blocks[rank] = block;
}
