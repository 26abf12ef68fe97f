/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one boot: drives the clocks, and serves RAM, console, link and witness log. */
#include "sim/harness/fail.h"
#include "sim/harness/model.h"
#include "sim/harness/options.h"
#include "sim/harness/ram.h"
#include "sim/harness/semihosting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    RESET_TICKS = 8,
    SETTLE_TICKS = 32, /* For anything to cross the observer's pipeline and clock domains. */
    CHORE_CYCLES = 1024,
    DRAIN_CYCLES = 64 * CHORE_CYCLES,
    FLUSH_NS = 50 * 1000 * 1000,
    BUFFER_BYTES = 64 * 1024,
};

typedef struct {
    model_inputs in;
    model_outputs out;
    options options;
    uint32_t *ram;
    semihosting semihosting;
    semihosting_answer answer; /* To the latest ebreak. */
    uint64_t cycles;
    FILE *link; /* NULL when running alone. */
    FILE *log;  /* May be NULL. */
    int64_t flushed_ns;
    size_t rx_next, rx_count;
    uint8_t rx[BUFFER_BYTES];
    char tx[BUFFER_BYTES];
} harness;

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler sets it. */
static volatile sig_atomic_t stop_requested;

static void request_stop(int signal_number)
{
    (void)signal_number;
    stop_requested = 1;
}

static void handle_signals(bool hosted)
{
    struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    if (!hosted)
        return;
    /* The host puts us in a process group of our own, where the console may still be a terminal. */
    (void)signal(SIGTTOU, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    /* Standard error is a socket on which the host never writes. When the host goes, however it
     * goes and whatever we are blocked in, the kernel sends SIGIO, which ends this process. */
    (void)signal(SIGIO, SIG_DFL);
    if (fcntl(STDERR_FILENO, F_SETOWN, getpid()) < 0 || fcntl(STDERR_FILENO, F_SETFL, O_ASYNC) < 0)
        err(FAIL_TARGET, "cannot watch the host");
}

static void flush_file(FILE *file, const char *what)
{
    if (file && (fflush(file) != 0 || ferror(file)))
        err(FAIL_TARGET, "cannot write %s", what);
}

static void flush_all(harness *h)
{
    flush_file(h->link, "to the link");
    flush_file(stdout, "the firmware's output");
    flush_file(h->log, "the witness log");
}

/* Wall time decides only when bytes are handed over, never what they are. */
static void flush_if_due(harness *h)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    if (now_ns - h->flushed_ns >= FLUSH_NS) {
        flush_all(h);
        h->flushed_ns = now_ns;
    }
}

/* Does the transfers of the link's coming edge, and offers what is to follow it. */
static void serve_link(harness *h, bool tx_ready)
{
    if (h->in.tx_ready && (h->out.status & MODEL_TX_VALID))
        (void)putc_unlocked((int)h->out.tx_data, h->link);
    h->in.tx_ready = tx_ready;

    if (h->in.rx_valid && !(h->out.status & MODEL_RX_READY))
        return;
    h->in.rx_valid = h->rx_next < h->rx_count;
    if (h->in.rx_valid)
        h->in.rx_data = h->rx[h->rx_next++];
}

static void tick_with_link(harness *h, model_clocks clocks)
{
    serve_link(h, true);
    model_tick(clocks, &h->in, &h->out);
}

static model_clocks idle_clocks(const harness *h)
{
    return h->out.status & MODEL_MONITORED ? MODEL_BOTH_CLOCKS : MODEL_LINK_CLOCK;
}

static void reset(harness *h)
{
    h->in.reset = 1;
    h->in.alone = !h->link;
    h->in.logging = h->log != NULL;
    for (int i = 0; i <= RESET_TICKS; i++)
        model_tick(MODEL_BOTH_CLOCKS, &h->in, &h->out);
    h->in.reset = 0;
    model_tick(MODEL_BOTH_CLOCKS, &h->in, &h->out);
}

