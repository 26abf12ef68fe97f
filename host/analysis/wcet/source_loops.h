/* SPDX-License-Identifier: Apache-2.0 */
/* The loops of a C or C++ source file, with their loopbound pragmas. Macros are not expanded. */
#pragma once

#include "extract/image.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t first, last;           /* Lines, of the whole statement. */
    uint32_t test_first, test_last; /* Lines of the parentheses that hold its condition. */
    bool body_first;                /* No test comes before the body: do, for (;;), while (1). */
    bool endless;                   /* It has no test at all. */
    bool empty;                     /* Its body is ; or {}. */
    bool after_macro;               /* A macro stands before it, and may hold a pragma. */
    bool hides;           /* A statement on the lines of its test may be a macro, and so a loop. */
    uint32_t pragma_line; /* Or 0. */
    bool pragma_sound;    /* It is of the right form. */
    uint64_t min, max;
} source_loop;

/* Returns an array of source_loop, an outer loop before its inner ones; or NULL if the file cannot
 * be read. With a `folder`, it looks there first, for the longest end of `path` that exists.
 * The symbols of `img` tell calls from macros. */
GArray *source_loops_load(const char *path, const char *folder, const image *img);
