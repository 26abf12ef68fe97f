/* SPDX-License-Identifier: Apache-2.0 */
/* bystander merge: joins the shards of a run. */
#include "host/cli/cli.h"
#include "host/cli/outcome.h"
#include "host/results/merge.h"

static bool run(cli *c, GError **error)
{
    g_autofree char *output = NULL;
    gboolean force = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The result folder to make", "DIR"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace the results in it", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    if (!output) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "name the folder to make, with -o DIR");
        return false;
    }
    g_autoptr(folder) f =
        merge_shards(c->arguments, output, force ? FOLDER_REPLACE : FOLDER_KEEP, error);
    return f && outcome_report(f, c->format, error);
}

const cli_command cmd_merge = {
    .summary = "Join the shards of a run into one result folder",
    .usage = "DIR... -o DIR",
    .example = "bystander run sort.suite --shard 1/2 -o first\n"
               "bystander run sort.suite --shard 2/2 -o second\n"
               "bystander merge first second -o sort-results",
    .options = CLI_FORMAT,
    .min_arguments = 1,
    .max_arguments = -1,
    .run = run,
};