/* Feeds the observer the host's commands, until one of them releases the SoC's reset. */
static void await_start(harness *h)
{
    int quiet_ticks = 0;
    while (h->out.status & MODEL_IN_RESET) {
        bool ready = (h->out.status & (MODEL_RX_READY | MODEL_TX_VALID)) == MODEL_RX_READY;
        quiet_ticks = ready && !h->in.rx_valid ? quiet_ticks + 1 : 0;
        if (quiet_ticks > SETTLE_TICKS) {
            flush_all(h);
            ssize_t got = read(h->options.link_fd, h->rx, sizeof h->rx);
            if (got <= 0)
                errx(FAIL_TARGET, "the link closed before the run began");
            h->rx_next = 0;
            h->rx_count = (size_t)got;
            quiet_ticks = 0;
        }
        tick_with_link(h, quiet_ticks > 0 ? MODEL_BOTH_CLOCKS : idle_clocks(h));
    }
}

static inline void serve_ram(harness *h)
{
    uint32_t *word = &h->ram[h->out.ram_address % (RAM_BYTES / 4)];
    uint32_t lanes = h->out.status & MODEL_RAM_WRITE;
    if (!(h->out.status & MODEL_RAM_ENABLE))
        return;
    if (lanes == 0) {
        h->in.ram_rdata = *word;
        return;
    }
    uint32_t mask = ((lanes * 0x00204081U) & 0x01010101U) * 0xFFU; /* Each bit becomes a byte. */
    *word = (*word & ~mask) | (h->out.ram_wdata & mask);
}

static void serve_files(harness *h)
{
    model_details details;
    model_inspect(&details);
    if (h->out.status & MODEL_CONSOLE)
        (void)putchar_unlocked((int)details.console_data);
    if (h->log)
        (void)fwrite_unlocked(details.witness, sizeof details.witness, 1, h->log);
}

/* The answer stands until the core has taken it. Returns whether it ends the run. */
static bool serve_ebreak(harness *h)
{
    bool waiting = h->out.status & MODEL_EBREAK;
    if (waiting && !h->in.ebreak_done) {
        model_details d;
        model_inspect(&d);
        h->answer = semihosting_serve(&h->semihosting, d.ebreak_pc, d.a0, d.a1, h->cycles);
        h->in.ebreak_served = h->answer.kind != SEMIHOSTING_NONE;
        h->in.ebreak_result = h->answer.result;
    }
    h->in.ebreak_done = waiting;
    return h->answer.kind == SEMIHOSTING_EXITED || h->answer.kind == SEMIHOSTING_UNSUPPORTED;
}

static void drain_while_held(harness *h)
{
    while (h->out.status & MODEL_HOLD)
        tick_with_link(h, MODEL_LINK_CLOCK);
}

/* Runs at most so many cycles, and stops before one in which more than RAM needs serving. */
static void run_plain(harness *h, uint64_t most_cycles)
{
    const uint32_t needs = MODEL_CONSOLE | MODEL_EBREAK | MODEL_FINISHED | MODEL_TRAPPED |
                           MODEL_TRIGGERED | MODEL_HOLD;
    uint64_t left = most_cycles;
    for (; left > 0 && !(h->out.status & needs); left--) {
        serve_ram(h);
        model_tick(MODEL_SOC_CLOCK, &h->in, &h->out);
    }
    h->cycles += most_cycles - left;
    if (h->link)
        drain_while_held(h);
}

/* A few records never fill the buffer enough to hold the SoC, yet a live reader needs them. */
static void do_chores(harness *h)
{
    if (h->link && !h->options.slow_link && h->cycles % DRAIN_CYCLES == 0)
        while (!(h->out.status & MODEL_LINK_IDLE))
            tick_with_link(h, MODEL_LINK_CLOCK);
    flush_if_due(h);
}

