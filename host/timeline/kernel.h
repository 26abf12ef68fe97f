/* SPDX-License-Identifier: Apache-2.0 */
/* Where one image's kernel keeps its tasks: a profile, resolved to addresses. A trace stores it. */
#pragma once

#include "host/timeline/stage.h"

#include <jansson.h>

/* A member of the task structure. One that is not known has no size. */
typedef struct {
    uint32_t offset_bytes;
    uint32_t size_bytes;
} kernel_member;

/* It holds for a value whose bits in `mask` are from first to last. With no mask, it never does. */
typedef struct {
    uint32_t mask, first, last;
} kernel_test;

typedef enum {
    KERNEL_NAME_ARRAY,
    KERNEL_NAME_POINTER,
    KERNEL_NAME_PACKED, /* Four characters in an integer. */
} kernel_name_form;

typedef enum {
    KERNEL_TASK,        /* A task structure with static storage. */
    KERNEL_POOL,        /* Memory from which they may be taken. */
    KERNEL_MUTEX_ENTRY, /* After an arrival here, the running task's next wait is for a mutex... */
    KERNEL_MUTEX_EXIT,  /* ...unless it leaves from here first. */
    KERNEL_HANDLER,     /* An arrival here gives an interrupt's cause. */
} kernel_place_kind;

typedef struct {
    uint32_t kind; /* A kernel_place_kind. */
    uint32_t first, last;
} kernel_place;

struct kernel {
    char *name;
    char *idle; /* Patterns for the idle task's name, with commas between. */
    /* Why a task lacks these. `no_mutex` is NULL if waits for a mutex are seen. */
    char *no_jobs, *no_priority, *no_mutex;
    GArray *places; /* Of kernel_place. */

    /* All from here on are uint32_t. */
    uint32_t current; /* The address of the pointer to the running task. */
    uint32_t adopts_main;
    kernel_member task_name, priority, state, created;
    uint32_t name_form; /* A kernel_name_form. */
    uint32_t priority_signed, priority_shift, low_is_urgent;
    uint32_t created_target; /* At creation, `created` is pointed at this offset in its own task. */
    kernel_test ready, unsettled, mutex;
};

kernel *kernel_new(void);
kernel *kernel_copy(const kernel *k);
void kernel_free(kernel *k);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel, kernel_free)

static inline bool kernel_test_holds(const kernel_test *test, uint32_t value)
{
    return test->mask != 0 && (value & test->mask) >= test->first &&
           (value & test->mask) <= test->last;
}

/* Stops watching places of this kind, for a reason that then stands beside the empty columns.
 * Returns false if there were none. */
bool kernel_drop(kernel *k, kernel_place_kind kind, const char *reason);

json_t *kernel_to_json(const kernel *k);

/* NULL if the value is not of the right form. */
kernel *kernel_from_json(json_t *value);

/* Only plans: the call tracker itself follows tasks, since each has a stack. */
extern const stage kernel_stage;
