/* SPDX-License-Identifier: Apache-2.0 */
/* The array to sort, filled afresh for each iteration. */
#pragma once

#define INPUT_CAPACITY 4096

extern unsigned input[INPUT_CAPACITY];
