/* SPDX-License-Identifier: Apache-2.0 */
/* Finds, in a waveform, the signal for each of the observer's pins. */
#pragma once

#include "host/platform/platform.h"
#include "host/platform/wave/signals.h"

#define WIRING_MOST_PINS (VCD_MOST_SLOTS - 2)
#define WIRING_CLOCK_SLOT WIRING_MOST_PINS
#define WIRING_RESET_SLOT (WIRING_MOST_PINS + 1)
#define WIRING_NO_PIN (-1)

typedef enum {
    PIN_NEEDED,
    PIN_OPTIONAL,
    PIN_FOR_DATA,    /* Needed only where data is watched. */
    PIN_VALUE,       /* So is this, and it may hold x or z unless a watched access carries it. */
    PIN_TELLS_FETCH, /* Needed where code is watched on a bus that carries data too. */
    PIN_TIED_HIGH,
} pin_role;

typedef struct {
    const char *name;
    unsigned bits;
    pin_role role;
    const char *when; /* The pin that must be active for this one to count, or "". */
    const char *usual_names;
} pin;

typedef struct {
    const platform *platform;
    const char *scope;          /* May be NULL. */
    const char *const *choices; /* Each PIN=PATH; a later one wins. Ends with NULL. */
    bool code, data;            /* What is watched. */
} wiring_request;

/* Pin n is the file's slot n. */
typedef struct {
    const char *replayer; /* A path within the data folder. */
    bool marks_jumps;     /* Its observer relies on marks. */
    const pin *pins;
    unsigned pin_count;
    const wave_signal *sources[VCD_MOST_SLOTS]; /* NULL where nothing drives one. */
    bool reset_low;
    bool classic; /* The bus is taken for classic Wishbone. */
    /* On one bus for code and data, `fetch_pin` is a copy of the bus's request. It counts only
     * while this bit of `teller_pin` is set, and `data_pin` only while it is clear. */
    int fetch_pin, data_pin, teller_pin;
    uint32_t teller_bit;
    signals *signals;
} wiring;

/* Connects the file's slots, and borrows its variables. */
G_GNUC_WARN_UNUSED_RESULT wiring *wiring_new(vcd *v, const wiring_request *request, GError **error);
void wiring_free(wiring *w);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wiring, wiring_free)

/* The pin's index, or WIRING_NO_PIN. */
int wiring_pin(const wiring *w, const char *name);
