/* SPDX-License-Identifier: Apache-2.0 */
/* What each allocator gives the workloads. */
#pragma once

#include <stddef.h>

void *allocate(size_t size_bytes);

/* Takes NULL too. */
void release(void *memory);
