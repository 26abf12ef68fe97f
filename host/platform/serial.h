/* SPDX-License-Identifier: Apache-2.0 */
/* The host's end of rtl/link/serial_link.vhd: sends commands, keeps their check sum, and sorts what
 * comes back. */
#pragma once

#include "host/trace/wire_format.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A link that works is never silent for so long. */
#define SERIAL_PATIENCE_SECONDS 5

typedef struct {
    const char *name;
    int fd;
    /* What has come. The user empties them. */
    GByteArray *stream, *console, *ending;
    /* Whether the last things to come were two equal statuses, which noise cannot forge. */
    bool steady;
    uint64_t repeats;  /* How many equal ones have followed the first. */
    uint32_t flags;    /* Of the last status: 1 << WIRE_STATUS_... */
    uint32_t heard;    /* Its check sum, */
    uint32_t sent;     /* and ours. */
    gint64 changed_us; /* When the last status that differed came, or the last byte left. */

    GByteArray *outbox;
    gint64 alive_us;
    bool escaped;
    unsigned digits; /* Of the status that is coming. */
    uint64_t status, last_status;
    GByteArray *next; /* Takes the next byte, if not NULL. */
} serial;

G_GNUC_WARN_UNUSED_RESULT serial *serial_open(const char *name, uint32_t baud, GError **error);
void serial_free(serial *s);

/* Queues commands. An IDENTIFY must come alone, and so must a STOP. */
void serial_queue(serial *s, const uint8_t *bytes, size_t size_bytes);

/* Moves bytes both ways, waiting briefly unless `wake_fd` is readable; it may be -1. Fails if the
 * link has closed or fallen silent. */
G_GNUC_WARN_UNUSED_RESULT bool serial_pump(serial *s, int wake_fd, GError **error);

/* Pumps until the board has shown that it has, or has not, taken all that was queued, unharmed. */
G_GNUC_WARN_UNUSED_RESULT bool serial_confirm(serial *s, bool *confirmed, GError **error);

static inline bool serial_says(const serial *s, unsigned status_bit)
{
    return (s->flags >> status_bit & 1) != 0;
}
