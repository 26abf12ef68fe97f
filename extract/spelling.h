/* SPDX-License-Identifier: Apache-2.0 */
/* How far a mistyped name is from another. */
#pragma once

#include <stddef.h>

/* Edits, with case ignored and a swap of neighbours counted as one. */
size_t spelling_distance(const char *a, const char *b);
