/* SPDX-License-Identifier: Apache-2.0 */
/* The commands that a host sends down the observer's link, and the answer it gets. Does no I/O.
 *
 * A capture: send observer_identify and read until observer_parse_identity has the answer; send
 * observer_configure and observer_start. All bytes after the answer are the record stream, which
 * ends when the target finishes or after observer_stop. */
#pragma once

#include "host/trace/filter.h"

typedef struct {
    uint32_t version;
    uint32_t points;         /* This many points are sure to fit. */
    uint32_t ranges;         /* Range comparators. */
    uint32_t buffer_records; /* What the buffer holds before it drops records. */
    uint32_t monitors;
    bool has_slave;    /* Firmware can set its points. */
    bool retire_tap;   /* FILTER_TAP_RETIRE is available. */
    bool pc_only;      /* It sees only valid and PC. */
    bool marked_jumps; /* The bus tap relies on the core's marks. */
} observer_identity;

/* Appends to `commands` any command, after an operand of so many bits. */
void observer_command(GByteArray *commands, unsigned command, uint64_t operand, unsigned bits);

/* Appends to `commands`: abandon any capture, hold the target in reset, and answer. */
void observer_identify(GByteArray *commands);

/* Looks for the answer in all that was received since observer_identify; an earlier capture's
 * bytes may precede it. Sets `*used_bytes` to where it ends, or to 0 if it has not come yet.
 * Fails, with HOST_ERROR_TARGET, if this program does not speak the observer's version. */
G_GNUC_WARN_UNUSED_RESULT bool observer_parse_identity(const uint8_t *bytes, size_t size_bytes,
                                                       observer_identity *identity,
                                                       size_t *used_bytes, GError **error);

/* Appends: forget the last configuration and take `f`. Fails, with HOST_ERROR_BAD_INPUT and
 * nothing appended, if `f` asks for more than the observer has. */
G_GNUC_WARN_UNUSED_RESULT bool observer_configure(GByteArray *commands,
                                                  const observer_identity *identity,
                                                  const filter *f, GError **error);

/* The same for an observer that has forgotten already. Firmware may send these during a capture. */
G_GNUC_WARN_UNUSED_RESULT bool observer_set_points(GByteArray *commands,
                                                   const observer_identity *identity,
                                                   const filter *f, GError **error);

/* Appends: forget the last configuration, and keep no record until firmware has set the points. */
void observer_await(GByteArray *commands);

/* Appends: write one of the WIRE_REGISTERs. */
void observer_set(GByteArray *commands, unsigned number, uint32_t value);

/* Appends: release the target's reset, and call its first cycle `first_cycle` (normally 0). */
void observer_start(GByteArray *commands, uint64_t first_cycle);

/* Appends: end the stream with RECORD_END, as the observer's stop input does. */
void observer_stop(GByteArray *commands);
