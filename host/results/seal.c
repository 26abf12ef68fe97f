/* SPDX-License-Identifier: Apache-2.0 */
/* JSON objects whose last member is a check sum of their text. */
#include "host/results/seal.h"

#include <glib.h>
#include <libdeflate.h>
#include <string.h>

#define BLANK_SUM "00000000"
#define SUM_DIGITS (sizeof BLANK_SUM - 1)

/* Leaves out carriage returns, which Git and editors add. */
static void spell_sum(const char *text, const char *end, char digits[sizeof BLANK_SUM])
{
    uint32_t sum = 0;
    while (text < end) {
        const char *stop = memchr(text, '\r', (size_t)(end - text));
        sum = libdeflate_crc32(sum, text, (size_t)((stop ? stop : end) - text));
        text = stop ? stop + 1 : end;
    }
    g_snprintf(digits, sizeof BLANK_SUM, "%08" G_GINT32_MODIFIER "x", sum);
}

void seal_write(FILE *out, json_t *object, size_t flags)
{
    json_t *sealed = json_copy(object);
    json_object_del(sealed, SEAL_MEMBER);
    json_object_set_new(sealed, SEAL_MEMBER, json_string(BLANK_SUM));
    g_autofree char *text = json_dumps(sealed, flags);
    json_decref(sealed);
    char *place = strrchr(text, '"') - SUM_DIGITS, digits[sizeof BLANK_SUM];
    spell_sum(text, place, digits);
    memcpy(place, digits, SUM_DIGITS);
    fprintf(out, "%s\n", text);
}

bool seal_holds(const char *text)
{
    const char *quote = strrchr(text, '"');
    if (!quote || (size_t)(quote - text) < SUM_DIGITS)
        return false;
    char digits[sizeof BLANK_SUM], closers[2];
    spell_sum(text, quote - SUM_DIGITS, digits);
    return memcmp(quote - SUM_DIGITS, digits, SUM_DIGITS) == 0 &&
           sscanf(quote + 1, " %c %c", &closers[0], &closers[1]) == 1 && closers[0] == '}';
}
