/* SPDX-License-Identifier: Apache-2.0 */
/* Samples a waveform into the rows that a replayer reads. Cycle 0 is the first rising edge of the
 * clock at which reset is released. */
#include "host/platform/wave/feed.h"

#include "host/error.h"
#include "host/platform/wave/pins.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <unistd.h>

#define BATCH_ROWS 512

/* A port that is taken for classic Wishbone, whose master holds each request until its answer. */
typedef struct {
    int cyc, stb, adr, ack, err, rty;
    uint32_t address;
    bool waits;    /* The last cycle had a request, and no answer. */
    bool moved_on; /* Since CYC rose, such a request has not been held. */
} classic_port;

struct feed {
    vcd *v;
    const wiring *w;
    uint32_t fill;
    int read_fd;
    FILE *out;
    GThread *thread;
    GError *fault;
    bool filled;
    bool busy;            /* There has been a transfer or a retirement. */
    bool released;        /* Cycle 0 has been. */
    uint64_t idle_cycles; /* Before the first of them. These rows are not sent yet. */
    int when[WIRING_MOST_PINS];
    uint32_t mask[WIRING_MOST_PINS], tied[WIRING_MOST_PINS];
    classic_port classic[2]; /* Of data, and of fetches. */
    size_t row_count;
    uint32_t rows[BATCH_ROWS * (WIRING_MOST_PINS + 1)];
};

static uint32_t *next_row(feed *f)
{
    return f->rows + f->row_count * (f->w->pin_count + 1);
}

static void flush(feed *f)
{
    (void)fwrite(f->rows, (f->w->pin_count + 1) * sizeof *f->rows, f->row_count, f->out);
    f->row_count = 0;
}

static void put_row(feed *f, uint32_t head, const uint32_t *pins)
{
    uint32_t *row = next_row(f);
    row[0] = head;
    memcpy(row + 1, pins, f->w->pin_count * sizeof *pins);
    if (++f->row_count == BATCH_ROWS)
        flush(f);
}

/* AHB's HTRANS is active by its upper bit, and all others by their only one. */
static bool is_active(const feed *f, const uint32_t *pins, int index)
{
    for (; index != WIRING_NO_PIN; index = f->when[index])
        if (pins[index] >> (f->w->pins[index].bits - 1) == 0)
            return false;
    return true;
}

static bool is_busy(const feed *f, const uint32_t *pins)
{
    for (unsigned i = 0; i < f->w->pin_count; i++)
        if (f->w->pins[i].bits == 32 && f->when[i] != WIRING_NO_PIN &&
            is_active(f, pins, f->when[i]))
            return true;
    return false;
}

/* Returns the first pin that counts and is unknown, or WIRING_NO_PIN. */
static int read_pins(feed *f, const vcd_sample *sample, uint32_t *pins)
{
    const wiring *w = f->w;
    uint32_t unknown = 0;
    for (unsigned i = 0; i < w->pin_count; i++) {
        pins[i] = (sample->value[i] & f->mask[i]) | f->tied[i];
        unknown |= sample->unknown[i];
    }
    for (unsigned i = 0; i < w->pin_count && unknown != 0; i++) {
        if ((sample->unknown[i] & f->mask[i]) == 0)
            continue;
        if (w->pins[i].role == PIN_VALUE) {
            pins[i] |= sample->unknown[i] & f->fill;
            f->filled = true;
        } else if (is_active(f, pins, f->when[i])) {
            return (int)i;
        }
    }
    if (w->teller_pin != WIRING_NO_PIN) {
        int other = (pins[w->teller_pin] & w->teller_bit) != 0 ? w->data_pin : w->fetch_pin;
        if (other != WIRING_NO_PIN)
            pins[other] = 0;
    }
    return WIRING_NO_PIN;
}

static classic_port classic_port_of(const wiring *w, const char *prefix)
{
    classic_port p = {0};
    const char *const names[] = {"cyc", "stb", "adr", "ack", "err", "rty"};
    int *const pins[] = {&p.cyc, &p.stb, &p.adr, &p.ack, &p.err, &p.rty};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(prefix, names[i], NULL);
        *pins[i] = wiring_pin(w, name);
    }
    return p;
}

/* A pipelined bus need not have STALL, and a classic tap would pass over its transfers. It shows
 * itself by answering a request that is no longer there. */
static bool stays_classic(feed *f, classic_port *p, const uint32_t *value)
{
    bool requests = value[p->cyc] && value[p->stb];
    p->moved_on =
        value[p->cyc] && (p->moved_on || (p->waits && (!requests || value[p->adr] != p->address)));
    p->waits =
        requests && !value[p->ack] && !value[p->err] && (p->rty == WIRING_NO_PIN || !value[p->rty]);
    p->address = value[p->adr];
    if (!p->moved_on || requests || !value[p->ack])
        return true;
    g_set_error(&f->fault, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s: at #%" G_GUINT64_FORMAT " %s answers a request that has ended, so the bus is "
                "pipelined: put 'pipelined_wishbone = yes' in the platform file",
                vcd_path(f->v), vcd_edge_time(f->v), f->w->sources[p->ack]->path);
    return false;
}

