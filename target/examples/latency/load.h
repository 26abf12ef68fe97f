/* SPDX-License-Identifier: Apache-2.0 */
/* What the latency tests share: a main task, helper tasks, and a load beneath them all. */
#pragma once

#include "../../kernel/kernel.h"

#define MAIN_PRIORITY 10

/* A function that only marks a moment, as the end of a span. */
#define MARK(name)                                                                                 \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        __asm__ volatile("# " #name);                                                              \
    }

extern kernel_task main_task;

/* Starts the kernel, and a task that passes messages whenever nothing else runs. */
void load_start(void);

/* Starts one of at most 16 helpers. */
kernel_task *load_spawn(const char *name, unsigned priority, void (*entry)(void *), void *argument);

/* Sleeps for a random while, so that the test meets the load at another point each time. */
void load_pause(void);

/* From 0 to 1,023. */
unsigned load_random(void);

void load_spin(unsigned rounds);
