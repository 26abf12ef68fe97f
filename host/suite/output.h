/* SPDX-License-Identifier: Apache-2.0 */
/* Splits a boot's console into each configuration's text and named buffers. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define OUTPUT_CONSOLE "console"

typedef struct {
    char *name;
    GByteArray *bytes;
} output;

/* Takes the next configuration from the `*left` bytes at `*at`. Returns an array that owns its
 * outputs: the console's text, then the buffers in order, less those that repeat the one before of
 * their name. `*sound` is false if its end is missing or a buffer is garbled. */
GPtrArray *output_take(const char **at, size_t *left, bool *sound);

/* An object with its sha1, bytes and lines. */
json_t *output_describe(const output *o);
