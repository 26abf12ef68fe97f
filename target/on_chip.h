/* SPDX-License-Identifier: Apache-2.0 */
/* Lets firmware set the observer's monitors from the table that `bystander embed` fills in, and the
 * trace's points from that of `bystander points -o`.
 * `base` is the address of the observer's bus slave. docs/on-chip.md has an example. */
#ifndef BYSTANDER_ON_CHIP_H
#define BYSTANDER_ON_CHIP_H

#include "on_chip_format.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes after linking, so read it as volatile. Its size never changes. */
extern const uint32_t bystander_chip_table[BYSTANDER_CHIP_TABLE_WORDS];

#define BYSTANDER_CHIP_TABLE                                                                       \
    __attribute__((section(".rodata.bystander_chip_table")))                                       \
    const uint32_t bystander_chip_table[BYSTANDER_CHIP_TABLE_WORDS]

/* The default holds 1,024 points and 2 KiB of selectors. */
#ifndef BYSTANDER_POINTS_WORDS
#define BYSTANDER_POINTS_WORDS 2560
#endif

extern const uint32_t bystander_points_table[BYSTANDER_POINTS_WORDS];

#define BYSTANDER_POINTS_TABLE                                                                     \
    __attribute__((section(".rodata.bystander_points_table")))                                     \
    const uint32_t bystander_points_table[BYSTANDER_POINTS_WORDS]

typedef enum {
    BYSTANDER_CHIP_STARTED,
    BYSTANDER_CHIP_NO_TABLE,  /* It has not been filled in. */
    BYSTANDER_CHIP_MOVED,     /* It was made for another link of the firmware. */
    BYSTANDER_CHIP_ABSENT,    /* No observer of this release answers. */
    BYSTANDER_CHIP_TOO_SMALL, /* It has too few monitors. */
    BYSTANDER_CHIP_UNWANTED,  /* No capture awaits the points, or the link's clock stands still. */
    BYSTANDER_CHIP_FOREIGN,   /* Its layout is that of another release than this driver. */
} bystander_chip_status;

typedef struct {
    uint32_t count, min_cycles, max_cycles;
    uint64_t sum_cycles;
} bystander_chip_statistics;

/* Sets the trace's points and begins the trace, once in a capture. It takes 7 writes a point, each
 * of which waits for the link's clock. Interrupts may not call it. */
bystander_chip_status bystander_points_load(uintptr_t base);

/* Clears the monitors and starts them, with each rule's failure raising the interrupt. Call it
 * outside handlers, and outside the functions that are timed. About 400 cycles, and 100 more for
 * each probe and monitor. */
bystander_chip_status bystander_chip_start(uintptr_t base);

/* The rest take a few accesses unless they say otherwise, and interrupts may call them. Sets have a
 * bit for each monitor, in the order that `bystander embed` prints. */

/* The set that has failed since the last call. This lowers the interrupt. */
uint32_t bystander_chip_acknowledge(uintptr_t base);

/* The set that has given up, and whose silence and statistics mean nothing. */
uint32_t bystander_chip_doubted(uintptr_t base);

/* Freezes the monitors until the next start. The two below need that. It waits about 300 cycles for
 * their results, and longer if the tally has fallen behind. */
void bystander_chip_stop(uintptr_t base);

bystander_chip_statistics bystander_chip_read(uintptr_t base, uint32_t monitor);

uint32_t bystander_chip_bucket(uintptr_t base, uint32_t monitor, uint32_t bucket);

#ifdef __cplusplus
}
#endif

#endif
