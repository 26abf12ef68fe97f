/* SPDX-License-Identifier: Apache-2.0 */
/* bystander compare */
#include "host/cli/cli.h"
#include "host/cli/outputs.h"
#include "host/report/compare/changes_table.h"
#include "host/report/markup.h"

static bool compare(const cli *c, const changes_options *options, const char *junit, GError **error)
{
    g_autoptr(json_t) old = baseline_load(c->arguments[0], error);
    g_autoptr(json_t) new = old != NULL ? baseline_load(c->arguments[1], error) : NULL;
    g_autoptr(changes) found = new != NULL ? changes_find(old, new, options, error) : NULL;
    if (found == NULL || (junit != NULL && !changes_save_junit(found, junit, error)) ||
        !changes_table_write(found, stdout, c->format, error))
        return false;
    for (guint i = 0; i < found->notes->len; i++) {
        g_autofree char *text = markup_visible(found->notes->pdata[i]);
        cli_note("%s", text);
    }
    g_autofree char *fault = changes_fault(found);
    if (fault != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, fault);
    return fault == NULL;
}

static bool run(cli *c, GError **error)
{
    g_autofree char *max_regress = NULL, *junit = NULL, *save = NULL;
    gboolean allow_unlike = FALSE, force = FALSE;
    const GOptionEntry entries[] = {
        {"max-regress", 0, 0, G_OPTION_ARG_FILENAME, (void *)&max_regress,
         "Exit with 1 if a mean or a maximum grew by more: 2%, 10cycles", "LIMIT"},
        {"allow-unlike", 0, 0, G_OPTION_ARG_NONE, &allow_unlike,
         "Compare across platforms, settings, taps and clocks", NULL},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, (void *)&junit, "Write JUnit XML too", "FILE"},
        {"save", 0, 0, G_OPTION_ARG_FILENAME, (void *)&save,
         "Write one run's figures as a small baseline", "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace a file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    if (save != NULL ? c->argument_count != 1 || max_regress != NULL || junit != NULL
                     : c->argument_count != 2) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "give OLD and NEW to compare them, or one RUN and only --save FILE");
        return false;
    }
    const char *output = save != NULL ? save : junit;
    if (output != NULL && (!OUTPUTS_CHECK_APART(output, error, c->arguments[0], c->arguments[1]) ||
                           !trace_file_check_place(output, force, error)))
        return false;
    if (save == NULL)
        return compare(c, &(changes_options){max_regress, allow_unlike != FALSE}, junit, error);
    g_autoptr(json_t) baseline = baseline_load(c->arguments[0], error);
    return baseline != NULL && baseline_save(baseline, save, error);
}

const cli_command cmd_compare = {
    .summary = "Show what changed between two runs, and gate on regressions",
    .usage = "OLD NEW [--max-regress LIMIT] | RUN --save FILE",
    .example = "bystander compare old.trace new.trace\n"
               "bystander compare results --save baseline.json\n"
               "bystander compare baseline.json results --max-regress 2% --junit timing.xml",
    .options = CLI_FORMAT,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = run,
};
