/* SPDX-License-Identifier: Apache-2.0 */
/* Copies four bytes in each turn, at any alignment. */
#include "copy.h"

void *copy_bytes(void *to, const void *from, size_t size_bytes)
{
    unsigned char *out = to;
    const unsigned char *in = from;
    for (; size_bytes >= 4; size_bytes -= 4, in += 4, out += 4) {
        out[0] = in[0];
        out[1] = in[1];
        out[2] = in[2];
        out[3] = in[3];
    }
    while (size_bytes-- > 0)
        *out++ = *in++;
    return to;
}
