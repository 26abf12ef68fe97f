/* SPDX-License-Identifier: Apache-2.0 */
/* A variable's value as a cell of a table. */
#pragma once

#include "extract/value.h"
#include "host/report/table.h"

/* Numbers stay numbers; enumerators and pointers are text. `img` names the pointers. */
void value_cell(table *t, const value_field *field, uint64_t value, image *img);
