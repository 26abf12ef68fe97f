/* SPDX-License-Identifier: Apache-2.0 */
/* Where a function's frame is. The canonical frame address (CFA) is the stack pointer just before
 * the call. Each answer holds just before the instruction at `address` runs. */
#pragma once

#include "extract/image.h"

/* CFA = register + offset. */
typedef struct {
    uint32_t base; /* A register, by its DWARF number. */
    int32_t offset_bytes;
} frame_rule;

/* What DWARF's call-frame information says. Fails where it says nothing, or something else. */
bool frame_rule_at(image *img, uint32_t address, frame_rule *rule);

/* CFA less the stack pointer. At a call site, the callee's CFA is that far below the caller's (on
 * SPARC, ask for the instruction that the call returns to). It needs no DWARF. Fails where the code
 * does not fix it: past alloca, a variable-length array or a realignment, or on a new stack. */
bool frame_size_at(image *img, uint32_t address, uint32_t *size_bytes);
