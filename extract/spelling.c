/* SPDX-License-Identifier: Apache-2.0 */
/* Edit distance over the first 127 bytes. */
#include "extract/spelling.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

size_t spelling_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 127
    };
    size_t rows[3][LONGEST + 1];
    size_t length_a = strnlen(a, LONGEST);
    size_t length_b = strnlen(b, LONGEST);
    for (size_t i = 0; i <= length_a; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= length_b; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            bool differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[length_a % 3][length_b];
}
