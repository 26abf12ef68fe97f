/* SPDX-License-Identifier: Apache-2.0 */
/* Copies a message of XPAR2 bytes into a queue of XPAR1 slots, and receives it in place. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include <bystander.h>

/* Messages are copied by whole blocks. */
typedef struct {
    uint32_t words[4];
} block;

typedef struct {
    unsigned size_bytes;
    block payload[32];
} message;

static message outgoing, slots[XPAR1];
static unsigned sent, received;
static const message *incoming;

static void send(const message *m)
{
    message *slot = &slots[sent];
    sent = sent + 1 == XPAR1 ? 0 : sent + 1;
    slot->size_bytes = m->size_bytes;
    const block *from = m->payload, *end = from + (m->size_bytes + sizeof *from - 1) / sizeof *from;
    for (block *to = slot->payload; from != end; from++, to++) {
        *to = *from;
        BYSTANDER_KEEP(to); /* Or the compiler would call the library's bytewise memcpy. */
    }
}

static const message *receive(void)
{
    const message *slot = &slots[received];
    received = received + 1 == XPAR1 ? 0 : received + 1;
    return slot;
}

void initialization(void)
{
    assert(XPAR2 <= (int)sizeof outgoing.payload);
    outgoing.size_bytes = (unsigned)XPAR2;
    memset(outgoing.payload, XPAR2, outgoing.size_bytes);
}

void benchmarked_code(void)
{
    send(&outgoing);
    incoming = receive();
}

void finalization(void)
{
    assert(incoming->size_bytes == outgoing.size_bytes);
    assert(memcmp(incoming->payload, outgoing.payload, outgoing.size_bytes) == 0);
}
