/* SPDX-License-Identifier: Apache-2.0 */
/* Runs every kernel on each of its inputs; with -DRUNS=N, on N random ones instead. */
#include "study.h"

#include <soc.h>

#ifndef RUNS
#define RUNS 0
#endif
#define LINE_BYTES 16
#define WAY_BYTES 2048

#define ROW(name, inputs) {name##_trial, inputs},
static const struct {
    void (*trial)(unsigned input);
    unsigned inputs;
} kernels[] = {KERNELS(ROW)};

__attribute__((weak)) bool study_wants(unsigned kernel, unsigned input)
{
    (void)kernel;
    (void)input;
    return true;
}

static unsigned random_below(unsigned limit)
{
    static unsigned state = 2463534242U;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (state >> 8) % limit;
}

/* Stands for the rest of an application. It misses once in each set, so with random replacement it
 * evicts a random half of what the last run left in the cache. */
static void disturb_cache(void)
{
    static volatile char other_data[16][WAY_BYTES];
    static unsigned turn;
    turn = (turn + 1) % 16;
    for (unsigned i = 0; i < WAY_BYTES; i += LINE_BYTES)
        (void)other_data[turn][i];
}

int main(void)
{
    for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        for (unsigned run = 0; run < (RUNS ? RUNS : kernels[k].inputs); run++) {
            unsigned input = RUNS ? random_below(kernels[k].inputs) : run;
            if (SOC_REG(SOC_CACHE))
                disturb_cache();
            if (study_wants(k, input))
                kernels[k].trial(input);
        }
    }
    return 0;
}
