/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes one frame of the observer's stream. */
#pragma once

#include "host/trace/filter.h"
#include "host/trace/record.h"
#include "host/trace/wire_format.h"

enum {
    WIRE_FRAME_OPENING_BYTES = 10,
    WIRE_FRAME_LONGEST_RECORD_BYTES = 13,
    /* The most that wire_frame_read looks at. */
    WIRE_FRAME_REACH_BYTES =
        WIRE_FRAME_OPENING_BYTES + (WIRE_FRAME_RECORDS + 1) * WIRE_FRAME_LONGEST_RECORD_BYTES,
    /* No record starts with this byte. */
    WIRE_FRAME_PADDING = WIRE_SYNC_0,
    /* So much padding after any bytes stops wire_frame_read. */
    WIRE_FRAME_PADDING_BYTES = 2 * WIRE_FRAME_LONGEST_RECORD_BYTES,
};

/* What the filter says of jumps, which the stream leaves out. */
typedef struct wire_hints wire_hints;

wire_hints *wire_hints_new(const filter *f);
void wire_hints_free(wire_hints *hints);

typedef struct {
    size_t size_bytes;    /* Of a sound frame. Of another, how many bytes showed that it is not. */
    size_t count;         /* Of records. */
    uint64_t epoch_cycle; /* The first of its epoch. */
    uint16_t sequence;
    bool has_loss;
    bool has_open;   /* A RECORD_UNTOLD, at the start of an access that the stop cut short. */
    bool steps_back; /* A record is earlier than the one before it. */
} wire_frame;

/* Returns whether `bytes` begins with a sound frame. Instead of checking bounds, it needs either
 * WIRE_FRAME_REACH_BYTES to read or padding at the end. `records` has room for a full frame, and
 * is left in the order of the wire. */
bool wire_frame_read(const wire_hints *hints, const uint8_t *bytes, record *records,
                     wire_frame *frame);
