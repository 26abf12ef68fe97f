/* SPDX-License-Identifier: Apache-2.0 */
/* The host's end of the serial link. */
#include "host/platform/serial.h"

#include "host/error.h"
#include "host/platform/port.h"

#include <errno.h>
#include <libdeflate.h>
#include <poll.h>
#include <unistd.h>

#define POLL_MS 50
#define CHUNK_BYTES 4096
#define NO_STATUS UINT64_MAX
/* A check sum that stays wrong for so long is not about to be put right by bytes on their way. */
#define SETTLE_US (G_USEC_PER_SEC / 2)
#define PATIENCE_US ((gint64)SERIAL_PATIENCE_SECONDS * G_USEC_PER_SEC)

serial *serial_open(const char *name, uint32_t baud, GError **error)
{
    int fd = port_open(name, baud, error);
    if (fd < 0)
        return NULL;
    serial *s = g_new(serial, 1);
    *s = (serial){.name = name,
                  .fd = fd,
                  .stream = g_byte_array_new(),
                  .console = g_byte_array_new(),
                  .ending = g_byte_array_new(),
                  .outbox = g_byte_array_new(),
                  .alive_us = g_get_monotonic_time(),
                  .last_status = NO_STATUS};
    return s;
}

void serial_free(serial *s)
{
    if (!s)
        return;
    close(s->fd);
    g_byte_array_unref(s->stream);
    g_byte_array_unref(s->console);
    g_byte_array_unref(s->ending);
    g_byte_array_unref(s->outbox);
    g_free(s);
}

static void unsettle(serial *s)
{
    s->steady = false;
    s->last_status = NO_STATUS;
}

void serial_queue(serial *s, const uint8_t *bytes, size_t size_bytes)
{
    if (bytes[0] == WIRE_COMMAND_IDENTIFY) {
        s->sent = 0;
        g_byte_array_set_size(s->outbox, 0);
    } else if (bytes[0] != WIRE_COMMAND_STOP) {
        s->sent = libdeflate_crc32(s->sent, bytes, size_bytes);
    }
    g_byte_array_append(s->outbox, bytes, (guint)size_bytes);
    unsettle(s);
}

static void take_digit(serial *s, uint8_t digit)
{
    s->status |= (uint64_t)digit << (WIRE_OPERAND_BITS * s->digits);
    if (++s->digits < WIRE_STATUS_DIGITS)
        return;
    s->steady = s->status == s->last_status;
    s->repeats = s->steady ? s->repeats + 1 : 0;
    if (!s->steady)
        s->changed_us = s->alive_us;
    s->flags = s->status & ((1U << WIRE_OPERAND_BITS) - 1);
    s->heard = ~(uint32_t)(s->status >> WIRE_OPERAND_BITS);
    s->last_status = s->status;
    s->status = s->digits = 0;
}

/* Damage here either spoils a status, or reaches a check sum further on. */
static void take(serial *s, uint8_t byte)
{
    bool escaped = s->escaped;
    GByteArray *to = s->next;
    s->escaped = false;
    s->next = NULL;
    if (!to && byte >> WIRE_OPERAND_BITS == 0 && (escaped || s->digits > 0)) {
        take_digit(s, byte);
        return;
    }
    s->status = s->digits = 0;
    if (!to && !escaped && byte == WIRE_ESCAPE) {
        s->escaped = true;
    } else if (escaped && (byte == WIRE_ESCAPE_CONSOLE || byte == WIRE_ESCAPE_ENDING)) {
        s->next = byte == WIRE_ESCAPE_CONSOLE ? s->console : s->ending;
    } else {
        g_byte_array_append(to ? to : s->stream, &byte, 1);
        unsettle(s);
    }
}

static bool fail_link(const serial *s, const char *cause, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "the link to the board on %s is down: %s; check the cable and the board's power",
                s->name, cause);
    return false;
}

bool serial_pump(serial *s, int wake_fd, GError **error)
{
    struct pollfd files[] = {
        {.fd = s->fd, .events = s->outbox->len > 0 ? POLLIN | POLLOUT : POLLIN},
        {.fd = wake_fd, .events = POLLIN},
    };
    if (TEMP_FAILURE_RETRY(poll(files, G_N_ELEMENTS(files), POLL_MS)) < 0)
        return fail_link(s, g_strerror(errno), error);
    gint64 now_us = g_get_monotonic_time();
    uint8_t chunk[CHUNK_BYTES];
    ssize_t got = TEMP_FAILURE_RETRY(read(s->fd, chunk, sizeof chunk));
    if (got == 0 || (got < 0 && errno != EAGAIN))
        return fail_link(s, got == 0 ? "it was closed" : g_strerror(errno), error);
    if (got > 0)
        s->alive_us = now_us;
    for (ssize_t i = 0; i < got; i++)
        take(s, chunk[i]);

    if (files[0].revents & POLLOUT) {
        ssize_t put = TEMP_FAILURE_RETRY(write(s->fd, s->outbox->data, s->outbox->len));
        if (put < 0 && errno != EAGAIN)
            return fail_link(s, g_strerror(errno), error);
        g_byte_array_remove_range(s->outbox, 0, (guint)MAX(put, 0));
        s->changed_us = now_us;
    }
    return now_us - s->alive_us < PATIENCE_US ||
           fail_link(s, "nothing has come for " G_STRINGIFY(SERIAL_PATIENCE_SECONDS) " s", error);
}

bool serial_confirm(serial *s, bool *confirmed, GError **error)
{
    s->changed_us = g_get_monotonic_time();
    for (;;) {
        if (!serial_pump(s, -1, error))
            return false;
        bool taken = s->steady && s->outbox->len == 0 && s->heard == s->sent;
        *confirmed = taken && !serial_says(s, WIRE_STATUS_OVERRUN);
        if (taken || s->alive_us - s->changed_us > (s->steady ? SETTLE_US : PATIENCE_US))
            return true;
    }
}
