/* SPDX-License-Identifier: Apache-2.0 */
/* The decoder against bytes written out from the manual: whole, cut short and damaged. */
#include "host/trace/wire.h"

#include <string.h>
#include <zlib.h>

#define EPOCH_CYCLES (UINT64_C(1) << 21)
#define T (0x1234 * EPOCH_CYCLES)

static const filter_point points[] = {
    {0x80000110, 0x80002000, FILTER_FROM | FILTER_DIRECT | FILTER_CALL},
    {0x80000114, 0, FILTER_TO},
    {0x80000120, 0, FILTER_FROM | FILTER_CALL},
    {0x80001000, 0, FILTER_READ | FILTER_WRITE},
};

typedef struct {
    const char *hex;
    record meaning;
} sample;

/* One of each form. Records are cycle, from, to, value, kind, size and master. */
static const sample samples[] = {
    {"d4 08000000 80000040 05", {T + 5, 0x10, 0x80000100, 0, RECORD_JUMP, 0, 0}},
    {"08 7f", {T + 132, 0x80000110, 0x80002000, 0, RECORD_JUMP, 0, 0}},
    {"6f 8001", {T + 260, 0x8000205E, 0x80000114, 0, RECORD_JUMP, 0, 0}},
    {"3e ff7f", {T + 16643, 0x80000110, 0x80002000, 0, RECORD_JUMP, 0, 0}},
    {"81 f0 808001", {T + 33027, 0x80002002, 0x80001FE0, 0, RECORD_JUMP, 0, 0}},
    {"c1 70 01", {T + 33028, 0x800020E0, 0x80000114, 0, RECORD_JUMP, 0, 0}},
    {"86 a0 00", {T + 33028, 0x80000120, 0x80000140, 0, RECORD_JUMP, 0, 0}},
    {"30 00", {T + 33028, 0x80000120, 0x80000140, 0, RECORD_JUMP, 0, 0}},
    {"cb 0020 0030 01", {T + 33029, 0x80004000, 0x80006000, 0, RECORD_JUMP, 0, 0}},
    {"c5 02 04 01", {T + 33030, 0x80006004, 0x80006008, 0, RECORD_STEP, 0, 0}},
    {"c6 04 06 01", {T + 33031, 0x80006008, 0x8000600C, 0, RECORD_FETCH, 0, 0}},
    {"d8 ffff0000 00000100 01", {T + 33032, 0x1FFFE, 0x20000, 0, RECORD_STEP, 0, 0}},
    {"d9 feff0100 00000200 01", {T + 33033, 0x3FFFC, 0x40000, 0, RECORD_FETCH, 0, 0}},
    {"da 10000040 20000040 00", {T + 33033, 0x80000020, 0x80000040, 0, RECORD_INTERRUPT, 0, 0}},
    {"db 21000040 30000040 01", {T + 33034, 0x80000042, 0x80000060, 0, RECORD_EXCEPTION, 0, 0}},
    {"f7 78563412 00080040 01", {T + 33035, 0, 0x80001000, 0x12345678, RECORD_WRITE, 4, 0}},
    {"e2 cdab 0108 01", {T + 33036, 0, 0x80001002, 0xABCD, RECORD_READ, 2, 0}},
    {"f9 03 ee 0108 01", {T + 33037, 0, 0x80001003, 0xEE, RECORD_WRITE, 1, 3}},
    {"e0 11 0008 01", {T + 33038, 0, 0x80001000, 0x11, RECORD_READ, 1, 0}},
    {"dc 2a000100 09", {T + 33038, 0, 0, 0x1002A, RECORD_LOST, 0, 0}},
    {"dc ffffffff 00", {T + 33038, 0, 0, 0, RECORD_LOST, 0, 0}},
};

enum {
    SAMPLES = G_N_ELEMENTS(samples),
    FRAMES = 3, /* Of samples, before the frame that ends the stream. */
};

static filter *new_filter(filter_tap tap)
{
    filter *f = filter_new(tap);
    g_array_append_vals(f->points, points, G_N_ELEMENTS(points));
    return f;
}

static void add_hex(GByteArray *bytes, const char *hex)
{
    while (*hex != '\0') {
        uint8_t byte = (uint8_t)(16 * g_ascii_xdigit_value(hex[0]) + g_ascii_xdigit_value(hex[1]));
        g_byte_array_append(bytes, &byte, 1);
        hex += hex[2] == ' ' ? 3 : 2;
    }
}

/* Frame n lies in epoch 0x1234 + n. */
static void add_frame(GByteArray *bytes, unsigned n, const char *body)
{
    guint start = bytes->len;
    g_autofree char *hex = g_strdup_printf("d7c7 %02x00 %02x1200000000 %s de", n, 0x34 + n, body);
    add_hex(bytes, hex);
    uint32_t sum = GUINT32_TO_LE((uint32_t)crc32(0, bytes->data + start, bytes->len - start));
    g_byte_array_append(bytes, (const uint8_t *)&sum, sizeof sum);
}

