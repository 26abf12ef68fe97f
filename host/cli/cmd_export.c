/* SPDX-License-Identifier: Apache-2.0 */
/* bystander export */
#include "host/cli/cli.h"
#include "host/cli/options.h"
#include "host/cli/outputs.h"
#include "host/cli/traces.h"
#include "host/report/export/export.h"
#include "host/results/draft.h"

#include <glib/gstdio.h>
#include <inttypes.h>

static const char *const FORMATS[] = {[EXPORT_PERFETTO] = "perfetto",
                                      [EXPORT_CTF] = "ctf",
                                      [EXPORT_VCD] = "vcd",
                                      [EXPORT_BTF] = "btf",
                                      [EXPORT_GRASP] = "grasp",
                                      [EXPORT_CHEDDAR] = "cheddar",
                                      NULL};
#define CTF_STREAM "stream"
#define CTF_METADATA "metadata"

typedef struct {
    char *to, *output, *start, *end, *unit, *tasks;
    gboolean force;
} options;

static void clear_options(options *o)
{
    char *texts[] = {o->to, o->output, o->start, o->end, o->unit, o->tasks};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, clear_options)

static bool read_request(const options *o, const recording *r, export_request *request,
                         GError **error)
{
    int format = 0;
    if (!options_word("--to", o->to != NULL ? o->to : "", FORMATS, &format, error))
        return false;
    uint32_t clock_hz = recording_origin_of(r)->clock_hz;
    *request = (export_request){.format = (export_format)format, .last_cycle = UINT64_MAX};
    if (!options_time("--start", o->start, clock_hz, UNITS_UP, &request->first_cycle, error) ||
        !options_time("--end", o->end, clock_hz, UNITS_DOWN, &request->last_cycle, error) ||
        !options_time("--unit", o->unit, clock_hz, UNITS_EXACT, &request->unit_cycles, error))
        return false;
    if (request->last_cycle < request->first_cycle)
        return options_refuse(error,
                              "--end is before --start; both count from the release of reset");
    if (format != EXPORT_CHEDDAR && (o->unit != NULL || o->tasks != NULL))
        return options_refuse(error, "--unit and --tasks go only with --to cheddar");
    return o->unit == NULL || request->unit_cycles > 0 ||
           options_refuse(error, "--unit: give one cycle or more");
}

/* Readers take every file in the folder for a stream. */
static bool check_folder(const options *o, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(o->output, 0, error);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        bool ours = g_str_equal(name, CTF_STREAM) || g_str_equal(name, CTF_METADATA);
        if (!ours || !o->force) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s holds '%s' already: %s",
                        o->output, name,
                        ours ? "--force replaces it" : "CTF needs a folder of its own");
            return false;
        }
    }
    return folder != NULL;
}

/* `metadata_path` is NULL but for CTF. */
static bool write_files(const recording *r, export_request *request, const char *path,
                        const char *metadata_path, timeline_summary *summary, GError **error)
{
    g_autoptr(draft) out = draft_new(path, error);
    g_autoptr(draft) metadata =
        out != NULL && metadata_path != NULL ? draft_new(metadata_path, error) : NULL;
    if (out == NULL || (metadata_path != NULL && metadata == NULL))
        return false;
    request->out = out->file;
    request->metadata = metadata != NULL ? metadata->file : NULL;
    return export_write(r, request, summary, error) && draft_publish(out, error) &&
           (metadata == NULL || draft_publish(metadata, error));
}

static bool write_folder(const options *o, const recording *r, export_request *request,
                         timeline_summary *summary, GError **error)
{
    bool made = g_mkdir(o->output, 0777) == 0;
    g_autofree char *stream = g_build_filename(o->output, CTF_STREAM, NULL);
    g_autofree char *metadata = g_build_filename(o->output, CTF_METADATA, NULL);
    bool written =
        check_folder(o, error) && write_files(r, request, stream, metadata, summary, error);
    if (made && !written)
        g_rmdir(o->output);
    return written;
}

static bool deliver(const options *o, const char *trace, const recording *r,
                    export_request *request, timeline_summary *summary, GError **error)
{
    if (o->output == NULL || g_str_equal(o->output, "-")) {
        request->out = stdout;
        if (request->format == EXPORT_CTF)
            return options_refuse(error, "CTF is a folder: name it with -o");
        if (request->format == EXPORT_PERFETTO && isatty(STDOUT_FILENO))
            return options_refuse(error, "a Perfetto trace is binary: name a file with -o");
        return export_write(r, request, summary, error);
    }
    if (!OUTPUTS_CHECK_APART(o->output, error, trace, o->tasks))
        return false;
    if (request->format == EXPORT_CTF)
        return write_folder(o, r, request, summary, error);
    return trace_file_check_place(o->output, o->force, error) &&
           write_files(r, request, o->output, NULL, summary, error);
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o.to,
         "perfetto, ctf, vcd, btf, grasp or cheddar", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&o.output,
         "The file, or CTF's folder (default: standard output)", "PATH"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o.start, "Leave out what is earlier",
         "TIME"},
        {"end", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o.end, "Leave out what is later", "TIME"},
        {"unit", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o.unit, "Cheddar's unit of time", "TIME"},
        {"tasks", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o.tasks,
         "For Cheddar: only this file's tasks, by their ids", "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o.force, "Replace an export that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    g_autoptr(recording) r = recording_open(c->arguments[0], error);
    export_request request;
    if (r == NULL || !read_request(&o, r, &request, error))
        return false;
    taskset_options reading = traces_task_options(r);
    g_autoptr(taskset) set = o.tasks != NULL ? traces_load_tasks(o.tasks, &reading, error) : NULL;
    request.tasks = set;
    timeline_summary summary;
    if ((o.tasks != NULL && set == NULL) ||
        !deliver(&o, c->arguments[0], r, &request, &summary, error))
        return false;
    if (request.format == EXPORT_CHEDDAR && o.unit == NULL)
        cli_note("a unit of time is %" PRIu64 " cycle%s; --unit chooses another",
                 request.unit_cycles, request.unit_cycles == 1 ? "" : "s");
    return traces_conclude(r, &summary, error);
}

const cli_command cmd_export = {
    .summary = "Write a trace for Perfetto, GTKWave and other viewers",
    .usage = "RUN.trace --to FORMAT -o PATH",
    .example = "bystander export run.trace --to perfetto -o run.pftrace\n"
               "bystander export run.trace --to vcd --start 10ms --end 12ms -o run.vcd",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
