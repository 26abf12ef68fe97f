/* SPDX-License-Identifier: Apache-2.0 */
/* Three quadratic sorts, on every order of five values. */
#include "study.h"

#define COUNT 5

KERNEL void insertion_sort(int *values)
{
#pragma loopbound min 4 max 4
    for (int next = 1; next < COUNT; next++) {
        int value = values[next];
        int place = next;
#pragma loopbound min 0 max 4
        while (place > 0 && values[place - 1] > value) {
            values[place] = values[place - 1];
            place--;
        }
        values[place] = value;
    }
}

KERNEL void bubble_sort(int *values)
{
#pragma loopbound min 1 max 4
    for (int end = COUNT - 1; end > 0; end--) {
        bool sorted = true;
#pragma loopbound min 1 max 4
        for (int i = 0; i < end; i++) {
            int left = values[i];
            if (left > values[i + 1]) {
                values[i] = values[i + 1];
                values[i + 1] = left;
                sorted = false;
            }
        }
        if (sorted)
            break;
    }
}

KERNEL void selection_sort(int *values)
{
#pragma loopbound min 4 max 4
    for (int first = 0; first < COUNT - 1; first++) {
        int least = first;
#pragma loopbound min 1 max 4
        for (int i = first + 1; i < COUNT; i++) {
            if (values[i] < values[least])
                least = i;
        }
        int value = values[least];
        values[least] = values[first];
        values[first] = value;
    }
}

static void sort_trial(void (*sort)(int *), unsigned input)
{
    int values[COUNT] = {0};
    for (unsigned i = 1; i < COUNT; input /= ++i) {
        unsigned place = input % (i + 1);
        values[i] = values[place];
        values[place] = (int)i;
    }
    sort(values);
    for (int i = 0; i < COUNT; i++)
        assert(values[i] == i);
}

void insertion_sort_trial(unsigned input)
{
    sort_trial(insertion_sort, input);
}

void bubble_sort_trial(unsigned input)
{
    sort_trial(bubble_sort, input);
}

void selection_sort_trial(unsigned input)
{
    sort_trial(selection_sort, input);
}
