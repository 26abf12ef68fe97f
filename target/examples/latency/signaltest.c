/* SPDX-License-Identifier: Apache-2.0 */
/* A signal's trip round a ring of tasks. */
#include "load.h"

#include <bystander.h>

static kernel_task *first;

static void pass_on(void *next)
{
    for (;;)
        kernel_signal(next, kernel_wait(1));
}

void initialization(void)
{
    load_start();
    first = &main_task;
    for (int i = 1; i < TASKS; i++)
        first = load_spawn("ring", MAIN_PRIORITY, pass_on, first);
}

void before_iteration(void)
{
    load_pause();
}

void benchmarked_code(void)
{
    kernel_signal(first, 1);
    kernel_wait(1);
}
