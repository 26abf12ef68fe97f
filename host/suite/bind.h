/* SPDX-License-Identifier: Apache-2.0 */
/* Binds parameters to firmware: macros for the compiler, and a plan to patch into the image. */
#pragma once

#include "host/suite/schedule.h"

/* The text of bystander_parameters.h. Only `comp` values appear in it. */
char *bind_header(const sweep *w, uint64_t configuration);

/* The register of the setting that the target steps, or 0. */
uint32_t bind_stepped_register(const sweep *w);

/* The number of keys in the name space. */
size_t bind_key_count(const sweep *w);

/* Room for any boot's plan. It is rounded up, so that like sweeps share an image. */
size_t bind_plan_cells(const sweep *w);

/* The bytes of a boot's plan, as target/bystander_plan.h lays it out, for a little-endian target
 * with 32-bit pointers that has it at `address`. */
GBytes *bind_plan(const boot *b, uint32_t address);
