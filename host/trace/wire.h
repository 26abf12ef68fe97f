/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes the observer's byte stream into records. Does no I/O. */
#pragma once

#include "host/trace/filter.h"
#include "host/trace/record.h"

typedef struct wire_decoder wire_decoder;

/* `f` is the filter that the observer was configured with; it must outlive the decoder. */
wire_decoder *wire_decoder_new(const filter *f);
void wire_decoder_free(wire_decoder *d);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wire_decoder, wire_decoder_free)

/* Says when the run began, which is the time of a gap before the first record. */
void wire_begin_at(wire_decoder *d, uint64_t first_cycle);

/* Adds a RECORD_TIME for each epoch, if the tap can vouch for it. */
void wire_tell_time(wire_decoder *d);

/* Adds a RECORD_UNTOLD before the end and the gaps, for what the taps had yet to show. */
void wire_tell_untold(wire_decoder *d);

/* Decodes some whole frames from the front of `bytes`, and returns how many bytes it is done with:
 * 0 means that it needs more. `*records` is the decoder's own buffer, valid until the next call.
 * Only frames whose check sum holds give records; damage gives a RECORD_LOST, and decoding goes on
 * at the next sound frame. With `at_end`, nothing follows `bytes`: call until it returns 0 and no
 * records. A stream that stops short of its RECORD_END ends with a RECORD_LOST. */
size_t wire_decode(wire_decoder *d, const uint8_t *bytes, size_t size_bytes, bool at_end,
                   const record **records, size_t *count);
