/* SPDX-License-Identifier: Apache-2.0 */
/* bystander stats */
#include "host/cli/cli.h"
#include "host/cli/traces.h"
#include "host/report/calls_table.h"

static bool write_tasks(const cli *c, const recording *r, const char *deadlines,
                        timeline_summary *summary, GError **error)
{
    g_autoptr(taskset) set = deadlines != NULL ? traces_load_deadlines(deadlines, r, error) : NULL;
    if (deadlines != NULL && set == NULL)
        return false;
    g_autoptr(GError) fault = NULL;
    if (traces_write_tasks(r, set, c->format, summary, &fault))
        return true;
    if (g_error_matches(fault, HOST_ERROR, HOST_ERROR_INCOMPLETE))
        traces_conclude_failed(r, summary);
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

static bool run(cli *c, GError **error)
{
    gboolean tasks = FALSE;
    g_autofree char *deadlines = NULL;
    const GOptionEntry entries[] = {
        {"tasks", 0, 0, G_OPTION_ARG_NONE, &tasks, "Print each task's and interrupt's jobs", NULL},
        {"deadlines", 0, 0, G_OPTION_ARG_FILENAME, (void *)&deadlines,
         "The same, and count the misses of this task file's deadlines", "TASKS.csv"},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    g_autoptr(recording) r = recording_open(c->arguments[0], error);
    timeline_summary summary;
    return r != NULL &&
           (tasks || deadlines != NULL
                ? write_tasks(c, r, deadlines, &summary, error)
                : calls_table_write(r, stdout, c->format, &summary, error)) &&
           traces_conclude(r, &summary, error);
}

const cli_command cmd_stats = {
    .summary = "Print each watched function's calls and times",
    .usage = "RUN.trace",
    .example = "bystander stats run.trace --format csv",
    .options = CLI_FORMAT,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
