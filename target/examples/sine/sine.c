/* SPDX-License-Identifier: Apache-2.0 */
/* A periodic task that makes a sine wave, with or without an aperiodic task above it. */
#include "../../kernel/kernel.h"

#include <soc.h>

#include <bystander.h>

#define CYCLES_A_SAMPLE 1250 /* Of the period: the task takes about a twentieth of it. */
#define HALF_TURN 32768

volatile int32_t output;

/* Two parabolas, in 15-bit fixed point. It takes the same time for any phase. */
__attribute__((noinline)) void make_samples(void)
{
    static uint16_t phase;
    for (int i = 0; i < PERIOD / CYCLES_A_SAMPLE; i++) {
        int32_t x = (int16_t)(phase += 440);
        int32_t sign = x >> 31;
        int32_t y = x * (HALF_TURN - ((x ^ sign) - sign)) >> 13;
        output = y + (((y * ((y ^ sign) - sign) >> 15) - y) * 7373 >> 15);
    }
}

static void run_sine(void *unused)
{
    (void)unused;
    for (uint64_t due = soc_time();;) {
        make_samples();
        due += PERIOD;
        kernel_sleep_until(due);
    }
}

static uint32_t random_below(uint32_t limit)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

static void run_rival(void *unused)
{
    (void)unused;
    for (;;) {
        kernel_sleep_until(soc_time() + PERIOD / 100 + random_below(PERIOD / 50));
        for (uint64_t end = soc_time() + random_below(PERIOD / 6); soc_time() < end;)
            continue;
    }
}

void initialization(void)
{
    static kernel_task main_task, sine, rival;
    static char stacks[2][2 * KERNEL_STACK_BYTES];
    kernel_start(&main_task, "main", 3);
    kernel_create(&sine, "sine", 1, run_sine, NULL, stacks[0], sizeof stacks[0]);
    if (HEAVY)
        kernel_create(&rival, "rival", 2, run_rival, NULL, stacks[1], sizeof stacks[1]);
}

void benchmarked_code(void)
{
    kernel_sleep_until(soc_time() + (uint64_t)JOBS * PERIOD);
}
