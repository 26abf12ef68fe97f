/* SPDX-License-Identifier: Apache-2.0 */
/* A benchmark to start from: put your own code in benchmarked_code. */
#include <assert.h>
#include <stdint.h>

#include <bystander.h> /* Last: it makes each parameter of the suite a macro. */

static uint8_t packet[4096];
static uint32_t crc;

/* Runs once for each configuration, and is not timed. */
void initialization(void)
{
    assert(LENGTH <= (int)sizeof packet);
    for (int i = 0; i < LENGTH; i++)
        packet[i] = (uint8_t)i;
}

void benchmarked_code(void)
{
    uint32_t sum = UINT32_MAX;
    for (int i = 0, length = LENGTH; i < length; i++) {
        sum ^= packet[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (0xedb88320U & -(sum & 1));
    }
    crc = ~sum;
}

/* Is not timed either. The suite's `expect crc` checks this. */
void after_iteration(void)
{
    bystander_output("crc", &crc, sizeof crc);
}
