/* SPDX-License-Identifier: Apache-2.0 */
/* link_tool bus|retire [STREAM]: with no stream, prints the commands that start a flow trace and
 * watch a range of data, in an observer of 256 points. With one, prints its records. Both the
 * commands and the stream are a byte a line, in hexadecimal. */
#include "host/trace/observer.h"
#include "host/trace/wire.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int print_commands(const filter *f)
{
    const observer_identity identity = {.points = 256, .ranges = 1, .retire_tap = true};
    g_autoptr(GByteArray) commands = g_byte_array_new();
    if (!observer_configure(commands, &identity, f, NULL))
        return EXIT_FAILURE;
    observer_start(commands, 0);
    for (guint i = 0; i < commands->len; i++)
        printf("%02x\n", commands->data[i]);
    return EXIT_SUCCESS;
}

static int print_records(const filter *f, const char *path)
{
    static const char *const kinds[] = {
        [RECORD_JUMP] = "jump",
        [RECORD_STEP] = "step",
        [RECORD_FETCH] = "fetch",
        [RECORD_INTERRUPT] = "interrupt",
        [RECORD_EXCEPTION] = "exception",
        [RECORD_READ] = "read",
        [RECORD_WRITE] = "write",
        [RECORD_LOST] = "lost",
        [RECORD_END] = "end",
    };
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return EXIT_FAILURE;
    g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", -1);
    g_autoptr(GByteArray) stream = g_byte_array_new();
    for (char **line = lines; *line; line++) {
        uint8_t byte = (uint8_t)strtoul(*line, NULL, 16);
        g_byte_array_append(stream, &byte, 1);
    }

    g_autoptr(wire_decoder) decoder = wire_decoder_new(f);
    size_t offset = 0;
    size_t used_bytes = 0;
    size_t count = 0;
    do {
        const record *r = NULL;
        used_bytes =
            wire_decode(decoder, stream->data + offset, stream->len - offset, true, &r, &count);
        offset += used_bytes;
        for (size_t i = 0; i < count; i++)
            printf("%s %" PRIu64 " %u %u %u %u %u\n", kinds[r[i].kind], r[i].cycle, r[i].from,
                   r[i].to, r[i].size_bytes, r[i].value, r[i].master);
    } while (used_bytes > 0 || count > 0);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    g_autoptr(filter) f =
        filter_new(strcmp(argv[1], "bus") == 0 ? FILTER_TAP_BUS : FILTER_TAP_RETIRE);
    filter_range data = {0x1000, 0x1FFF, FILTER_READ | FILTER_WRITE};
    g_array_append_val(f->ranges, data);
    f->flow = true;
    return argc == 2 ? print_commands(f) : print_records(f, argv[2]);
}