static GByteArray *new_stream(guint *frame_bytes)
{
    g_autoptr(GString) body = g_string_new(samples[0].hex);
    for (size_t i = 1; i < SAMPLES; i++)
        g_string_append(body, samples[i].hex);
    GByteArray *bytes = g_byte_array_new();
    for (unsigned n = 0; n < FRAMES; n++)
        add_frame(bytes, n, body->str);
    *frame_bytes = bytes->len / FRAMES;
    add_frame(bytes, FRAMES, "dd 07");
    return bytes;
}

/* Each call gets an exact copy, so that a sanitiser sees any read past the end. */
static GArray *decode(filter_tap tap, const uint8_t *bytes, size_t size_bytes, size_t piece_bytes)
{
    g_autoptr(filter) f = new_filter(tap);
    g_autoptr(wire_decoder) d = wire_decoder_new(f);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(record));
    for (size_t done = 0, arrived = 0;;) {
        arrived = MIN(size_bytes, arrived + piece_bytes);
        g_autofree uint8_t *copy = g_memdup2(bytes + done, arrived - done);
        const record *records = NULL;
        size_t count = 0;
        size_t used = wire_decode(d, copy, arrived - done, arrived == size_bytes, &records, &count);
        g_array_append_vals(all, records, (guint)count);
        done += used;
        if (arrived == size_bytes && used == 0 && count == 0)
            return all;
    }
}

static void assert_next(const GArray *records, guint *next, record expected)
{
    g_assert_cmpuint(*next, <, records->len);
    const record *found = &g_array_index(records, record, (*next)++);
    g_assert_cmpuint(found->kind, ==, expected.kind);
    g_assert_cmpuint(found->cycle, ==, expected.cycle);
    g_assert_cmphex(found->from, ==, expected.from);
    g_assert_cmphex(found->to, ==, expected.to);
    g_assert_cmphex(found->value, ==, expected.value);
    g_assert_cmpuint(found->size_bytes, ==, expected.size_bytes);
    g_assert_cmpuint(found->master, ==, expected.master);
}

/* Bit n of `sound` says that frame n survives. Each run of others must leave one gap. */
static void assert_frames(const uint8_t *bytes, size_t size_bytes, size_t piece, unsigned sound)
{
    g_autoptr(GArray) records = decode(FILTER_TAP_BUS, bytes, size_bytes, piece);
    guint next = 0;
    record r = {0};
    for (unsigned n = 0; n <= FRAMES; n++) {
        if ((sound >> n & 1) == 0) {
            if (n == 0 || (sound >> (n - 1) & 1) != 0)
                assert_next(records, &next, (record){.kind = RECORD_LOST, .cycle = r.cycle});
            continue;
        }
        for (size_t i = 0; i < (n < FRAMES ? SAMPLES : 1); i++) {
            r = n < FRAMES ? samples[i].meaning : (record){.kind = RECORD_END, .cycle = T + 7};
            r.cycle += n * EPOCH_CYCLES;
            assert_next(records, &next, r);
        }
    }
    g_assert_cmpuint(next, ==, records->len);
}

static void test_whole_in_any_pieces(void)
{
    guint frame_bytes = 0;
    g_autoptr(GByteArray) bytes = new_stream(&frame_bytes);
    for (size_t piece = 1; piece <= bytes->len; piece++)
        assert_frames(bytes->data, bytes->len, piece, 0xF);
}

static void test_cut_or_joined_at_every_byte(void)
{
    guint frame_bytes = 0;
    g_autoptr(GByteArray) bytes = new_stream(&frame_bytes);
    for (guint cut = 0; cut < bytes->len; cut++) {
        assert_frames(bytes->data, cut, 50, (1U << (cut / frame_bytes)) - 1);
        assert_frames(bytes->data + cut + 1, bytes->len - cut - 1, 50,
                      0xEU << (cut / frame_bytes) & 0xF);
    }
}

static void test_every_byte_changed_or_dropped(void)
{
    guint frame_bytes = 0;
    g_autoptr(GByteArray) bytes = new_stream(&frame_bytes);
    for (guint at = 0; at < bytes->len; at++) {
        unsigned others = 0xF & ~(1U << (at / frame_bytes));
        for (unsigned flip = 1; flip < 256; flip += at / frame_bytes == 1 ? 1 : 31) {
            bytes->data[at] ^= (uint8_t)flip;
            assert_frames(bytes->data, bytes->len, flip, others);
            bytes->data[at] ^= (uint8_t)flip;
        }
        g_autoptr(GByteArray) shorter = new_stream(&frame_bytes);
        g_byte_array_remove_index(shorter, at);
        assert_frames(shorter->data, shorter->len, 50, others);
    }
}

