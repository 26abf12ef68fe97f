/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the name that a mistyped one was meant to be. */
#include "host/nearest.h"

#include "extract/spelling.h"

#include <glib.h>
#include <string.h>

const char *nearest_name(const char *typed, const char *const *names)
{
    const char *best = NULL;
    size_t limit = MAX(2, strlen(typed) / 3) + 1;
    for (; *names; names++) {
        size_t edits = spelling_distance(typed, *names);
        if (edits < limit) {
            limit = edits;
            best = *names;
        }
    }
    return best;
}
