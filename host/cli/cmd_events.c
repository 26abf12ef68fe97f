/* SPDX-License-Identifier: Apache-2.0 */
/* bystander events */
#include "host/cli/cli.h"
#include "host/cli/traces.h"
#include "host/report/events_table.h"

static bool run(cli *c, GError **error)
{
    if (!cli_parse(c, NULL, error))
        return false;
    g_autoptr(recording) r = recording_open(c->arguments[0], error);
    timeline_summary summary;
    return r != NULL && events_table_write(r, stdout, c->format, &summary, error) &&
           traces_conclude(r, &summary, error);
}

const cli_command cmd_events = {
    .summary = "Print a trace's events, in order",
    .usage = "RUN.trace",
    .example = "bystander events run.trace --format csv",
    .options = CLI_FORMAT,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
