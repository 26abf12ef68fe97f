/* SPDX-License-Identifier: Apache-2.0 */
/* What the kernel's task structures hold, by the image and the writes seen. */
#pragma once

#include "host/timeline/kernel.h"
#include "host/timeline/shadow.h"

typedef struct {
    const kernel *kernel;
    image *img;
    shadow *shadow;
    bool big_endian;
} task_memory;

/* Reads a member of at most eight bytes. Fails if any of them is not known. */
bool task_memory_read(task_memory *m, uint32_t task, kernel_member member, uint64_t *value);

/* Whether the writes to a task structure at this address are seen. */
bool task_memory_covers(const task_memory *m, uint32_t task);

/* Its own name; or if it is `nameless`, its variable's, else its address. The caller frees it. */
char *task_memory_name(task_memory *m, uint32_t task, bool *nameless);

bool task_memory_is_idle(const task_memory *m, const char *name);

/* Returns false, and leaves `priority` as it is, if that is not known. */
bool task_memory_read_priority(task_memory *m, uint32_t task, int32_t *priority);
