/* SPDX-License-Identifier: Apache-2.0 */
/* A set of periodic or sporadic tasks on one processor. */
#include "host/analysis/taskset.h"

#include "host/analysis/cheddar.h"
#include "host/analysis/taskset_table.h"
#include "host/error.h"
#include "host/text.h"

const char *const TASK_TIME_NAMES[TASK_TIMES] = {"wcet",   "period",   "deadline",
                                                 "jitter", "blocking", "offset"};

static void clear_task(void *element)
{
    task_spec *task = element;
    g_free(task->name);
    g_free(task->id);
    g_free(task->section_cycles);
}

taskset *taskset_new(void)
{
    taskset *set = g_new0(taskset, 1);
    set->tasks = g_array_new(FALSE, TRUE, sizeof(task_spec));
    g_array_set_clear_func(set->tasks, clear_task);
    set->notes = g_ptr_array_new_with_free_func(g_free);
    return set;
}

void taskset_free(taskset *set)
{
    if (set == NULL)
        return;
    g_array_unref(set->tasks);
    g_ptr_array_unref(set->notes);
    g_free(set);
}

task_spec *taskset_find(const taskset *set, const char *name)
{
    for (guint i = 0; i < set->tasks->len; i++)
        if (strcmp(taskset_at(set, i)->name, name) == 0)
            return taskset_at(set, i);
    return NULL;
}

task_spec *taskset_add(taskset *set, const char *name, GError **error)
{
    if (*name == '\0') {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "the task has no name");
    } else if (taskset_find(set, name) != NULL) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "'%s' is listed twice", name);
    } else if (set->tasks->len >= TASKSET_MAX_TASKS) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "a set may have at most %d tasks",
                    TASKSET_MAX_TASKS);
    } else {
        task_spec task = {.name = g_strdup(name), .urgency = -(int64_t)set->tasks->len};
        g_array_append_val(set->tasks, task);
        return taskset_at(set, set->tasks->len - 1);
    }
    return NULL;
}

bool taskset_give(task_spec *task, task_time which, unsigned __int128 cycles, GError **error)
{
    if (cycles > TASKSET_MAX_CYCLES || (cycles == 0 && which <= TASK_DEADLINE)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "the %s of '%s' must be %s",
                    TASK_TIME_NAMES[which], task->name,
                    cycles == 0 ? "at least one cycle" : "at most 2^52 cycles");
        return false;
    }
    task->cycles[which] = (int64_t)cycles;
    task->given[which] = true;
    return true;
}

taskset *taskset_load(const char *path, const taskset_options *options, GError **error)
{
    g_autofree char *text = text_load(path, TASKSET_MAX_FILE_BYTES, error);
    if (text == NULL)
        return NULL;
    g_autoptr(taskset) set = taskset_new();
    bool read = text[strspn(text, " \t\n")] == '<'
                    ? cheddar_read_tasks(set, text, options->unit_cycles, error)
                    : taskset_table_read(set, text, options, error);
    if (read && set->tasks->len == 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "it lists no task");
    if (!read || set->tasks->len == 0) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    for (guint i = 0; i < set->tasks->len; i++) {
        task_spec *task = taskset_at(set, i);
        if (!task->given[TASK_DEADLINE])
            task->cycles[TASK_DEADLINE] = task->cycles[TASK_PERIOD];
    }
    return g_steal_pointer(&set);
}
