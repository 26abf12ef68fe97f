/* SPDX-License-Identifier: Apache-2.0 */
/* Edit distance, without regard to letter case. */
#include "host/nearest.h"

#include <glib.h>
#include <string.h>

static size_t distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *nearest_name(const char *typed, const char *const *names)
{
    const char *best = NULL;
    size_t limit = MAX(2, strlen(typed) / 3) + 1;
    for (; *names; names++) {
        size_t edits = distance(typed, *names);
        if (edits < limit) {
            limit = edits;
            best = *names;
        }
    }
    return best;
}
