/* SPDX-License-Identifier: Apache-2.0 */
/* The benchmark loop. It takes no timestamps: the observer watches bystander_configuration,
 * bystander_iteration and benchmarked_code. No interrupt may call any function here. */
#include "bystander.h"
#include "bystander_plan.h"

/* The host sets both for each build. */
#ifndef BYSTANDER_KEYS
#define BYSTANDER_KEYS BYSTANDER_KEY_USER
#define BYSTANDER_PLAN_CELLS 128
#endif

#define DEFAULT __attribute__((weak))
#define WATCHED __attribute__((noinline, aligned(4)))

_Static_assert(sizeof(bystander_value) == BYSTANDER_CELL_BYTES, "the host writes 8-byte cells");

const bystander_value bystander_plan[BYSTANDER_PLAN_CELLS] = {{0}};
bystander_value bystander_values[BYSTANDER_KEYS];

DEFAULT void initialization(void)
{
}

DEFAULT void finalization(void)
{
}

#ifdef BYSTANDER_FRAMED
#include <stdio.h>

static void end_frame(void)
{
    putchar(BYSTANDER_FRAME_END);
    fflush(stdout);
}

void bystander_output(const char *name, const void *bytes, unsigned size_bytes)
{
    static const char digits[] = "0123456789abcdef";
    fputs(BYSTANDER_FRAME_MARK, stdout);
    fputs(name, stdout);
    putchar(':');
    for (const unsigned char *byte = bytes; size_bytes > 0; size_bytes--, byte++) {
        putchar(digits[*byte >> 4]);
        putchar(digits[*byte & 15]);
    }
    end_frame();
}

static void end_output(void)
{
    fputs(BYSTANDER_FRAME_MARK, stdout);
    end_frame();
}
#else
void bystander_output(const char *name, const void *bytes, unsigned size_bytes)
{
    (void)name;
    (void)bytes;
    (void)size_bytes;
}

static void end_output(void)
{
}
#endif

DEFAULT void before_iteration(void)
{
}

DEFAULT void after_iteration(void)
{
}

/* One round of xorshift: seven instructions, with no branch and no access to data. */
DEFAULT WATCHED void reference_code(void)
{
    unsigned state = 1;
    __asm__ volatile("" : "+r"(state));
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    __asm__ volatile("" : : "r"(state));
}

/* Stands in for the benchmarked code in the baseline. */
WATCHED void bystander_nothing(void)
{
    __asm__ volatile("");
}

/* One period of the loop: the same instructions, at the same addresses, whatever `code` is. */
WATCHED void bystander_iteration(void (*code)(void))
{
    reference_code();
    code();
    __asm__ volatile(""); /* No tail call. */
}

/* Costs 2 * (warmup + loops) iterations. The baseline is first, so that it cannot disturb what
 * the benchmarked code leaves in caches from one iteration to the next. */
WATCHED void bystander_configuration(void)
{
    unsigned count = bystander_values[BYSTANDER_KEY_WARMUP].bystander_unsigned +
                     bystander_values[BYSTANDER_KEY_LOOPS].bystander_unsigned;
    initialization();
    for (unsigned i = 0; i < count; i++)
        bystander_iteration(bystander_nothing);
    for (unsigned i = 0; i < count; i++) {
        before_iteration();
        bystander_iteration(benchmarked_code);
        after_iteration();
    }
    finalization();
    end_output();
    __asm__ volatile(""); /* No tail call. */
}

int main(void)
{
    const bystander_value *plan = bystander_plan;
    __asm__("" : "+r"(plan)); /* The compiler must forget that the plan is all zeros. */

    const bystander_value *cell = &plan[BYSTANDER_CELL_VALUES];
    for (unsigned key = 0; key < BYSTANDER_KEYS; key++)
        bystander_values[key] = *cell++;
    for (unsigned step = 0; step < plan[BYSTANDER_CELL_STEPS].bystander_unsigned; step++) {
#ifdef BYSTANDER_STEPPED_REGISTER
        *(volatile unsigned *)BYSTANDER_STEPPED_REGISTER = cell->bystander_unsigned;
#endif
        bystander_values[plan[BYSTANDER_CELL_STEPPED].bystander_unsigned] = *cell++;
        bystander_configuration();
    }
    return 0;
}
