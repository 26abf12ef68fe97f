/* SPDX-License-Identifier: Apache-2.0 */
/* The main task waits for a mutex that a low task holds, while a middle task wants the CPU. */
#include "load.h"

#include <bystander.h>

static kernel_mutex mutex;
static kernel_task *low, *middle;

__attribute__((noinline)) void hold(void)
{
    load_spin(HOLD_ROUNDS);
}

static void run_low(void *unused)
{
    (void)unused;
    for (;;) {
        kernel_wait(1);
        kernel_lock(&mutex);
        kernel_signal(&main_task, 1);
        hold();
        kernel_unlock(&mutex);
    }
}

static void run_middle(void *unused)
{
    (void)unused;
    for (;;) {
        kernel_wait(1);
        load_spin(BUSY_ROUNDS);
    }
}

void initialization(void)
{
    load_start();
    low = load_spawn("low", 3, run_low, NULL);
    middle = load_spawn("middle", 5, run_middle, NULL);
}

void before_iteration(void)
{
    load_pause();
    kernel_signal(low, 1);
    kernel_wait(1);
    kernel_signal(middle, 1);
}

void benchmarked_code(void)
{
    kernel_lock(&mutex);
}

void after_iteration(void)
{
    kernel_unlock(&mutex);
}
