/* SPDX-License-Identifier: Apache-2.0 */
/* Timer wake-up latency: by how much a sleep overruns. */
#include "load.h"

#include <soc.h>

#include <bystander.h>

void initialization(void)
{
    load_start();
}

void before_iteration(void)
{
    load_pause();
}

void benchmarked_code(void)
{
    kernel_sleep_until(soc_time() + INTERVAL);
}
