/* SPDX-License-Identifier: Apache-2.0 */
/* Gives and takes a counting semaphore, each with interrupts masked. */
#include <assert.h>
#include <stdbool.h>

#include <bystander.h>

static unsigned count;
static bool taken;

static unsigned mask_interrupts(void)
{
    unsigned status;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(status) : : "memory");
    return status;
}

static void restore_interrupts(unsigned status)
{
    __asm__ volatile("csrw mstatus, %0" : : "r"(status) : "memory");
}

void benchmarked_code(void)
{
    unsigned status = mask_interrupts();
    count++;
    restore_interrupts(status);

    status = mask_interrupts();
    taken = count > 0;
    count -= taken;
    restore_interrupts(status);
}

void finalization(void)
{
    assert(taken && count == 0);
}
