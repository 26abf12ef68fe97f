/* SPDX-License-Identifier: Apache-2.0 */
/* The instructions that put a core to sleep: wfi, Arm's wfe, and LEON's write to %asr19. */
#pragma once

#include "extract/code.h"

#define SLEEP_RISCV_WFI 0x10500073U

/* Whether one of them ends just before this address. */
bool sleep_precedes(const image *img, const code *c, uint32_t address);

bool sleep_is_in(const image *img, const code *c);
