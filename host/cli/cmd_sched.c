/* SPDX-License-Identifier: Apache-2.0 */
/* bystander sched */
#include "host/analysis/cheddar.h"
#include "host/cli/cli.h"
#include "host/cli/options.h"
#include "host/cli/outputs.h"
#include "host/cli/traces.h"
#include "host/report/sched_table.h"
#include "host/results/draft.h"

static const char *const POLICIES[] = {[TASKSET_FP] = "fp", [TASKSET_EDF] = "edf", NULL};
static const char *const PROTOCOLS[] = {
    [SCHED_INHERITANCE] = "inheritance", [SCHED_CEILING] = "ceiling", NULL};
static const char *const URGENT_ENDS[] = {"high", "low", NULL};

typedef struct {
    char *policy, *protocol, *urgent, *trace, *clock, *unit, *output, *events, *start;
    gboolean force;
} options;

static void options_clear(options *o)
{
    char *texts[] = {o->policy, o->protocol, o->urgent, o->trace, o->clock,
                     o->unit,   o->output,   o->events, o->start};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse(cli *c, options *o, GError **error)
{
    const GOptionEntry entries[] = {
        {"policy", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->policy,
         "Fixed priorities (the default), or earliest deadline first", "fp|edf"},
        {"trace", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->trace,
         "Take what the file lacks from this trace, and check the model against it", "RUN.trace"},
        {"protocol", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->protocol,
         "How locks bound blocking; by default, inheritance", "inheritance|ceiling"},
        {"urgent", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->urgent,
         "Which priority runs first; by default, as in the trace's kernel, or high", "high|low"},
        {"clock", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->clock,
         "For times with a unit; by default, the trace's or the reference SoC's", "FREQUENCY"},
        {"unit", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->unit,
         "The unit of time in Cheddar's files; by default, a cycle", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&o->output,
         "Also write the set for Cheddar", "SET.xmlv3"},
        {"events", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->events,
         "Compare this Cheddar event table with the trace, in place of the analysis", "TABLE.xml"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->start,
         "Lay that table at the first release from this time on", "TIME"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace a file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    const char *fault = o->events != NULL && o->trace == NULL   ? "--events needs --trace"
                        : o->start != NULL && o->events == NULL ? "--start needs --events"
                        : o->clock != NULL && o->trace != NULL
                            ? "the trace gives the clock: leave out --clock"
                            : NULL;
    if (fault != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, fault);
    return fault == NULL &&
           OUTPUTS_CHECK_APART(o->output, error, c->arguments[0], o->trace, o->events) &&
           trace_file_check_place(o->output, o->force, error);
}

static bool read_times(const cli *c, const options *o, taskset_options *reading, GError **error)
{
    if (!options_frequency("--clock", o->clock, &reading->clock_hz, error))
        return false;
    if (reading->clock_hz == 0) {
        g_autoptr(platform) reference = cli_platform(c, error);
        if (reference == NULL)
            return false;
        reading->clock_hz = reference->clock_hz;
    }
    uint64_t unit = 1;
    if (!options_time("--unit", o->unit, reading->clock_hz, UNITS_EXACT, &unit, error))
        return false;
    if (unit == 0 || unit > TASKSET_MAX_CYCLES)
        return options_refuse(error, "--unit: give from 1 to 2^52 cycles");
    reading->unit_cycles = (int64_t)unit;
    return true;
}

static bool save(const taskset *set, const char *path, int64_t unit_cycles, GError **error)
{
    g_autoptr(draft) d = draft_new(path, error);
    if (d == NULL || !cheddar_write_tasks(set, unit_cycles, d->file, error) ||
        !draft_publish(d, error))
        return false;
    for (guint i = 0; set->policy == TASKSET_EDF && i < set->tasks->len; i++)
        if (taskset_at(set, i)->background)
            cli_note("%s: '%s' is only load, and its deadline only gives it its turn; pass over "
                     "any miss that Cheddar finds for it",
                     path, taskset_at(set, i)->name);
    return true;
}

static bool compare(const cli *c, const taskset *set, const options *o, int64_t unit_cycles,
                    const recording *r, GError **error)
{
    uint64_t start_cycle = 0;
    if (!options_time("--start", o->start, recording_origin_of(r)->clock_hz, UNITS_UP, &start_cycle,
                      error))
        return false;
    g_autoptr(GArray) slots = cheddar_load_schedule(o->events, set, error);
    g_autoptr(GArray) differences =
        slots != NULL ? sched_trace_compare(set, slots, start_cycle, unit_cycles, r, error) : NULL;
    return differences != NULL &&
           sched_table_write_differences(set, differences, stdout, c->format, error);
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    if (!parse(c, &o, error))
        return false;
    g_autoptr(recording) r = o.trace != NULL ? recording_open(o.trace, error) : NULL;
    if (o.trace != NULL && r == NULL)
        return false;
    taskset_options reading = r != NULL ? traces_task_options(r) : (taskset_options){0};
    int policy = -1;
    int protocol = SCHED_INHERITANCE;
    int low = reading.low_is_urgent;
    if (!options_word("--policy", o.policy, POLICIES, &policy, error) ||
        !options_word("--protocol", o.protocol, PROTOCOLS, &protocol, error) ||
        !options_word("--urgent", o.urgent, URGENT_ENDS, &low, error) ||
        !read_times(c, &o, &reading, error))
        return false;
    reading.low_is_urgent = low != 0;
    g_autoptr(taskset) set = traces_load_tasks(c->arguments[0], &reading, error);
    if (set == NULL)
        return false;
    if (policy >= 0)
        set->policy = (taskset_policy)policy;

    timeline_summary summary;
    g_autoptr(GArray) rows = r != NULL ? sched_trace_complete(set, r, &summary, error) : NULL;
    if (r != NULL && rows == NULL)
        return false;
    sched_add_blocking(set, (sched_protocol)protocol);
    if (o.output != NULL && !save(set, o.output, reading.unit_cycles, error))
        return false;
    bool held = o.events != NULL
                    ? compare(c, set, &o, reading.unit_cycles, r, error)
                    : sched_table_write(set, r, rows, reading.clock_hz, stdout, c->format, error);
    if (r == NULL)
        return held;
    return held ? traces_conclude(r, &summary, error) : traces_conclude_failed(r, &summary);
}

const cli_command cmd_sched = {
    .summary = "Find each task's worst response time, and check it against a trace",
    .usage = "TASKS.csv",
    .example = "bystander sched tasks.csv --policy edf\n"
               "bystander sched tasks.csv --trace run.trace",
    .options = CLI_FORMAT,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
