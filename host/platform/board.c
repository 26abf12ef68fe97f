/* SPDX-License-Identifier: Apache-2.0 */
/* The transport to a board. Nothing starts until the board has confirmed every byte before it. */
#include "host/error.h"
#include "host/platform/loading.h"
#include "host/platform/serial.h"
#include "host/platform/transport.h"
#include "host/shift_counter.h"
#include "host/trace/observer.h"
#include "host/trace/wire.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>

#define ATTEMPTS 4
#define MOST_CYCLES (((uint64_t)1 << WIRE_LIMIT_BITS) - 1)
#define RESEND_US (G_USEC_PER_SEC / 4)
#define MOST_STOPS (SERIAL_PATIENCE_SECONDS * G_USEC_PER_SEC / RESEND_US)
#define LINE_BITS_A_BYTE 10

typedef struct {
    transport base;
    const platform *platform;
    serial *link;
    loading *firmware;
    GCancellable *cancel; /* May be NULL. */
    uint64_t limit_cycles;
    int console_fd;
    uint8_t answer[WIRE_ANSWER_BYTES];

    /* The run. The stream is decoded here too, for the cycle in which it ends. */
    wire_decoder *decoder; /* NULL before it starts. */
    GByteArray *undecoded;
    uint64_t last_cycle, stream_bytes, lost_records;
    uint32_t console_check;
    unsigned stops; /* How many were sent. */
    gint64 stop_us;
    bool never_started, has_records;
} board;

static void queue_command(board *b, uint8_t command)
{
    serial_queue(b->link, &command, 1);
}

/* Sets `*answered`, and leaves the answer as all of the stream. */
static bool ask_once(board *b, bool *answered, GError **error)
{
    serial *s = b->link;
    g_byte_array_set_size(s->stream, 0);
    queue_command(b, WIRE_COMMAND_IDENTIFY);
    gint64 deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC;
    /* Statuses from before the command may still be on their way. */
    do {
        if (!serial_pump(s, -1, error))
            return false;
        *answered = s->steady && s->heard == s->sent && s->stream->len >= WIRE_ANSWER_BYTES;
    } while (!*answered && s->alive_us < deadline_us);
    if (*answered)
        g_byte_array_remove_range(s->stream, 0, s->stream->len - WIRE_ANSWER_BYTES);
    return true;
}

/* Holds the target in reset. The answer has no check sum, so it counts once it has come twice. */
static bool identify(board *b, uint8_t *answer, GError **error)
{
    memset(answer, 0, WIRE_ANSWER_BYTES);
    for (int attempt = 0; attempt < 2 * ATTEMPTS; attempt++) {
        bool answered = false;
        if (!ask_once(b, &answered, error))
            return false;
        if (answered && memcmp(answer, b->link->stream->data, WIRE_ANSWER_BYTES) == 0 &&
            answer[0] != 0)
            return true;
        if (answered)
            memcpy(answer, b->link->stream->data, WIRE_ANSWER_BYTES);
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "bytes come from %s, but no observer answers; check the wire to the board, and "
                "that its UART runs at %u baud, as platform %s says",
                b->link->name, b->platform->baud, b->platform->name);
    return false;
}

/* The board has no flow control, so it is given time after each command that takes long. */
static bool deliver(board *b, const GByteArray *commands, bool *confirmed, GError **error)
{
    *confirmed = true;
    for (guint first = 0, i = 0; i < commands->len && *confirmed; i++) {
        uint8_t byte = commands->data[i];
        if (byte != WIRE_COMMAND_CLEAR && byte != WIRE_COMMAND_LOAD_ERASE && i + 1 < commands->len)
            continue;
        serial_queue(b->link, commands->data + first, i + 1 - first);
        first = i + 1;
        if (!serial_confirm(b->link, confirmed, error))
            return false;
    }
    return true;
}

/* The link is read meanwhile, so that nothing backs up in it. */
static bool await_command(board *b, bool with_link, GError **error)
{
    for (bool running = true;;) {
        if (!loading_poll(b->firmware, &running, error))
            return false;
        if (!running || g_cancellable_is_cancelled(b->cancel))
            return true;
        if (!with_link || !serial_pump(b->link, -1, NULL))
            g_usleep(G_USEC_PER_SEC / 100);
    }
}

