/* SPDX-License-Identifier: Apache-2.0 */
/* Constants in the whole of RV64's registers. A machine follows only their lower halves, and the
 * sign of mcause lies in the upper. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t value[32];
    uint32_t known; /* A mask. The zero register needs no bit. */
} wide_registers;

bool wide_read(const wide_registers *r, uint32_t number, uint64_t *value);
void wide_set(wide_registers *r, uint32_t number, bool known, uint64_t value);

/* Keeps in `r` what `other` agrees on. Returns whether that lost anything. */
bool wide_join(wide_registers *r, const wide_registers *other);

/* Runs an instruction that is no load or store. Returns the register that it may write, or 0. */
uint32_t wide_run(wide_registers *r, uint32_t word);

/* Whether the registers tell which way a branch goes. */
bool wide_decides(const wide_registers *r, uint32_t word, bool *taken);
