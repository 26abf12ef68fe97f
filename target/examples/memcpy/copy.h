/* SPDX-License-Identifier: Apache-2.0 */
/* Replacements for memcpy. */
#pragma once

#include <stddef.h>

void *copy_bytes(void *to, const void *from, size_t size_bytes);
void *copy_words(void *to, const void *from, size_t size_bytes);