/* The old firmware is held in reset before the new is loaded, and the observer, which the load
 * command may have reset or replaced, is asked again after it. */
static bool load(board *b, GError **error)
{
    if (!b->platform->commands[PLATFORM_LOAD])
        return true;
    uint8_t answer[WIRE_ANSWER_BYTES];
    if (!loading_start(b->firmware, PLATFORM_LOAD, error) || !await_command(b, true, error))
        return false;
    b->link->alive_us = g_get_monotonic_time();
    if (!identify(b, answer, error))
        return false;
    if (memcmp(answer, b->answer, sizeof answer) == 0)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "the load command changed the observer's sizes; run again");
    return false;
}

static bool check_loader(const board *b, GError **error)
{
    const platform *p = b->platform;
    if (serial_says(b->link, WIRE_STATUS_LOADER) != p->has_loader)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "platform %s does not match the board; set 'loader = %s' in its file", p->name,
                    p->has_loader ? "no" : "yes");
    else if (b->decoder && serial_says(b->link, WIRE_STATUS_REFUSED))
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "platform %s does not match the board; correct its 'clock', its 'ram' or a "
                    "setting's 'register'",
                    p->name);
    else
        return true;
    return false;
}

static bool fail_clock(const board *b, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "the link on %s works, but the observer's clk_i has stopped, or is far slower than "
                "the 'clock' of platform %s",
                b->link->name, b->platform->name);
    return false;
}

/* Sets `*started`. A START that the board never took shows as a status without its flag. */
static bool start_once(board *b, const GByteArray *commands, bool *started, GError **error)
{
    serial *s = b->link;
    if (!load(b, error) || !deliver(b, commands, started, error))
        return false;
    b->never_started = g_cancellable_is_cancelled(b->cancel);
    if (!*started || b->never_started)
        return true;
    if (!check_loader(b, error))
        return false;
    /* A few of the SoC's cycles would have cleared the last capture's end. */
    if (serial_says(s, WIRE_STATUS_OVER))
        return fail_clock(b, error);
    g_byte_array_set_size(s->stream, 0);
    g_byte_array_set_size(s->console, 0);
    g_byte_array_set_size(s->ending, 0);
    queue_command(b, WIRE_COMMAND_START);
    /* A busy stream leaves no room for a status, but only a capture that began gives one. */
    for (gint64 deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC;;) {
        if (!serial_pump(s, -1, error))
            return false;
        *started = s->steady ? serial_says(s, WIRE_STATUS_STARTED)
                             : s->stream->len + s->console->len > 2 * WIRE_ANSWER_BYTES;
        if (*started || (s->steady && s->alive_us > deadline_us))
            return true;
    }
}

static bool board_start(transport *t, const filter *f, const GByteArray *setup, GError **error)
{
    board *b = (board *)t;
    b->decoder = wire_decoder_new(f);
    /* Statuses that answer a random operand cannot be left over from an earlier capture. */
    g_autoptr(GByteArray) commands = g_byte_array_new();
    observer_command(commands, WIRE_COMMAND_CLEAR, g_random_int(), 32);
    if (b->platform->has_loader)
        loading_commands(b->firmware, commands);
    /* START, the last byte of `setup`, is held back, and gets the limit as its operand. */
    g_byte_array_append(commands, setup->data, setup->len - 1);
    uint64_t limit =
        shift_counter_at(WIRE_LIMIT_BITS, 1U << WIRE_LIMIT_TAP | 1, b->limit_cycles - 1);
    observer_command(commands, WIRE_COMMAND_START, limit, WIRE_LIMIT_BITS);
    g_byte_array_set_size(commands, commands->len - 1);

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool started = false;
        uint8_t answer[WIRE_ANSWER_BYTES];
        if ((attempt > 0 && !identify(b, answer, error)) ||
            !start_once(b, commands, &started, error))
            return false;
        if (b->never_started)
            return true;
        if (started)
            return loading_start(b->firmware, PLATFORM_RESET, error);
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                "commands reached the board on %s damaged, %d times running; check the cable, or "
                "lower the baud rate",
                b->link->name, ATTEMPTS);
    return false;
}

