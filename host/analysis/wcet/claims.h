/* SPDX-License-Identifier: Apache-2.0 */
/* Bounds that somebody else claims: a time, a table, or the output of a static analyser. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    char *function; /* NULL if the source does not say. */
    char *source;   /* The tool's name, or NULL. */
    uint64_t cycles;
} claim;

/* `typed` is a time, or the path of a table with the columns function and claim, or of what aiT,
 * OTAWA, Heptane or platin wrote. With a `clock_hz` of 0, times must be in cycles. Returns an array
 * of at least one claim, for the caller. */
G_GNUC_WARN_UNUSED_RESULT GArray *claims_read(const char *typed, uint64_t clock_hz, GError **error);
