/* SPDX-License-Identifier: Apache-2.0 */
/* Times as users type them, turned into cycles without floating point. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What becomes of a time that is no whole number of cycles. */
typedef enum {
    UNITS_EXACT, /* It is refused. */
    UNITS_DOWN,  /* For upper bounds: `x <= 30ns` holds just when x <= the result. */
    UNITS_UP,    /* For lower bounds. */
} units_rounding;

/* Reads a decimal number and a unit: ns, us, ms, s, min, h, cycles or none, which means cycles.
 * Fails with HOST_ERROR_BAD_INPUT; the message quotes the text, and the caller adds the place. */
G_GNUC_WARN_UNUSED_RESULT bool units_parse_cycles(const char *text, uint64_t clock_hz,
                                                  units_rounding rounding, uint64_t *cycles,
                                                  GError **error);

/* The same in billionths of a cycle, which hold it exactly: for sums that are rounded later. */
G_GNUC_WARN_UNUSED_RESULT bool units_parse_nanocycles(const char *text, uint64_t clock_hz,
                                                      unsigned __int128 *nanocycles,
                                                      GError **error);

/* A rounded time for people to read, such as "1.25 ms". The caller frees it. */
char *units_format_time(uint64_t cycles, uint64_t clock_hz);
