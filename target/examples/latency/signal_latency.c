/* SPDX-License-Identifier: Apache-2.0 */
/* Signal latency: from the sending of a signal until its more urgent receiver runs. */
#include "load.h"

#include <bystander.h>

MARK(received)

static kernel_task *receiver;

static void receive(void *unused)
{
    (void)unused;
    for (;;) {
        kernel_wait(1);
        received();
    }
}

void initialization(void)
{
    load_start();
    receiver = load_spawn("receiver", MAIN_PRIORITY + 1, receive, NULL);
}

void before_iteration(void)
{
    load_pause();
}

void benchmarked_code(void)
{
    kernel_signal(receiver, 1);
}
