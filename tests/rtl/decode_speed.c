/* SPDX-License-Identifier: Apache-2.0 */
/* Prints how many millions of records the decoder gives in a CPU second, on random nested calls. */
#include "host/trace/wire.h"
#include "host/trace/wire_format.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zlib.h>

enum {
    FUNCTIONS = 256,
    FUNCTION_BYTES = 64,
    SITES = 2, /* In each function, 16 bytes apart. */
    FRAMES = 20000,
};

static void put(GByteArray *bytes, uint64_t value, unsigned size_bytes)
{
    value = GUINT64_TO_LE(value);
    g_byte_array_append(bytes, (const uint8_t *)&value, size_bytes);
}

/* With `regular`, every function calls down to a fixed depth. Without, a coin decides. */
static void add_frame(GByteArray *bytes, unsigned n, bool regular, GRand *random)
{
    guint start = bytes->len;
    put(bytes, WIRE_SYNC_0 | WIRE_SYNC_1 << 8 | (uint64_t)n << 16, 4);
    put(bytes, n, 6);
    put(bytes, WIRE_HEAD_WHOLE + WIRE_WHOLE_INTERRUPT, 1);
    put(bytes, (uint64_t)(n % FUNCTIONS * FUNCTION_BYTES / 2) << 32, 8);
    put(bytes, 0, 1);

    unsigned calls_made[WIRE_FRAME_RECORDS] = {0};
    unsigned depth = 0;
    for (unsigned i = 1; i < WIRE_FRAME_RECORDS; i++) {
        bool calls = calls_made[depth] < SITES && depth < 8 && (regular || g_rand_boolean(random));
        if (depth == 0) {
            put(bytes, calls_made[0] == 0 ? 6 : 62, 1);
            calls_made[0] = 1;
            calls_made[++depth] = 0;
        } else if (calls) {
            put(bytes, 6, 1);
            calls_made[depth]++;
            calls_made[++depth] = 0;
        } else {
            put(bytes, WIRE_TARGET_RETURN << WIRE_DISTANCE_BITS | 10, 1);
            depth--;
        }
        put(bytes, g_rand_int(random) % 100, 1);
    }
    put(bytes, WIRE_HEAD_CLOSE, 1);
    put(bytes, crc32(0, bytes->data + start, bytes->len - start), 4);
}

int main(int argc, char **argv)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(filter) f = filter_new(FILTER_TAP_BUS);
    for (uint32_t site = 0; site < FUNCTIONS * SITES; site++) {
        filter_point point = {
            .address = site / SITES * FUNCTION_BYTES + site % SITES * 16 + 12,
            .target = g_rand_int(random) % FUNCTIONS * FUNCTION_BYTES,
            .flags = FILTER_FROM | FILTER_DIRECT | FILTER_CALL,
        };
        g_array_append_val(f->points, point);
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (unsigned n = 0; n < FRAMES; n++)
        add_frame(bytes, n, argc > 1 && g_str_equal(argv[1], "regular"), random);

    g_autoptr(wire_decoder) d = wire_decoder_new(f);
    size_t total = 0;
    clock_t start = clock();
    for (size_t done = 0, count = 0; done < bytes->len; total += count) {
        const record *records = NULL;
        done += wire_decode(d, bytes->data + done, bytes->len - done, false, &records, &count);
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%.1f\n", (double)total / seconds / 1e6);
    return total == (size_t)FRAMES * WIRE_FRAME_RECORDS ? EXIT_SUCCESS : EXIT_FAILURE;
}