/* Leaves `stop` high for the cycle after the last that counts, and gives the status in the last. */
static uint32_t run(harness *h, model_details *last_details)
{
    uint32_t slow_link = h->link ? h->options.slow_link : 0;
    uint32_t status = 0;
    while (!h->in.stop) {
        uint64_t next_chore = (h->cycles / CHORE_CYCLES + 1) * CHORE_CYCLES;
        uint64_t due = next_chore < h->options.limit_cycles ? next_chore : h->options.limit_cycles;
        if (!slow_link && !h->log && !h->in.ebreak_done)
            run_plain(h, due - h->cycles - 1);
        status = h->out.status;
        serve_ram(h);
        if ((status & MODEL_CONSOLE) || h->log)
            serve_files(h);
        bool ended = ((status & MODEL_EBREAK) || h->in.ebreak_done) && serve_ebreak(h);
        h->cycles++;
        if (h->cycles % CHORE_CYCLES == 0)
            do_chores(h);
        if (ended || (status & (MODEL_FINISHED | MODEL_TRAPPED | MODEL_TRIGGERED)) ||
            h->cycles == h->options.limit_cycles || stop_requested) {
            model_inspect(last_details);
            h->in.stop = 1;
        }

        if (slow_link) {
            serve_link(h, h->cycles % slow_link == 0);
            model_tick(MODEL_BOTH_CLOCKS, &h->in, &h->out);
        } else {
            model_tick(MODEL_SOC_CLOCK, &h->in, &h->out);
            if (h->link)
                drain_while_held(h);
        }
    }
    return status;
}

static void end_stream(harness *h)
{
    for (int i = 0; i < SETTLE_TICKS; i++) {
        drain_while_held(h);
        model_tick(MODEL_SOC_CLOCK, &h->in, &h->out);
    }
    while (!(h->out.status & MODEL_LINK_IDLE))
        tick_with_link(h, idle_clocks(h));
}

static int report(const harness *h, uint32_t status, const model_details *details)
{
    if (h->answer.kind == SEMIHOSTING_UNSUPPORTED)
        errx(FAIL_TARGET, "the firmware's semihosting call 0x%02x, at 0x%08x, is not supported%s",
             h->answer.result, details->ebreak_pc, h->in.cache ? " with cache=on" : "");
    bool exited = (status & MODEL_FINISHED) || h->answer.kind == SEMIHOSTING_EXITED;
    const char *ending = h->cycles == h->options.limit_cycles ? "limit" : "cancelled";
    model_details shown = {0};
    if (exited) {
        ending = "exited";
        shown.exit_code = status & MODEL_FINISHED ? details->exit_code : h->answer.result;
    } else if (status & MODEL_TRAPPED) {
        ending = "trapped";
        shown = *details;
        shown.exit_code = 0;
    }
    (void)fprintf(stderr, "ending=%s cycles=%" PRIu64 " code=%u cause=%u pc=0x%08x value=0x%08x\n",
                  ending, h->cycles, shown.exit_code, shown.trap_cause, shown.trap_pc,
                  shown.trap_value);
    return exited && shown.exit_code == 0 ? EXIT_SUCCESS : FAIL_TARGET;
}

int harness_main(int argc, char **argv)
{
    static harness state; /* The link's buffer must last until the process ends. */
    harness *h = &state;
    h->options = options_parse(argc, argv, &h->in);
    handle_signals(h->options.link_fd >= 0);
    h->ram = ram_load(h->options.image, &h->in.boot_address);
    h->semihosting = (semihosting){.ram = h->ram, .cached = h->in.cache};

    const char *log_path = getenv("BYSTANDER_SIM_LOG");
    if (log_path && *log_path) {
        h->log = fopen(log_path, "wb");
        if (!h->log)
            err(FAIL_BAD_INPUT, "BYSTANDER_SIM_LOG: %s", log_path);
    }
    if (h->options.link_fd >= 0) {
        h->link = fdopen(h->options.link_fd, "wb");
        if (!h->link || setvbuf(h->link, h->tx, _IOFBF, sizeof h->tx) != 0)
            err(FAIL_BAD_INPUT, "--link %d", h->options.link_fd);
    }

    reset(h);
    if (h->link)
        await_start(h);
    model_details details = {0};
    uint32_t status = run(h, &details);
    if (h->link)
        end_stream(h);
    flush_all(h);
    return report(h, status, &details);
}
