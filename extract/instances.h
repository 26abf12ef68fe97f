/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the objects of one type. */
#pragma once

#include "extract/image.h"

/* The address, as a uint32_t, of each object with static storage whose type is this one ("struct
 * task", "TCB_t"): variables, their elements and their members. Empty without DWARF. */
GArray *instances_find(image *img, const char *type);
