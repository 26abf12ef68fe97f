/* SPDX-License-Identifier: Apache-2.0 */
/* A context switch: from one task's yield until its equal runs. */
#include "load.h"

#include <bystander.h>

MARK(switched)

static kernel_task *other;

static void run_other(void *unused)
{
    (void)unused;
    for (;;) {
        kernel_wait(1);
        switched();
    }
}

void initialization(void)
{
    load_start();
    other = load_spawn("other", MAIN_PRIORITY, run_other, NULL);
}

void before_iteration(void)
{
    load_pause();
    kernel_signal(other, 1);
}

void benchmarked_code(void)
{
    kernel_yield();
}
