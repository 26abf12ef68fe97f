/* SPDX-License-Identifier: Apache-2.0 */
/* bystander check */
#include "host/cli/rules.h"
#include "host/cli/traces.h"

static bool check(const cli *c, const rules_options *o, GError **error)
{
    g_autoptr(recording) r = recording_open(c->arguments[1], error);
    g_autoptr(rule_set) set =
        r != NULL ? rule_set_load(c->arguments[0], recording_origin_of(r)->clock_hz, error) : NULL;
    timeline_summary summary;
    g_autoptr(checker) verdicts = set != NULL ? checker_play(set, r, &summary, error) : NULL;
    if (verdicts == NULL)
        return false;
    summary.left_out = NULL; /* A rule that names one of them has been refused. */
    if (rules_report(verdicts, recording_setup(r), o, stdout, c->format, error))
        return traces_conclude(r, &summary, error);
    return traces_conclude_failed(r, &summary);
}

static bool run(cli *c, GError **error)
{
    rules_options o = {0};
    gboolean force = FALSE;
    const GOptionEntry entries[] = {
        RULES_OPTION_ENTRIES(&o),
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace a JUnit file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    bool held = cli_parse(c, entries, error) &&
                rules_check_junit_place(&o, force, (const char *const *)c->arguments, error) &&
                check(c, &o, error);
    g_free(o.junit);
    return held;
}

const cli_command cmd_check = {
    .summary = "Check timing and temporal rules against a trace",
    .usage = "RULES RUN.trace",
    .example = "bystander check flight.rules run.trace --junit rules.xml",
    .options = CLI_FORMAT,
    .min_arguments = 2,
    .max_arguments = 2,
    .run = run,
};
