/* SPDX-License-Identifier: Apache-2.0 */
/* Two periodic tasks on the example kernel, which share a function and a mutex. */
#include <kernel/kernel.h>

static char stacks[2][1024] __attribute__((aligned(16)));
static kernel_task self, fast, slow;
static kernel_mutex mutex;

__attribute__((noipa)) static void work(int rounds)
{
    while (rounds--)
        __asm__ volatile("");
}

static void run(void *argument)
{
    int factor = (int)argument;
    for (uint64_t due = 5000;; due += 5000 * (unsigned)factor) {
        kernel_sleep_until(due);
        work(100 * factor * factor);
        kernel_lock(&mutex);
        work(60 * factor);
        kernel_unlock(&mutex);
    }
}

int main(void)
{
    kernel_start(&self, "main", 9);
    kernel_create(&fast, "fast", 2, run, (void *)1, stacks[0], sizeof *stacks);
    kernel_create(&slow, "slow", 1, run, (void *)3, stacks[1], sizeof *stacks);
    kernel_sleep_until(330000);
    return 0;
}
