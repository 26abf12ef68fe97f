/* SPDX-License-Identifier: Apache-2.0 */
/* What instructions do besides breaking the flow of control. */
#pragma once

#include "extract/code.h"

typedef struct {
    uint32_t size_bytes;
    bool loads, stores; /* A load of several registers does not count. */
} instruction;

/* The instruction that starts at an address. Fails outside the executable sections. */
bool instructions_at(const image *img, uint32_t address, instruction *out);

/* Whether two images hold the same instructions at the same addresses. Their data may differ. */
bool instructions_equal(const image *a, const image *b);
