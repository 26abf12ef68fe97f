/* SPDX-License-Identifier: Apache-2.0 */
/* Insertion sort: quadratic, with little overhead. */
#include "input.h"

#include <bystander.h>

void benchmarked_code(void)
{
    int size = SIZE;
    for (int next = 1; next < size; next++) {
        unsigned value = input[next];
        int place = next;
        for (; place > 0 && input[place - 1] > value; place--)
            input[place] = input[place - 1];
        input[place] = value;
    }
}
