/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that read a stored trace share. */
#include "host/cli/traces.h"

#include "host/cli/cli.h"
#include "host/observe/point_table.h"
#include "host/report/tasks_table.h"
#include "host/timeline/kernel.h"

bool traces_conclude(const recording *r, const timeline_summary *summary, GError **error)
{
    const char *name = trace_file_name(recording_file(r));
    bool failed = false;
    const char *ending = recording_ending(r, &failed);
    if (failed)
        cli_note("%s: in this run, %s", name, ending);
    if (summary->skipped_records == 1 && point_table_is_filled(recording_setup(r)->img))
        cli_note("%s: the start of the run was not traced, and no figure includes it", name);
    else if (summary->skipped_records > 0)
        cli_note("%s: --start or --last left out the run's first %" G_GUINT64_FORMAT " records",
                 name, summary->skipped_records);
    if (timeline_check_complete(summary, error))
        return true;
    g_prefix_error(error, "%s is ", name);
    return false;
}

bool traces_conclude_failed(const recording *r, const timeline_summary *summary)
{
    g_autoptr(GError) lesser = NULL;
    if (!traces_conclude(r, summary, &lesser))
        cli_note("%s", lesser->message);
    return false;
}

taskset_options traces_task_options(const recording *r)
{
    const kernel *k = recording_setup(r)->kernel;
    return (taskset_options){.clock_hz = recording_origin_of(r)->clock_hz,
                             .unit_cycles = 1,
                             .low_is_urgent = k != NULL && k->low_is_urgent,
                             .partial = true};
}

taskset *traces_load_tasks(const char *path, const taskset_options *options, GError **error)
{
    taskset *set = taskset_load(path, options, error);
    for (guint i = 0; set != NULL && i < set->notes->len; i++)
        cli_note("%s: %s", path, (const char *)set->notes->pdata[i]);
    return set;
}

taskset *traces_load_deadlines(const char *path, const recording *r, GError **error)
{
    taskset_options options = traces_task_options(r);
    g_autoptr(taskset) set = traces_load_tasks(path, &options, error);
    if (set == NULL)
        return NULL;
    for (guint i = 0; i < set->tasks->len; i++)
        if (taskset_at(set, i)->cycles[TASK_DEADLINE] > 0)
            return g_steal_pointer(&set);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s gives no task a deadline or a period, so none could be missed", path);
    return NULL;
}

bool traces_write_tasks(const recording *r, const taskset *set, table_format format,
                        timeline_summary *summary, GError **error)
{
    const timeline_setup *setup = recording_setup(r);
    g_autoptr(GArray) rows = jobs_of(r, set, summary, error);
    if (rows == NULL ||
        !tasks_table_write(r, rows, summary->end_cycle - setup->first_cycle, stdout, format, error))
        return false;
    uint64_t misses = 0;
    for (guint i = 0; i < rows->len; i++)
        misses += g_array_index(rows, jobs_row, i).misses;
    g_autofree char *unjudged = jobs_describe_unjudged(rows, setup->roster);
    if (misses > 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "%" G_GUINT64_FORMAT " %s%s%s",
                    misses, misses == 1 ? "job missed its deadline" : "jobs missed their deadlines",
                    unjudged != NULL ? "; " : "", unjudged != NULL ? unjudged : "");
    else if (unjudged != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, unjudged);
    return misses == 0 && unjudged == NULL;
}
