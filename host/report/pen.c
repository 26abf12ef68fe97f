/* SPDX-License-Identifier: Apache-2.0 */
/* An output buffer for many short pieces. */
#include "host/report/pen.h"

#include <errno.h>

#define TENS(t) t "0" t "1" t "2" t "3" t "4" t "5" t "6" t "7" t "8" t "9"
const char PEN_PAIRS[201] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5") TENS("6")
    TENS("7") TENS("8") TENS("9");

label *label_new(const char *text)
{
    size_t size_bytes = strlen(text);
    label *l = g_malloc0(sizeof *l + size_bytes + PEN_SHORT_BYTES);
    l->size_bytes = size_bytes;
    memcpy(l->bytes, text, size_bytes + 1);
    return l;
}

void pen_grow(pen *p, size_t bytes)
{
    size_t used_bytes = pen_used(p), size_bytes = 2 * (used_bytes + bytes);
    p->start = g_realloc(p->start, size_bytes);
    p->at = p->start + used_bytes;
    p->end = p->start + size_bytes;
}

void pen_flush(pen *p)
{
    if (p->failure == 0 && fwrite(p->start, 1, pen_used(p), p->out) != pen_used(p))
        p->failure = errno;
    p->at = p->start;
}

void pen_printf(pen *p, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    p->at = put_bytes(pen_room(p, strlen(text)), text, strlen(text));
}
