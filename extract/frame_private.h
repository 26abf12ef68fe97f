/* SPDX-License-Identifier: Apache-2.0 */
/* What placing locals needs to know of frames. */
#pragma once

#include "extract/code.h"
#include "extract/frame.h"

/* How far below the CFA a register is in this code, prologue and epilogues aside. */
bool frame_register_depth(image *img, uint32_t reg, code_range range, int32_t *below_bytes);

/* The address of the instruction that ends at `address`, if it is a store; else `address`. */
uint32_t frame_store_before(image *img, uint32_t address);

/* Whether this code makes a pointer to the place that is so far from the CFA. */
bool frame_takes_address(image *img, code_range range, int32_t offset_bytes);

/* Where, from the CFA, the instruction that ends at `address` makes a register point. */
bool frame_pointer_before(image *img, uint32_t address, uint32_t reg, int32_t *offset_bytes);
