/* SPDX-License-Identifier: Apache-2.0 */
/* What the latency tests share. */
#include "load.h"

#include <soc.h>

#define MOST_TASKS 17
#define MESSAGE_BYTES 256

kernel_task main_task;

static void pass_messages(void *unused)
{
    static char message[MESSAGE_BYTES], slot[MESSAGE_BYTES];
    static kernel_mailbox mailbox = {.bytes = slot, .room_bytes = sizeof slot};
    (void)unused;
    for (;;) {
        kernel_send(&mailbox, message, sizeof message);
        kernel_receive(&mailbox, message, sizeof message);
    }
}

kernel_task *load_spawn(const char *name, unsigned priority, void (*entry)(void *), void *argument)
{
    static kernel_task tasks[MOST_TASKS];
    static char stacks[MOST_TASKS][2 * KERNEL_STACK_BYTES];
    static unsigned count;
    if (count == MOST_TASKS)
        __builtin_trap();
    unsigned i = count++;
    kernel_create(&tasks[i], name, priority, entry, argument, stacks[i], sizeof stacks[i]);
    return &tasks[i];
}

void load_start(void)
{
    kernel_start(&main_task, "main", MAIN_PRIORITY);
    load_spawn("load", 1, pass_messages, NULL);
}

unsigned load_random(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 22;
}

void load_pause(void)
{
    kernel_sleep_until(soc_time() + 1000 + 2 * load_random());
}

void load_spin(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        __asm__ volatile("");
}
