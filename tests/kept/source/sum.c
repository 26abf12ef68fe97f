/* SPDX-License-Identifier: Apache-2.0 */
/* A benchmark whose time grows with N. */
#include <bystander.h>

volatile int total;

void benchmarked_code(void)
{
    for (int i = 0; i < N; i++)
        total += i;
}
