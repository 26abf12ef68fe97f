/* SPDX-License-Identifier: Apache-2.0 */
/* bystander run: builds and runs a suite of benchmarks. */
#include "host/cli/caveats.h"
#include "host/cli/cli.h"
#include "host/cli/outcome.h"
#include "host/cli/progress.h"
#include "host/report/summary.h"
#include "host/results/merge.h"
#include "host/suite/fault.h"
#include "host/suite/hooks.h"
#include "host/suite/run.h"
#include "host/suite/schedule.h"
#include "host/suite/slurm.h"
#include "host/suite/sources.h"

#include <inttypes.h>

enum {
    MAX_JOBS = 256,
    DEFAULT_TASKS = 16
};

typedef struct {
    char *output, *shard_text;
    suite_choice choice;
    gboolean dry_run, force, resume, slurm, stop_on_fail;
    int jobs;
    unsigned shard, shards;
} options;

static void options_clear(options *o)
{
    g_free(o->output);
    g_free(o->shard_text);
    g_strfreev(o->choice.sweeps);
    g_strfreev(o->choice.variants);
    g_strfreev(o->choice.sizes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse_shard(options *o, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(o->shard_text, "/", 2);
    guint64 shard, shards;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, FOLDER_MAX_SHARDS, &shards, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, shards, &shard, NULL))
        return SUITE_FAULT(error,
                           "--shard takes K/N, such as 2/4, with K from 1 to N and N up to %d",
                           FOLDER_MAX_SHARDS);
    o->shard = (unsigned)shard;
    o->shards = (unsigned)shards;
    return !o->slurm || SUITE_FAULT(error, "--slurm makes the shards itself; leave out --shard");
}

static bool parse_options(cli *c, options *o, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output,
         "The result folder (default: NAME-results)", "DIR"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &o->dry_run,
         "Check the suite and list its configurations", NULL},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &o->resume, "Finish the results in DIR", NULL},
        {"stop-on-fail", 0, 0, G_OPTION_ARG_NONE, &o->stop_on_fail, "End the run when a rule fails",
         NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace the results in DIR", NULL},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->choice.sweeps,
         "Run only this sweep; may be repeated", "NAME"},
        {"variant", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->choice.variants,
         "Run only this variant; may be repeated", "NAME"},
        {"size", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->choice.sizes,
         "Run this size, or all (default: default); may be repeated", "NAME"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &o->shard_text,
         "Run one of N shares, for 'bystander merge'", "K/N"},
        {"slurm", 0, 0, G_OPTION_ARG_NONE, &o->slurm,
         "Run as a Slurm job array of -j tasks (default: 16)", NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &o->jobs, "Boots at a time (default: all cores)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    o->jobs = INT_MIN;
    if (!cli_parse(c, entries, error) || (o->shard_text && !parse_shard(o, error)))
        return false;
    if (c->port && (o->slurm || o->jobs > 1))
        return SUITE_FAULT(error, "a board runs one boot at a time; with --port, leave out -j and "
                                  "--slurm, and give each further board a --shard");
    if (c->port && o->jobs == INT_MIN)
        o->jobs = 1;
    if (o->jobs == INT_MIN)
        o->jobs = o->slurm ? DEFAULT_TASKS : (int)MIN(g_get_num_processors(), MAX_JOBS);
    int most = o->slurm ? FOLDER_MAX_SHARDS : MAX_JOBS;
    if (o->jobs < 1 || o->jobs > most)
        return SUITE_FAULT(error, "-j takes a number from 1 to %d", most);
    if (o->stop_on_fail && o->slurm)
        return SUITE_FAULT(error, "--stop-on-fail cannot stop the tasks of --slurm; choose one");
    if (o->force && o->resume)
        return SUITE_FAULT(error, "--force replaces results and --resume keeps them; choose one");
    if (!o->output) {
        g_autofree char *name = g_path_get_basename(c->arguments[0]);
        char *dot = strrchr(name + 1, '.');
        o->output = g_strdup_printf("%.*s-results", (int)(dot ? dot - name : INT_MAX), name);
    }
    return true;
}

static void note_overridden_settings(const cli *c, const suite *s)
{
    for (char **typed = c->settings; typed && *typed; typed++) {
        g_autofree char *key = g_strstrip(g_ascii_strdown(*typed, (gssize)strcspn(*typed, "=")));
        unsigned told = 0;
        for (size_t i = 0; i < s->sweeps->len; i++) {
            const sweep *w = s->sweeps->pdata[i];
            const parameter *own = suite_sweep_find(w, key);
            if (own && own->line && own->line != told)
                cli_note("%s:%u: this sets %s itself, so --set %s does not apply there", s->path,
                         told = own->line, own->name, *typed);
        }
    }
}

/* A plan may be looked at on a machine that cannot run it, or before its code is written. */
static bool tolerate(const options *o, GError **fault, GError **error)
{
    if (!o->dry_run || ((*fault)->domain != G_FILE_ERROR &&
                        !g_error_matches(*fault, HOST_ERROR, HOST_ERROR_TARGET))) {
        g_propagate_error(error, g_steal_pointer(fault));
        return false;
    }
    cli_note("a real run would stop here: %s", (*fault)->message);
    g_clear_error(fault);
    return true;
}

static bool check_suite(suite *s, const options *o, GError **error)
{
    g_autoptr(GError) fault = NULL;
    return (sources_check(s, &fault) || tolerate(o, &fault, error)) &&
           suite_choose(s, &o->choice, error) &&
           (hooks_check(s, &fault) || tolerate(o, &fault, error));
}

