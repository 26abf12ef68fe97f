/* SPDX-License-Identifier: Apache-2.0 */
/* bystander report */
#include "host/cli/options.h"
#include "host/cli/outputs.h"
#include "host/cli/rules.h"
#include "host/cli/traces.h"
#include "host/report/html/folder_report.h"
#include "host/report/html/trace_report.h"

typedef struct {
    char *output, *parts, *title;
    char *rules, *deadlines, *annotations, *sources, *probability, **plots, **functions;
    char *relative_to, **fixed;
    gboolean force, covered_only;
} options;

static void options_clear(options *o)
{
    char *texts[] = {o->output,      o->parts,   o->title,       o->rules,      o->deadlines,
                     o->annotations, o->sources, o->probability, o->relative_to};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(o->plots);
    g_strfreev(o->functions);
    g_strfreev(o->fixed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse(cli *c, options *o, GError **error)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, one, (void *)&o->output, "The file to write", "REPORT.html"},
        {"parts", 0, 0, one, (void *)&o->parts,
         "Also save each plot as SVG, and each table as CSV, Markdown, TeX and dataref", "DIR"},
        {"title", 0, 0, one, (void *)&o->title, "The heading (default: the input's name)", "TEXT"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace files that exist", NULL},
        {"fix", 0, 0, many, (void *)&o->fixed,
         "Sweeps: hold a parameter here (default: as in the worst case)", "NAME=VALUE"},
        {"relative-to", 0, 0, one, (void *)&o->relative_to,
         "Sweeps: divide the variants by this one (default: the first)", "VARIANT"},
        {"plot", 0, 0, many, (void *)&o->plots,
         "Traces: plot the objects that match (default: the busiest)", "PATTERN"},
        {"rules", 0, 0, one, (void *)&o->rules, "Traces: check these rules", "FILE"},
        {"deadlines", 0, 0, one, (void *)&o->deadlines,
         "Traces: count the misses of this task file's deadlines", "TASKS.csv"},
        {"wcet", 0, 0, many, (void *)&o->functions, "Traces: add this function's worst case",
         "FUNCTION"},
        {"annotations", 0, 0, one, (void *)&o->annotations, "Traces: as for wcet", "FILE"},
        {"covered-only", 0, 0, G_OPTION_ARG_NONE, &o->covered_only, "Traces: as for wcet", NULL},
        {"sources", 0, 0, one, (void *)&o->sources, "Traces: as for wcet", "DIR"},
        {"probability", 0, 0, one, (void *)&o->probability, "Traces: as for wcet", "P"},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    return o->output != NULL || options_refuse(error, "name the report with -o REPORT.html");
}

static bool check_places(const char *input, const options *o, GError **error)
{
    if (!OUTPUTS_CHECK_APART(o->output, error, input, o->rules, o->deadlines, o->annotations,
                             o->parts) ||
        !trace_file_check_place(o->output, o->force, error))
        return false;
    if (o->parts == NULL)
        return true;
    if (!OUTPUTS_CHECK_APART(o->parts, error, input))
        return false;
    g_autoptr(GDir) folder = g_dir_open(o->parts, 0, NULL);
    if (o->force || folder == NULL || g_dir_read_name(folder) == NULL)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s is not empty; --force replaces the files in it that have the parts' names",
                o->parts);
    return false;
}

static bool report_folder(const char *path, const options *o, page *p, GString *faults,
                          GError **error)
{
    if (o->plots || o->rules || o->deadlines || o->functions || o->annotations || o->sources ||
        o->probability || o->covered_only)
        return options_refuse(error,
                              "--plot, --rules, --deadlines and the options of wcet are for a "
                              "trace; a result folder holds one for each boot");
    g_autoptr(results) r = results_open(path, error);
    return r != NULL &&
           folder_report(p, r, &(sweep_section_options){o->fixed, o->relative_to}, faults, error);
}

static bool report_trace(const char *path, const options *o, page *p, GString *faults,
                         GError **error)
{
    g_autoptr(recording) r = recording_open(path, error);
    if (r == NULL)
        return false;
    if (o->fixed || o->relative_to)
        return options_refuse(error, "--fix and --relative-to are for a result folder");
    trace_report_options wanted = {
        .plots = o->plots,
        .functions = o->functions,
        .wcet = {.recordings = &r, .recording_count = 1, .covered_only = o->covered_only}};
    if (!wcet_take_options(&wanted.wcet, o->probability, o->sources, error))
        return false;
    g_autoptr(rule_set) rules = NULL;
    g_autoptr(taskset) deadlines = NULL;
    g_autoptr(GPtrArray) annotations = NULL;
    if ((o->rules && !(rules = rule_set_load(o->rules, recording_origin_of(r)->clock_hz, error))) ||
        (o->deadlines && !(deadlines = traces_load_deadlines(o->deadlines, r, error))) ||
        (o->annotations && !(annotations = facts_load(o->annotations, error))))
        return false;
    wanted.rules = rules;
    wanted.deadlines = deadlines;
    wanted.wcet.facts = annotations;
    timeline_summary summary;
    if (!trace_report(p, r, &wanted, &summary, faults, error))
        return false;
    g_autoptr(GError) missing = NULL;
    if (!traces_conclude(r, &summary, &missing))
        g_string_append_printf(faults, "%s\n", missing->message);
    return true;
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    if (!parse(c, &o, error) || !check_places(c->arguments[0], &o, error))
        return false;
    const char *input = c->arguments[0];
    bool is_folder = g_file_test(input, G_FILE_TEST_IS_DIR);
    g_autofree char *whole = g_canonicalize_filename(input, NULL),
                    *name = g_path_get_basename(whole);
    g_autoptr(page) p = page_new(o.title ? o.title : name,
                                 is_folder ? "Benchmark results" : "A trace of one run", o.parts);
    g_autoptr(GString) faults = g_string_new(NULL);
    if (!(is_folder ? report_folder : report_trace)(input, &o, p, faults, error) ||
        !page_save(p, o.output, error))
        return false;
    cli_note("wrote %s", o.output);
    if (faults->len > 0)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, g_strchomp(faults->str));
    return faults->len == 0;
}

const cli_command cmd_report = {
    .summary = "Write a result folder or a trace as one HTML file with plots",
    .usage = "DIR|RUN.trace -o REPORT.html",
    .example = "bystander report copy-results -o copy.html\n"
               "bystander report run.trace --rules flight.rules --parts figures -o run.html",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
