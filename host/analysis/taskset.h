/* SPDX-License-Identifier: Apache-2.0 */
/* A set of periodic or sporadic tasks on one processor. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TASKSET_MAX_TASKS 10000
#define TASKSET_MAX_FILE_BYTES ((size_t)16 << 20)
#define TASKSET_MAX_CYCLES ((int64_t)1 << 52)

typedef enum {
    TASK_WCET,
    TASK_PERIOD,
    TASK_DEADLINE,
    TASK_JITTER,
    TASK_BLOCKING,
    TASK_OFFSET, /* Of the first release. It is carried along: analysis takes the worst one. */
    TASK_TIMES,
} task_time;

extern const char *const TASK_TIME_NAMES[TASK_TIMES];

typedef struct {
    char *name;
    char *id; /* In a Cheddar file, or NULL. */
    int64_t cycles[TASK_TIMES];
    bool given[TASK_TIMES];
    int64_t urgency;         /* The greater runs first. */
    int64_t *section_cycles; /* By lock: its longest critical section. NULL if there are none. */
    bool background;         /* It delays the others, and is not judged itself. */
    bool unlisted; /* It is in the background, and came from the trace and not from a file. */
} task_spec;

typedef enum {
    TASKSET_FP,
    TASKSET_EDF,
} taskset_policy;

typedef struct {
    GArray *tasks; /* Of task_spec. */
    size_t lock_count;
    taskset_policy policy;
    GPtrArray *notes; /* Of text: what the file holds that was not used. */
} taskset;

typedef struct {
    uint32_t clock_hz;
    int64_t unit_cycles; /* A Cheddar file's unit of time. */
    bool low_is_urgent;  /* In a table's `priority`. */
    bool partial;        /* `wcet` and `period` may be missing. */
} taskset_options;

taskset *taskset_new(void);
void taskset_free(taskset *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(taskset, taskset_free)

/* Reads a table or a Cheddar file, by its content. A missing deadline is the period. */
G_GNUC_WARN_UNUSED_RESULT taskset *taskset_load(const char *path, const taskset_options *options,
                                                GError **error);

static inline task_spec *taskset_at(const taskset *set, size_t index)
{
    return &g_array_index(set->tasks, task_spec, index);
}

task_spec *taskset_find(const taskset *set, const char *name);

/* Refuses an empty or repeated name, and a set that is full. Valid until the next is added. */
G_GNUC_WARN_UNUSED_RESULT task_spec *taskset_add(taskset *set, const char *name, GError **error);

/* Refuses a time that is too long, or zero where that makes no sense. */
G_GNUC_WARN_UNUSED_RESULT bool taskset_give(task_spec *task, task_time which,
                                            unsigned __int128 cycles, GError **error);
