/* SPDX-License-Identifier: Apache-2.0 */
/* A drone climbs to its ceiling. A planted fault keeps the thrust on; the observer's monitor for
 * `cutoff` in drone.rules interrupts, and the handler changes to the spare controller.
 * docs/on-chip.md says how to build and run it. */
#include "on_chip.h"
#include "soc.h"

#include <stdbool.h>
#include <stdio.h>

#define CEILING 120
#define OUT_OF_REACH 190
#define CLIMB_THRUST 800
#define WEIGHT 400
#define STEP_CYCLES 25000 /* 0.5 ms. */
#define STEPS 32

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): the rules name them. */
volatile int altitude = 100;
volatile int thrust;
static volatile bool use_spare;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

/* The fault: the test is right only for a drone that is at the ceiling exactly. */
__attribute__((noinline)) void control(void)
{
    bool high = use_spare ? altitude >= CEILING : altitude == CEILING;
    thrust = high ? 0 : CLIMB_THRUST;
}

void soc_device_handler(uint32_t source)
{
    if (source == SOC_SOURCE_SPARE && bystander_chip_acknowledge(SOC_OBSERVER) != 0) {
        thrust = 0;
        use_spare = true;
    }
}

int main(void)
{
    SOC_REG(SOC_PLIC_PRIORITY(SOC_SOURCE_SPARE)) = 1;
    SOC_REG(SOC_PLIC_ENABLE) |= 1U << SOC_SOURCE_SPARE;
    if (bystander_chip_start(SOC_OBSERVER) != BYSTANDER_CHIP_STARTED)
        puts("flying with no monitors");

    int peak = 0;
    uint64_t next = soc_time();
    for (int step = 0; step < STEPS; step++) {
        for (next += STEP_CYCLES; soc_time() < next;)
            continue;
        control();
        altitude += thrust > WEIGHT ? 3 : -3;
        peak = altitude > peak ? altitude : peak;
    }
    printf("peak %d, now %d: %s\n", peak, altitude, use_spare ? "recovered" : "no alarm");
    return peak >= OUT_OF_REACH;
}
