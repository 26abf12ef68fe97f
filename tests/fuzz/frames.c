/* SPDX-License-Identifier: Apache-2.0 */
/* Makes streams whose frames pass their check. */
#include "tests/fuzz/frames.h"

#include "host/trace/wire.h"
#include "host/trace/wire_frame.h"

#include <zlib.h>

#define CHECK_BYTES 4U

GArray *frames_decode(const recording *r)
{
    size_t size_bytes = trace_file_stream_bytes(recording_file(r));
    g_autofree uint8_t *stream = g_malloc(size_bytes);
    g_assert_true(trace_file_read(recording_file(r), 0, stream, size_bytes, NULL));
    g_autoptr(wire_decoder) d = wire_decoder_new(recording_setup(r)->filter);
    GArray *all = g_array_new(false, false, sizeof(record));
    size_t used = 0;
    for (size_t step = 1, count = 0; step + count > 0; used += step) {
        const record *records = NULL;
        step = wire_decode(d, stream + used, size_bytes - used, true, &records, &count);
        g_array_append_vals(all, records, (guint)count);
    }
    return all;
}

static void put(GByteArray *out, uint64_t value, guint size_bytes)
{
    value = GUINT64_TO_LE(value);
    g_byte_array_append(out, (const uint8_t *)&value, size_bytes);
}

static void put_record(GByteArray *out, const record *r, uint32_t delta)
{
    static const uint8_t heads[] = {[RECORD_JUMP] =
                                        WIRE_HEAD_JUMP | WIRE_SOURCE_FAR << 3 | WIRE_TARGET_FAR,
                                    [RECORD_STEP] = WIRE_HEAD_WHOLE + WIRE_WHOLE_STEP,
                                    [RECORD_FETCH] = WIRE_HEAD_WHOLE + WIRE_WHOLE_FETCH,
                                    [RECORD_INTERRUPT] = WIRE_HEAD_WHOLE + WIRE_WHOLE_INTERRUPT,
                                    [RECORD_EXCEPTION] = WIRE_HEAD_WHOLE + WIRE_WHOLE_EXCEPTION};
    if (r->kind < G_N_ELEMENTS(heads)) {
        put(out, heads[r->kind], 1);
        put(out, r->from >> 1, 4);
        put(out, r->to >> 1, 4);
    } else if (r->kind == RECORD_READ || r->kind == RECORD_WRITE) {
        unsigned shape = r->size_bytes == 4 ? 3 : r->size_bytes == 2 ? 2 : r->to & 1;
        put(out,
            WIRE_HEAD_ACCESS | shape << WIRE_ACCESS_SHAPE | 1U << WIRE_ACCESS_FAR |
                1U << WIRE_ACCESS_MASTER | (unsigned)(r->kind == RECORD_WRITE) << WIRE_ACCESS_WRITE,
            1);
        put(out, r->master, 1);
        put(out, r->value, shape < 2 ? 1 : r->size_bytes);
        put(out, r->to >> 1, 4);
    } else if (r->kind == RECORD_LOST) {
        put(out, WIRE_HEAD_LOST, 1);
        put(out, r->value, 4);
    } else {
        put(out, r->kind == RECORD_UNTOLD ? WIRE_HEAD_OPEN : WIRE_HEAD_END, 1);
    }
    put(out, (delta & 0x7F) | 0x80, 1);
    put(out, (delta >> 7 & 0x7F) | 0x80, 1);
    put(out, delta >> 14 & 0x7F, 1);
}

GByteArray *frames_encode(const GArray *records)
{
    GByteArray *out = g_byte_array_new();
    const record *all = (const record *)(const void *)records->data;
    for (guint i = 0, sequence = 0; i < records->len; sequence++) {
        guint start = out->len;
        uint64_t epoch = all[i].cycle >> WIRE_EPOCH_BITS;
        put(out, WIRE_SYNC_0 | WIRE_SYNC_1 << 8, 2);
        put(out, sequence, 2);
        put(out, epoch, 6);
        uint64_t cycle = 0;
        for (guint end = MIN(records->len, i + WIRE_FRAME_RECORDS);
             i < end && all[i].cycle >> WIRE_EPOCH_BITS == epoch; cycle = all[i++].cycle)
            put_record(out, &all[i], (uint32_t)(all[i].cycle - cycle));
        put(out, WIRE_HEAD_CLOSE, 1);
        put(out, crc32_z(0, out->data + start, out->len - start), CHECK_BYTES);
    }
    return out;
}

void frames_mend(GByteArray *stream, const filter *f)
{
    guint size_bytes = stream->len;
    for (unsigned i = 0; i < WIRE_FRAME_PADDING_BYTES; i++)
        put(stream, WIRE_FRAME_PADDING, 1);
    wire_hints *hints = wire_hints_new(f);
    record records[WIRE_FRAME_RECORDS];
    for (size_t at = 0; at < size_bytes;) {
        uint8_t *bytes = stream->data + at;
        wire_frame frame;
        wire_frame_read(hints, bytes, records, &frame);
        size_t body_bytes = frame.size_bytes - CHECK_BYTES;
        bool closed = frame.size_bytes > WIRE_FRAME_OPENING_BYTES + CHECK_BYTES &&
                      at + frame.size_bytes <= size_bytes &&
                      bytes[body_bytes - 1] == WIRE_HEAD_CLOSE;
        if (closed)
            memcpy(bytes + body_bytes,
                   &(uint32_t){GUINT32_TO_LE((uint32_t)crc32_z(0, bytes, body_bytes))},
                   CHECK_BYTES);
        at += closed ? frame.size_bytes : 1;
    }
    wire_hints_free(hints);
    g_byte_array_set_size(stream, size_bytes);
}
