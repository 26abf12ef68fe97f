/* SPDX-License-Identifier: Apache-2.0 */
/* Whether the address at which GCC marks a statement, or an inlined copy, runs as often as that. */
#pragma once

#include "extract/code.h"

/* Whether a branch that is not among `own` (of code_range: the code that the mark stands for) lies
 * between the mark and that code. `marks` (of uint32_t) has all of its marks. */
bool marks_is_astray(const code *c, uint32_t address, const GArray *own, const GArray *marks);
