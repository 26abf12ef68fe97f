/* SPDX-License-Identifier: Apache-2.0 */
/* Makes each iteration's input and checks its output, both outside the timed part. */
#include "input.h"

#include <assert.h>

#include <bystander.h>

unsigned input[INPUT_CAPACITY];
static unsigned state;

void initialization(void)
{
    assert(SIZE <= INPUT_CAPACITY);
    state = BYSTANDER_SEED;
}

void before_iteration(void)
{
    for (int i = 0; i < SIZE; i++)
        input[i] = bystander_random(&state);
}

void after_iteration(void)
{
    for (int i = 1; i < SIZE; i++)
        assert(input[i - 1] <= input[i]);
}
