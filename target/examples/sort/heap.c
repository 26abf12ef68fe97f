/* SPDX-License-Identifier: Apache-2.0 */
/* Heapsort: n log n, whatever the input. */
#include "input.h"

#include <bystander.h>

/* Puts `value` in the heap of `size` elements, at `place` or below. */
static void sift(unsigned value, int place, int size)
{
    for (int child = 2 * place + 1; child < size; child = 2 * place + 1) {
        if (child + 1 < size && input[child + 1] > input[child])
            child++;
        if (input[child] <= value)
            break;
        input[place] = input[child];
        place = child;
    }
    input[place] = value;
}

void benchmarked_code(void)
{
    int size = SIZE;
    for (int place = size / 2 - 1; place >= 0; place--)
        sift(input[place], place, size);
    while (--size > 0) {
        unsigned last = input[size];
        input[size] = input[0];
        sift(last, 0, size);
    }
}
