/* SPDX-License-Identifier: Apache-2.0 */
/* A shift register's state after many steps, by repeated squaring. */
#include "host/shift_counter.h"

static uint64_t step(unsigned bits, uint64_t taps, uint64_t state)
{
    uint64_t carry = state >> (bits - 1);
    return state << 1 ^ carry << bits ^ carry * taps;
}

uint64_t shift_counter_at(unsigned bits, uint64_t taps, uint64_t steps)
{
    uint64_t state = 1;
    for (unsigned bit = bits; bit-- > 0;) {
        uint64_t square = 0;
        for (unsigned term = bits; term-- > 0;)
            square = step(bits, taps, square) ^ (state >> term & 1) * state;
        state = steps >> bit & 1 ? step(bits, taps, square) : square;
    }
    return state;
}
