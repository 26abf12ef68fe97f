/* SPDX-License-Identifier: Apache-2.0 */
/* Interrupt latency: from a DMA transfer's last write to its handler, and on to the waiting task.
 */
#include "load.h"

#include <soc.h>

#include <bystander.h>

#define MOST_WORDS 1280

MARK(woken)

static uint32_t source[MOST_WORDS];
struct {
    uint32_t body[MOST_WORDS - 1], last;
} arrival;

void soc_device_handler(uint32_t source_number)
{
    (void)source_number;
    SOC_REG(SOC_DMA_STATUS) = 0;
    kernel_signal_from_interrupt(&main_task, 1);
}

void initialization(void)
{
    load_start();
    SOC_REG(SOC_PLIC_PRIORITY(SOC_SOURCE_DMA)) = 1;
    SOC_REG(SOC_PLIC_ENABLE) |= 1U << SOC_SOURCE_DMA;
}

void benchmarked_code(void)
{
    uint32_t words = MOST_WORDS - load_random();
    SOC_REG(SOC_DMA_SOURCE) = (uintptr_t)source;
    SOC_REG(SOC_DMA_DESTINATION) = (uintptr_t)&arrival + sizeof(uint32_t) * (MOST_WORDS - words);
    SOC_REG(SOC_DMA_WORDS) = words;
    kernel_wait(1);
    woken();
}
