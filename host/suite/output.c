/* SPDX-License-Identifier: Apache-2.0 */
/* Splits a boot's console into each configuration's text and named buffers. */
#include "host/suite/output.h"

#include "target/bystander_plan.h"

#include <stdint.h>

static void output_free(gpointer data)
{
    output *o = data;
    g_free(o->name);
    g_byte_array_unref(o->bytes);
    g_free(o);
}

static output *add_output(GPtrArray *outputs, const char *name, size_t name_bytes)
{
    output *o = g_new(output, 1);
    *o = (output){g_strndup(name, name_bytes), g_byte_array_new()};
    g_ptr_array_add(outputs, o);
    return o;
}

static void drop_if_repeated(GPtrArray *outputs)
{
    const output *last = outputs->pdata[outputs->len - 1];
    for (size_t i = outputs->len - 1; i-- > 1;) {
        const output *o = outputs->pdata[i];
        if (!g_str_equal(o->name, last->name))
            continue;
        if (o->bytes->len == last->bytes->len &&
            (!o->bytes->len || !memcmp(o->bytes->data, last->bytes->data, o->bytes->len)))
            g_ptr_array_remove_index(outputs, outputs->len - 1);
        return;
    }
}

/* Reads "NAME:HEX". */
static bool add_buffer(GPtrArray *outputs, const char *at, const char *end)
{
    const char *digits = at;
    while (digits < end && (g_ascii_isalnum(*digits) || *digits == '_'))
        digits++;
    if (digits == at || digits == end || *digits != ':')
        return false;
    output *o = add_output(outputs, at, (size_t)(digits++ - at));
    for (; end - digits >= 2 && g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]);
         digits += 2) {
        uint8_t byte =
            (uint8_t)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
        g_byte_array_append(o->bytes, &byte, 1);
    }
    bool sound = digits == end && !g_str_equal(o->name, OUTPUT_CONSOLE);
    drop_if_repeated(outputs);
    return sound;
}

GPtrArray *output_take(const char **at, size_t *left, bool *sound)
{
    const size_t mark_bytes = strlen(BYSTANDER_FRAME_MARK);
    GPtrArray *outputs = g_ptr_array_new_with_free_func(output_free);
    GByteArray *text = add_output(outputs, OUTPUT_CONSOLE, strlen(OUTPUT_CONSOLE))->bytes;
    bool ended = false, garbled = false;
    while (*left > 0 && !ended) {
        const char *stop = *at + *left,
                   *mark = memmem(*at, *left, BYSTANDER_FRAME_MARK, mark_bytes);
        const char *end = mark ? memchr(mark, BYSTANDER_FRAME_END, (size_t)(stop - mark)) : NULL;
        g_byte_array_append(text, (const uint8_t *)*at, (unsigned)((end ? mark : stop) - *at));
        if (end && end == mark + mark_bytes)
            ended = true;
        else if (end)
            garbled |= !add_buffer(outputs, mark + mark_bytes, end);
        *at = end ? end + 1 : stop;
        *left = (size_t)(stop - *at);
    }
    *sound = ended && !garbled;
    return outputs;
}

json_t *output_describe(const output *o)
{
    const GByteArray *b = o->bytes;
    json_int_t lines = 0;
    for (size_t i = 0; i < b->len; i++)
        lines += b->data[i] == '\n' || i + 1 == b->len;
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA1, b->data, b->len);
    return json_pack("{ss sI sI}", "sha1", digest, "bytes", (json_int_t)b->len, "lines", lines);
}