static bool in_reset(const feed *f, const vcd_sample *sample)
{
    return f->w->sources[WIRING_RESET_SLOT] != NULL &&
           (sample->unknown[WIRING_RESET_SLOT] != 0 ||
            (sample->value[WIRING_RESET_SLOT] == 0) == f->w->reset_low);
}

/* Until the first transfer, a design may still be waiting for its reset, or coming out of it. */
static bool take_edge(feed *f, const vcd_sample *sample)
{
    if (in_reset(f, sample)) {
        f->idle_cycles = 0;
        if (f->busy)
            g_set_error(&f->fault, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                        "%s: %s resets the design again at #%" G_GUINT64_FORMAT
                        ", and only the first boot was replayed",
                        vcd_path(f->v), f->w->sources[WIRING_RESET_SLOT]->path,
                        vcd_edge_time(f->v));
        return !f->busy;
    }
    f->released = true;
    uint32_t pins[WIRING_MOST_PINS];
    int unknown = read_pins(f, sample, pins);
    if (unknown != WIRING_NO_PIN && (f->busy || f->when[unknown] != WIRING_NO_PIN)) {
        g_set_error(&f->fault, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: %s is x or z at the clock edge at #%" G_GUINT64_FORMAT
                    ", where the observer needs it: mend the design or its reset",
                    vcd_path(f->v), f->w->sources[unknown]->path, vcd_edge_time(f->v));
        return false;
    }
    if (f->w->classic && !(stays_classic(f, &f->classic[0], sample->value) &&
                           stays_classic(f, &f->classic[1], sample->value)))
        return false;
    f->busy = f->busy || is_busy(f, pins);
    f->idle_cycles += !f->busy;
    for (; f->busy && f->idle_cycles > 0; f->idle_cycles--)
        put_row(f, PINS_CYCLE, f->tied);
    if (f->busy)
        put_row(f, PINS_CYCLE, pins);
    return true;
}

static void *run(void *data)
{
    feed *f = data;
    const vcd_sample *sample = NULL;
    while (!ferror_unlocked(f->out) &&
           vcd_next_edge(f->v, WIRING_CLOCK_SLOT, &sample, &f->fault) == VCD_EDGE &&
           take_edge(f, sample))
        continue;
    const wave_signal *reset = f->w->sources[WIRING_RESET_SLOT];
    if (!f->busy && (f->fault == NULL || f->fault->code == HOST_ERROR_INCOMPLETE)) {
        g_clear_error(&f->fault);
        g_set_error(&f->fault, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: nothing %s at any rise of %s%s%s%s: check those signals, or name others "
                    "with --signal",
                    vcd_path(f->v), f->released ? "is transferred" : "is out of reset",
                    f->w->sources[WIRING_CLOCK_SLOT]->path, reset ? " with " : "",
                    reset ? reset->path : "",
                    !reset            ? ""
                    : f->w->reset_low ? " high"
                                      : " low");
    }
    if (f->fault == NULL || f->fault->code == HOST_ERROR_INCOMPLETE)
        put_row(f, PINS_END, f->tied);
    flush(f);
    (void)fclose(f->out);
    return NULL;
}

feed *feed_start(vcd *v, const wiring *w, uint32_t fill, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return NULL;
    (void)fcntl(ends[1], F_SETPIPE_SZ, 1 << 20);
    feed *f = g_new0(feed, 1);
    f->v = v;
    f->w = w;
    f->fill = fill;
    f->read_fd = ends[0];
    f->out = fdopen(ends[1], "wb");
    g_assert(f->out != NULL);
    for (unsigned i = 0; i < w->pin_count; i++) {
        f->when[i] = wiring_pin(w, w->pins[i].when);
        f->mask[i] = UINT32_MAX >> (32 - w->pins[i].bits);
        /* An AHB bus with no HPROT carries data alone. */
        f->tied[i] = w->pins[i].role == PIN_TIED_HIGH ||
                     (w->sources[i] == NULL && strcmp(w->pins[i].name, "hprot") == 0);
    }
    f->classic[0] = classic_port_of(w, "");
    f->classic[1] = classic_port_of(w, "fetch_");
    f->thread = g_thread_new("feed", run, f);
    return f;
}

int feed_fd(const feed *f)
{
    return f->read_fd;
}

bool feed_finish(feed *f, bool *filled, GError **error)
{
    close(f->read_fd);
    g_thread_join(f->thread);
    *filled = f->filled;
    bool sound = f->fault == NULL;
    if (!sound)
        g_propagate_error(error, f->fault);
    g_free(f);
    return sound;
}