/* Before the start, all that capture.c sends is IDENTIFY. */
static bool board_send(transport *t, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    g_assert(size_bytes == 1 && bytes[0] == WIRE_COMMAND_IDENTIFY);
    board *b = (board *)t;
    return identify(b, b->answer, error) && check_loader(b, error);
}

static void decode(board *b, const uint8_t *bytes, size_t size_bytes, bool at_end)
{
    b->stream_bytes += size_bytes;
    g_byte_array_append(b->undecoded, bytes, (guint)size_bytes);
    size_t used_bytes = 0;
    size_t count = 0;
    do {
        const record *records = NULL;
        used_bytes = wire_decode(b->decoder, b->undecoded->data, b->undecoded->len, at_end,
                                 &records, &count);
        g_byte_array_remove_range(b->undecoded, 0, (guint)used_bytes);
        for (size_t i = 0; i < count; i++) {
            b->last_cycle = records[i].cycle;
            /* A gap before any record is what a trigger left out, and no overflow. */
            if (records[i].kind == RECORD_LOST && b->has_records)
                b->lost_records += records[i].value;
            b->has_records = true;
        }
    } while (used_bytes > 0 || count > 0);
}

static bool pass_console(board *b, GError **error)
{
    GByteArray *text = b->link->console;
    if (text->len > 0)
        b->console_check = libdeflate_crc32(b->console_check, text->data, text->len);
    while (text->len > 0) {
        ssize_t put = b->console_fd < 0
                          ? text->len
                          : TEMP_FAILURE_RETRY(write(b->console_fd, text->data, text->len));
        if (put < 0) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                        "cannot write the firmware's output: %s", g_strerror(errno));
            return false;
        }
        g_byte_array_remove_range(text, 0, (guint)put);
    }
    return true;
}

static void board_stop(transport *t)
{
    board *b = (board *)t;
    b->stops++;
    b->stop_us = g_get_monotonic_time();
    queue_command(b, WIRE_COMMAND_STOP);
}

static double cycles_on_wire(const platform *p, uint64_t bit_times)
{
    return (double)bit_times / p->baud * p->clock_hz;
}

/* The link has a clock of its own, so it goes on even if the SoC's has stopped. Each status follows
 * a known silence, and so they time the wait. */
static bool check_clock(const board *b, GError **error)
{
    const serial *s = b->link;
    double due_cycles = serial_says(s, WIRE_STATUS_HALTED) ? 0 : (double)b->limit_cycles;
    double quiet_cycles = cycles_on_wire(b->platform, s->repeats * WIRE_QUIET_BIT_TIMES);
    if (!s->steady || quiet_cycles < 2 * due_cycles + b->platform->clock_hz / 100.0 + 1000)
        return true;
    return fail_clock(b, error);
}

/* Sets `*ended` if the board has said that the capture is over, and all of it has come. */
static bool follow(board *b, int wake_fd, bool *ended, GError **error)
{
    serial *s = b->link;
    bool running = false;
    if (!serial_pump(s, wake_fd, error) || !pass_console(b, error) ||
        !loading_poll(b->firmware, &running, error))
        return false;
    if (s->steady && (s->heard != s->sent || !serial_says(s, WIRE_STATUS_STARTED))) {
        g_set_error(
            error, HOST_ERROR, HOST_ERROR_TARGET,
            "the board on %s dropped the capture: it was reset, or another program or noise "
            "on the cable took it over",
            s->name);
        return false;
    }
    *ended = s->steady && serial_says(s, WIRE_STATUS_OVER);
    if (!*ended && !check_clock(b, error))
        return false;
    if (*ended || b->stops == 0 || s->alive_us - b->stop_us < RESEND_US ||
        serial_says(s, WIRE_STATUS_HALTED))
        return true;
    if (b->stops > MOST_STOPS && s->steady) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "the board on %s does not hear the host any more; check the cable", s->name);
        return false;
    }
    if (b->stops <= MOST_STOPS || s->stream->len > 0)
        board_stop(&b->base);
    return true;
}

