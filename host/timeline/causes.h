/* SPDX-License-Identifier: Apache-2.0 */
/* Names interrupts by their cause. Each function returns an index into the roster. */
#pragma once

#include "host/timeline/timeline.h"

typedef struct causes causes;

/* Borrows both. */
causes *causes_new(const timeline_setup *setup, roster *all);
void causes_free(causes *c);

/* Of a vector or handler. A vector that only jumps is named after where it leads. */
uint16_t causes_of_code(causes *c, uint32_t address);

/* Of the number that the interrupt controller gave. */
uint16_t causes_of_claim(causes *c, uint32_t source);