static void note_descriptions(const suite *s)
{
    const parameter *told = NULL;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        const parameter *words = suite_sweep_find(w, "description");
        if (words && words != told)
            cli_note("%s.%s: %s", w->suite_name, w->name, parameter_string(words, 0));
        told = words;
    }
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

static folder_mode mode_of(const options *o)
{
    return o->force ? FOLDER_REPLACE : o->resume ? FOLDER_RESUME : FOLDER_KEEP;
}

static bool run_here(cli *c, const options *o, const suite *s, GError **error)
{
    GCancellable *cancel = cli_cancellable(c);
    g_autoptr(folder) f = folder_open(o->output, mode_of(o), error);
    if (!f)
        return false;
    progress bar = {0};
    capture_link busiest = {0};
    run_request request = {s,
                           f,
                           (unsigned)o->jobs,
                           o->shard,
                           o->shards,
                           cancel,
                           show_progress,
                           show_warning,
                           &bar,
                           o->stop_on_fail,
                           &busiest};
    bool ran = run_suite(&request, error);
    progress_hide(&bar);
    caveats_note_link(&busiest, "highest load in any boot");
    if (ran && o->shards)
        cli_note("shard %u/%u is in %s; 'bystander merge' joins the shards, and judges the results",
                 o->shard, o->shards, o->output);
    return ran && (o->shards || outcome_report(f, c->format, error));
}

static void add_options(GStrvBuilder *words, const char *name, char *const *values)
{
    for (; values && *values; values++) {
        g_autofree char *word = g_strconcat("--", name, "=", *values, NULL);
        g_strv_builder_add(words, word);
    }
}

/* What each task runs, before the options that make it a shard. */
static char **task_command(const cli *c, const options *o, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *path = g_canonicalize_filename(c->arguments[0], NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, self, "run", path, NULL);
    add_options(words, "sweep", o->choice.sweeps);
    add_options(words, "variant", o->choice.variants);
    add_options(words, "size", o->choice.sizes);
    add_options(words, "set", c->settings);
    add_options(words, "platform", (char *[]){c->platform, NULL});
    add_options(words, "sim", (char *[]){c->sim, NULL});
    add_options(words, "tap", (char *[]){c->tap, NULL});
    return g_strv_builder_end(words);
}

static bool run_on_slurm(cli *c, const options *o, unsigned tasks, GError **error)
{
    g_autofree char *whole = g_canonicalize_filename(o->output, NULL);
    g_autofree char *place = g_strconcat(whole, ".shards", NULL);
    g_autoptr(folder) f = folder_open(o->output, mode_of(o), error);
    g_auto(GStrv) command = f ? task_command(c, o, error) : NULL;
    if (!command || !slurm_prepare(place, mode_of(o), error) ||
        !slurm_run(command, tasks, place, cli_cancellable(c), error))
        return false;
    g_autoptr(GPtrArray) shards = g_ptr_array_new_null_terminated(tasks, g_free, TRUE);
    for (unsigned i = 1; i <= tasks; i++)
        g_ptr_array_add(shards, g_strdup_printf("%s/%u", place, i));
    g_clear_pointer(&f, folder_free);
    f = merge_shards((char **)shards->pdata, o->output, mode_of(o), error);
    return f && folder_remove_tree(place, error) && outcome_report(f, c->format, error);
}

static platform *open_platform(void *context, const char *name_or_path, GError **error)
{
    cli other = *(const cli *)context;
    other.platform = (char *)name_or_path;
    g_autoptr(platform) p = cli_platform(&other, error);
    if (!p || !p->port || p->has_loader || p->commands[PLATFORM_LOAD])
        return g_steal_pointer(&p);
    (void)SUITE_FAULT(
        error, "each boot needs its own image on the board; give platform %s a 'load' command",
        p->name);
    return NULL;
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    if (!parse_options(c, &o, error))
        return false;
    g_autoptr(platform) p = open_platform(c, c->platform, error);
    suite_targets targets = {p, open_platform, c};
    g_autoptr(suite) s = p ? suite_load(c->arguments[0], &targets, error) : NULL;
    run_size size;
    if (!s || !check_suite(s, &o, error) || !run_count(s, &size, error))
        return false;
    note_overridden_settings(c, s);
    if (o.dry_run && !print_plan(s, c->format, error))
        return false;
    note_descriptions(s);
    cli_note("%" PRIu64 " configuration%s, %" PRIu64 " build%s, %" PRIu64 " boot%s", s->count,
             plural(s->count), size.builds, plural(size.builds), size.boots, plural(size.boots));
    if (o.dry_run ||
        (o.slurm ? run_on_slurm(c, &o, (unsigned)MIN((uint64_t)o.jobs, size.boots), error)
                 : run_here(c, &o, s, error)))
        return true;
    if (g_cancellable_is_cancelled(c->cancel)) {
        g_clear_error(error);
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "interrupted; run again with --resume to finish %s", o.output);
    }
    return false;
}

const cli_command cmd_run = {
    .summary = "Build and run a suite of benchmarks, over all of its parameters",
    .usage = "SUITE [-o DIR] [--dry-run] [--resume] [-j N] [--shard K/N | --slurm]",
    .example = "bystander run sort.suite --dry-run\n"
               "bystander run sort.suite -o slow-memory --set wait_states=2",
    .options = CLI_FORMAT | CLI_TARGET,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