static void test_missing_and_repeated_frames(void)
{
    guint frame_bytes = 0;
    g_autoptr(GByteArray) bytes = new_stream(&frame_bytes);
    g_autoptr(GByteArray) missing = new_stream(&frame_bytes);
    g_byte_array_remove_range(missing, frame_bytes, frame_bytes);
    assert_frames(missing->data, missing->len, 50, 0xD);
    memcpy(bytes->data + 2 * (size_t)frame_bytes, bytes->data, frame_bytes);
    assert_frames(bytes->data, bytes->len, 50, 0xB);
}

static void test_noise_gives_no_record(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    while (bytes->len < 500000) {
        uint8_t byte = (uint8_t)g_rand_int(random);
        g_byte_array_append(bytes, &byte, 1);
        if (byte == 0)
            add_hex(bytes, "d7c7");
    }
    add_hex(bytes, "d7c7 0000 000000000000");
    for (unsigned i = 0; i < 2000; i++)
        add_hex(bytes, "ff 01 11111111 22222222 ffffff");
    assert_frames(bytes->data, bytes->len, 9000, 0);
}

static void test_frames_that_contradict_the_filter(void)
{
    const char *const bodies[] = {"00 01", "40 01", "c7 00 00 01", "df 01"};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        add_frame(bytes, 0, bodies[i]);
        assert_frames(bytes->data, bytes->len, 50, 0);
    }
}

/* Reads 16,383 cycles apart, then an interrupt that bears the cycle of the first. */
static GArray *decode_late_interrupt(unsigned reads)
{
    g_autoptr(GString) body = g_string_new(NULL);
    for (unsigned i = 0; i < reads; i++)
        g_string_append(body, "e0 11 0008 ff7f");
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint32_t back = (uint32_t)(EPOCH_CYCLES - (reads - 1) * UINT64_C(16383));
    g_string_append_printf(body, "da 10000000 20000000 %02x%02x%02x", (back & 0x7F) | 0x80,
                           (back >> 7 & 0x7F) | 0x80, back >> 14);
    add_frame(bytes, 0, body->str);
    add_frame(bytes, 1, "dd 00");
    return decode(FILTER_TAP_RETIRE, bytes->data, bytes->len, 7);
}

static void test_late_records_are_ordered_or_counted(void)
{
    g_autoptr(GArray) ordered = decode_late_interrupt(4);
    guint next = 1;
    assert_next(ordered, &next, (record){T + 16383, 0x20, 0x40, 0, RECORD_INTERRUPT, 0, 0});
    g_assert_cmpuint(ordered->len, ==, 6);

    g_autoptr(GArray) counted = decode_late_interrupt(10);
    next = 10;
    assert_next(counted, &next, (record){.cycle = T + 163830, .kind = RECORD_LOST, .value = 1});
}

/* Else it would end a call before that began, and the time would wrap round. */
static void test_one_tap_never_goes_back_in_time(void)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    add_frame(bytes, 0, "e0 11 0008 09 e0 22 0008 ffff7f e0 33 0008 02");
    add_frame(bytes, 1, "e0 44 0008 05");
    /* The next in sequence, but of the first epoch. */
    guint start = bytes->len;
    add_hex(bytes, "d7c7 0200 341200000000 e0 55 0008 7f de");
    uint32_t sum = GUINT32_TO_LE((uint32_t)crc32(0, bytes->data + start, bytes->len - start));
    g_byte_array_append(bytes, (const uint8_t *)&sum, sizeof sum);
    add_frame(bytes, 3, "dd 00");

    g_autoptr(GArray) found = decode(FILTER_TAP_BUS, bytes->data, bytes->len, 7);
    const record expected[] = {{T + 9, 0, 0x1000, 0x11, RECORD_READ, 1, 0},
                               {T + 9, 0, 0, 1, RECORD_LOST, 0, 0},
                               {T + 10, 0, 0x1000, 0x33, RECORD_READ, 1, 0},
                               {T + EPOCH_CYCLES + 5, 0, 0x1000, 0x44, RECORD_READ, 1, 0},
                               {T + EPOCH_CYCLES + 5, 0, 0, 1, RECORD_LOST, 0, 0},
                               {T + 3 * EPOCH_CYCLES, 0, 0, 0, RECORD_END, 0, 0}};
    for (guint next = 0; next < G_N_ELEMENTS(expected);)
        assert_next(found, &next, expected[next]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/whole", test_whole_in_any_pieces);
    g_test_add_func("/wire/cut-or-joined", test_cut_or_joined_at_every_byte);
    g_test_add_func("/wire/changed-or-dropped", test_every_byte_changed_or_dropped);
    g_test_add_func("/wire/missing-and-repeated", test_missing_and_repeated_frames);
    g_test_add_func("/wire/noise", test_noise_gives_no_record);
    g_test_add_func("/wire/contradiction", test_frames_that_contradict_the_filter);
    g_test_add_func("/wire/late", test_late_records_are_ordered_or_counted);
    g_test_add_func("/wire/back-in-time", test_one_tap_never_goes_back_in_time);
    return g_test_run();
}
