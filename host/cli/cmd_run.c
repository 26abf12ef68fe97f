/* SPDX-License-Identifier: Apache-2.0 */
/* bystander run: builds and runs a suite of benchmarks. */
#include "host/cli/cli.h"
#include "host/cli/progress.h"
#include "host/report/summary.h"
#include "host/results/draft.h"
#include "host/suite/fault.h"
#include "host/suite/run.h"
#include "host/suite/schedule.h"
#include "host/suite/sources.h"

#include <inttypes.h>

enum {
    MAX_JOBS = 256
};

typedef struct {
    char *output;
    char **sweeps;
    gboolean dry_run, force, resume;
    int jobs;
} options;

static void options_clear(options *o)
{
    g_free(o->output);
    g_strfreev(o->sweeps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse_options(cli *c, options *o, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output,
         "The result folder (default: NAME-results)", "DIR"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &o->dry_run,
         "Check the suite and list its configurations", NULL},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &o->resume, "Finish the results in DIR", NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace the results in DIR", NULL},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->sweeps,
         "Run only this sweep; may be repeated", "NAME"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &o->jobs, "Boots at a time (default: all cores)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    o->jobs = (int)MIN(g_get_num_processors(), MAX_JOBS);
    if (!cli_parse(c, entries, error))
        return false;
    if (o->jobs < 1 || o->jobs > MAX_JOBS)
        return SUITE_FAULT(error, "-j takes a number from 1 to %d", MAX_JOBS);
    if (o->force && o->resume)
        return SUITE_FAULT(error, "--force replaces results and --resume keeps them; choose one");
    if (!o->output) {
        g_autofree char *name = g_path_get_basename(c->arguments[0]);
        char *dot = strrchr(name + 1, '.');
        o->output = g_strdup_printf("%.*s-results", (int)(dot ? dot - name : INT_MAX), name);
    }
    return true;
}

static void note_overridden_settings(const cli *c, const suite *s, const platform *p)
{
    for (char **typed = c->settings; typed && *typed; typed++) {
        g_autofree char *key = g_strstrip(g_strndup(*typed, strcspn(*typed, "=")));
        const platform_setting *setting = platform_find_setting(p, key);
        for (size_t i = 0; setting && i < s->sweeps->len; i++) {
            const sweep *w = s->sweeps->pdata[i];
            const parameter *own = suite_sweep_find(w, setting->name);
            if (own && own->line)
                cli_note("%s:%u: sweep %s sets %s itself, so --set %s does not apply to it",
                         s->path, own->line, w->name, own->name, *typed);
        }
    }
}

/* A plan may be looked at before its code is written, so there a missing source is only noted. */
static bool check_suite(suite *s, const platform *p, const options *o, GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (!sources_check(s, p, &fault)) {
        if (!o->dry_run || fault->domain != G_FILE_ERROR) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        cli_note("a real run would stop here: %s", fault->message);
    }
    return !o->sweeps || suite_choose(s, o->sweeps, error);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static bool print_plan(const suite *s, table_format format, GError **error)
{
    g_autoptr(json_t) columns = schedule_columns(s);
    g_autoptr(summary_table) t = summary_new_plan(stdout, format, columns, s->count);
    bool writing = true;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        for (uint64_t configuration = 0; writing && configuration < w->count; configuration++) {
            g_autoptr(json_t) row = schedule_describe(w, configuration);
            writing = summary_add(t, row);
        }
    }
    return summary_finish(t, error);
}

static void show_progress(void *bar, run_stage stage, uint64_t done, uint64_t total)
{
    progress_show(bar, stage == RUN_BUILDING ? "building" : "running", done, total);
}

static void show_warning(void *bar, const char *compiler_output)
{
    progress_hide(bar);
    fputs(compiler_output, stderr);
}

static bool report(const cli *c, const options *o, const folder *f, GError **error)
{
    g_autofree char *path = folder_path(f, FOLDER_SUMMARY);
    g_autoptr(draft) csv = draft_new(path, error);
    g_autoptr(GString) notes = g_string_new(NULL);
    summary_verdict verdict = {.notes = notes}, again = {0};
    if (!csv || !summary_write(o->output, csv->file, TABLE_CSV, &verdict, error) ||
        !draft_publish(csv, error) || !summary_write(o->output, stdout, c->format, &again, error))
        return false;
    cli_note("times are in cycles; all columns are in %s", path);
    uint64_t bad = verdict.failed + verdict.unsound;
    if (bad)
        g_set_error(error, HOST_ERROR, verdict.failed ? HOST_ERROR_TARGET : HOST_ERROR_INCOMPLETE,
                    "%" PRIu64 " of %" PRIu64 " configuration%s did not pass:%s", bad,
                    verdict.configurations, plural(verdict.configurations), notes->str);
    return bad == 0;
}

static bool run_and_report(cli *c, const options *o, const suite *s, const platform *p,
                           GError **error)
{
    GCancellable *cancel = cli_cancellable(c);
    folder_mode mode = o->force ? FOLDER_REPLACE : o->resume ? FOLDER_RESUME : FOLDER_KEEP;
    g_autoptr(folder) f = folder_open(o->output, mode, error);
    if (!f)
        return false;
    progress bar = {0};
    run_request request = {s, p, f, (unsigned)o->jobs, cancel, show_progress, show_warning, &bar};
    bool ran = run_suite(&request, error);
    progress_hide(&bar);
    if (!ran && g_cancellable_is_cancelled(cancel)) {
        g_clear_error(error);
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "interrupted; run again with --resume to finish %s", o->output);
    }
    return ran && report(c, o, f, error);
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    if (!parse_options(c, &o, error))
        return false;
    g_autoptr(platform) p = cli_platform(c, error);
    g_autoptr(suite) s = p ? suite_load(c->arguments[0], p, error) : NULL;
    run_size size;
    if (!s || !check_suite(s, p, &o, error) || !run_count(s, &size, error))
        return false;
    note_overridden_settings(c, s, p);
    if (o.dry_run && !print_plan(s, c->format, error))
        return false;
    cli_note("%" PRIu64 " configuration%s, %" PRIu64 " build%s, %" PRIu64 " boot%s", s->count,
             plural(s->count), size.builds, plural(size.builds), size.boots, plural(size.boots));
    return o.dry_run || run_and_report(c, &o, s, p, error);
}

const cli_command cmd_run = {
    .summary = "Build and run a suite of benchmarks, over all of its parameters",
    .usage = "SUITE [-o DIR] [--dry-run] [--resume] [-j N]",
    .example = "bystander run sort.suite --dry-run\n"
               "bystander run sort.suite -o slow-memory --set wait_states=2",
    .options = CLI_FORMAT | CLI_TARGET,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
