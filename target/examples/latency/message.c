/* SPDX-License-Identifier: Apache-2.0 */
/* A message's trip to a server and back. */
#include "load.h"

#include <bystander.h>

#define MOST_BYTES 1024

static char request_slot[MOST_BYTES], reply_slot[MOST_BYTES];
static kernel_mailbox requests = {.bytes = request_slot, .room_bytes = MOST_BYTES};
static kernel_mailbox replies = {.bytes = reply_slot, .room_bytes = MOST_BYTES};

static void echo(void *unused)
{
    static char message[MOST_BYTES];
    (void)unused;
    for (;;)
        kernel_send(&replies, message, kernel_receive(&requests, message, sizeof message));
}

void initialization(void)
{
    load_start();
    load_spawn("server", MAIN_PRIORITY, echo, NULL);
}

void before_iteration(void)
{
    load_pause();
}

void benchmarked_code(void)
{
    static char message[MOST_BYTES];
    kernel_send(&requests, message, SIZE);
    kernel_receive(&replies, message, sizeof message);
}