static bool board_receive(transport *t, uint8_t *bytes, size_t *size_bytes, int wake_fd,
                          bool *ended, GError **error)
{
    board *b = (board *)t;
    GByteArray *stream = b->link->stream;
    bool over = b->never_started;
    if (over)
        g_byte_array_set_size(stream, 0);
    else if (stream->len == 0 && !follow(b, wake_fd, &over, error))
        return false;
    *size_bytes = MIN(*size_bytes, stream->len);
    if (*size_bytes > 0)
        memcpy(bytes, stream->data, *size_bytes);
    g_byte_array_remove_range(stream, 0, (guint)*size_bytes);
    *ended = over && stream->len == 0;
    if (b->decoder && (*size_bytes > 0 || *ended))
        decode(b, bytes, *size_bytes, *ended);
    return true;
}

static uint32_t number_at(const uint8_t *bytes, unsigned size_bytes)
{
    uint32_t number = 0;
    memcpy(&number, bytes, size_bytes);
    return GUINT32_FROM_LE(number);
}

/* Leaves `outcome` alone if the firmware was still running. */
static bool read_ending(const board *b, capture_outcome *outcome, GError **error)
{
    const uint8_t *ending = b->link->ending->data;
    if (b->link->ending->len != WIRE_ENDING_BYTES ||
        libdeflate_crc32(b->console_check, ending, WIRE_ENDING_CHECK) !=
            number_at(ending + WIRE_ENDING_CHECK, 4)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "the firmware's output or its exit status was damaged on the link; run again");
        return false;
    }
    if (ending[0] >> WIRE_ENDING_OVERFLOW & 1) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "the firmware printed faster than the link carries, and some of its output is "
                    "missing; print less, or raise the baud rate or the board's CONSOLE_BITS");
        return false;
    }
    if (ending[0] >> WIRE_ENDING_EXITED & 1) {
        outcome->ending = CAPTURE_EXITED;
        outcome->exit_code = number_at(ending + WIRE_ENDING_EXIT_CODE, 2);
    } else if (ending[0] >> WIRE_ENDING_TRAPPED & 1) {
        outcome->ending = CAPTURE_TRAPPED;
        outcome->cause = number_at(ending + WIRE_ENDING_CAUSE, 4);
        outcome->pc = number_at(ending + WIRE_ENDING_PC, 4);
        outcome->trap_value = number_at(ending + WIRE_ENDING_VALUE, 4);
    }
    return true;
}

static bool board_finish(transport *t, capture_outcome *outcome, GError **error)
{
    board *b = (board *)t;
    const platform *p = b->platform;
    capture_outcome end = {.ending = CAPTURE_CANCELLED};
    if (b->never_started) {
        *outcome = end;
        return true;
    }
    end.cycles = b->last_cycle;
    if (serial_says(b->link, WIRE_STATUS_LIMITED))
        end = (capture_outcome){.ending = CAPTURE_LIMIT, .cycles = b->limit_cycles};
    else if (!serial_says(b->link, WIRE_STATUS_HALTED))
        end.ending = CAPTURE_STOPPED;
    if (!await_command(b, false, error) || (p->has_loader && !read_ending(b, &end, error)))
        return false;
    if (end.ending == CAPTURE_CANCELLED && b->stops == 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "noise on the cable stopped the run after %" G_GUINT64_FORMAT
                    " cycles; run again",
                    end.cycles);
        return false;
    }
    end.link = (capture_link){b->stream_bytes, b->lost_records, p->baud,
                              cycles_on_wire(p, b->stream_bytes * LINE_BITS_A_BYTE) /
                                  (double)MAX(end.cycles, 1)};
    *outcome = end;
    return true;
}

static void board_free(transport *t)
{
    board *b = (board *)t;
    loading_free(b->firmware);
    serial_free(b->link);
    wire_decoder_free(b->decoder);
    g_byte_array_unref(b->undecoded);
    g_free(b);
}

transport *transport_open_board(const capture_request *request, GError **error)
{
    const platform *p = request->platform;
    board *b = g_new(board, 1);
    *b = (board){
        .base = {board_send, board_receive, board_stop, board_finish, board_free, board_start},
        .platform = p,
        .cancel = request->cancel,
        .limit_cycles = CLAMP(request->limit_cycles, 1, MOST_CYCLES),
        .console_fd = request->console_fd,
        .undecoded = g_byte_array_sized_new(1),
        .firmware = loading_new(request, error),
    };
    b->link = b->firmware ? serial_open(p->port, p->baud, error) : NULL;
    if (b->link)
        return &b->base;
    board_free(&b->base);
    return NULL;
}
