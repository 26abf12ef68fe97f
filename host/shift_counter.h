/* SPDX-License-Identifier: Apache-2.0 */
/* The observer counts towards its limits with shift registers, which need no adder. */
#pragma once

#include <stdint.h>

/* What one of fewer than 64 `bits` holds `steps` after it held 1: x to that power, modulo x to the
 * `bits` plus the terms in `taps`. */
uint64_t shift_counter_at(unsigned bits, uint64_t taps, uint64_t steps);
