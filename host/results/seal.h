/* SPDX-License-Identifier: Apache-2.0 */
/* JSON objects whose last member is a check sum of their text. docs/results.md specifies it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#define SEAL_MEMBER "crc32"

/* Writes an object with json_dumps's `flags`, and a line feed. */
void seal_write(FILE *out, json_t *object, size_t flags);

/* Whether this is such a text, unchanged but for its line ends. */
bool seal_holds(const char *text);
