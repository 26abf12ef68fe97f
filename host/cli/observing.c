/* SPDX-License-Identifier: Apache-2.0 */
/* What `observe` and `replay` share: all but the source of the records. */
#include "host/cli/observing.h"

#include "host/cli/caveats.h"
#include "host/cli/on_chip.h"
#include "host/cli/options.h"
#include "host/cli/outputs.h"
#include "host/cli/rules.h"
#include "host/cli/traces.h"
#include "host/observe/point_file.h"
#include "host/observe/point_table.h"
#include "host/observe/replay.h"
#include "host/report/calls_table.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define DEFAULT_LIMIT "2s"

typedef struct {
    char **watch;
    char *points;
    char *output;
    char *duration;
    char *console;
    gboolean flow;
    gboolean tasks;
    char *kernel;
    gboolean force;
    char *rules;
    gboolean stop;
    rules_options verdicts;
    on_chip_options chip;
    int console_fd;
    bool own_points;
    bool replay;
    replay_source wave;
    timeline_refused refused;
} options;

static void options_clear(options *o)
{
    g_strfreev(o->watch);
    g_strfreev(o->refused.names);
    g_free(o->refused.reason);
    g_free(o->points);
    g_free(o->output);
    g_free(o->duration);
    g_free(o->console);
    g_free(o->kernel);
    g_free(o->rules);
    g_free(o->wave.path);
    g_free(o->wave.scope);
    g_strfreev(o->wave.choices);
    g_free(o->verdicts.junit);
    on_chip_clear(&o->chip);
    if (o->console_fd > STDERR_FILENO)
        close(o->console_fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse(cli *c, options *o, GError **error)
{
    const GOptionEntry console = {"console",
                                  0,
                                  0,
                                  G_OPTION_ARG_FILENAME,
                                  (void *)&o->console,
                                  "Write the firmware's output here, not to standard error",
                                  "FILE"};
    const GOptionEntry scope = {"scope",
                                0,
                                0,
                                G_OPTION_ARG_FILENAME,
                                (void *)&o->wave.scope,
                                "Look for the signals in this scope of the waveform",
                                "PATH"};
    const GOptionEntry signal = {"signal",
                                 0,
                                 0,
                                 G_OPTION_ARG_FILENAME_ARRAY,
                                 (void *)&o->wave.choices,
                                 "Name the signal for one of the observer's pins",
                                 "PIN=PATH"};
    const GOptionEntry chip[] = {ON_CHIP_OPTION_ENTRIES(&o->chip)};
    const GOptionEntry entries[] = {
        {"watch", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&o->watch,
         "What to watch; more selectors may follow", "SELECTOR"},
        {"points", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->points, "Watch the points in this file",
         "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&o->output, "Keep the trace",
         "RUN.trace"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->duration,
         o->replay ? "Stop after this much target time"
                   : "Stop after this much target time (without it, " DEFAULT_LIMIT
                     " counts as a hang)",
         "TIME"},
        {"flow", 0, 0, G_OPTION_ARG_NONE, &o->flow, "Trace every jump", NULL},
        {"tasks", 0, 0, G_OPTION_ARG_NONE, &o->tasks,
         "Follow tasks and interrupts in full, and print their table", NULL},
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->kernel,
         "The kernel's profile; by default, the one whose symbols the image has", "NAME|FILE|none"},
        {"rules", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->rules,
         "Watch what these rules name, and check them", "FILE"},
        {"stop-on-fail", 0, 0, G_OPTION_ARG_NONE, &o->stop, "End the run when a rule fails", NULL},
        RULES_OPTION_ENTRIES(&o->verdicts),
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace files that exist", NULL},
        o->replay ? scope : console,
        o->replay ? signal : chip[0],
        o->replay ? (GOptionEntry)G_OPTION_ENTRY_NULL : chip[1],
        chip[2],
        chip[3],
        chip[4],
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    if (o->replay) {
        o->wave.path = c->arguments[0];
        memmove((void *)c->arguments, (void *)(c->arguments + 1),
                c->argument_count-- * sizeof(char *));
    }
    if (o->rules == NULL && (o->stop || o->verdicts.junit != NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "--stop-on-fail and --junit need --rules FILE");
        return false;
    }
    return true;
}

/* With nothing else to watch, takes the selectors from the firmware's own point table. */
static bool choose_watch(const cli *c, options *o, const image *img, GError **error)
{
    if (o->watch != NULL || o->tasks || o->points != NULL || o->flow || o->rules != NULL)
        return true;
    o->own_points = !o->replay && c->argument_count == 1 && !on_chip_wanted(&o->chip) &&
                    point_table_is_filled(img);
    if (o->own_points)
        return point_table_read(img, NULL, &o->watch, error);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "nothing to watch: name functions with -w, as in -w main or -w '*'");
    return false;
}

static GPtrArray *resolve(const cli *c, options *o, const rule_set *rules, const platform *p,
                          image *img, GError **error)
{
    static const char *const everything[] = {"*@calls", NULL};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (o->watch != NULL || (o->flow && o->points == NULL))
        g_strv_builder_addv(builder,
                            o->watch != NULL ? (const char **)o->watch : (const char **)everything);
    g_strv_builder_addv(builder, (const char **)c->arguments + 1);
    g_auto(GStrv) selectors = g_strv_builder_end(builder);
    const char *const *names = (const char *const *)selectors;
    GPtrArray *objects = rules != NULL && !o->chip.alone ? bind_watch(rules, img, names, error)
                                                         : selector_resolve(img, names, error);
    if (objects != NULL && !o->chip.alone) /* Its table has no rows for refusals. */
        o->refused = observe_drop_refused(p, img, rules != NULL ? NULL : names, objects);
    return objects;
}

static bool read_limit(const options *o, observe_request *request, GError **error)
{
    request->limit_is_planned = o->duration != NULL;
    request->limit_cycles = UINT64_MAX;
    if (o->replay && o->duration == NULL)
        return true;
    if (!options_time("--for", o->duration != NULL ? o->duration : DEFAULT_LIMIT,
                      request->platform->clock_hz, UNITS_UP, &request->limit_cycles, error))
        return false;
    return request->limit_cycles > 0 || options_refuse(error, "--for: give a time above zero");
}

static bool check_apart(const cli *c, const options *o, const char *output, const char *other,
                        GError **error)
{
    return OUTPUTS_CHECK_APART(output, error, other, c->arguments[0], o->wave.path, o->points,
                               o->rules);
}

static bool open_console(options *o, GError **error)
{
    if (o->console == NULL)
        return true;
    if (!trace_file_check_place(o->output, o->force, error) ||
        (g_file_test(o->console, G_FILE_TEST_IS_REGULAR) &&
         !trace_file_check_place(o->console, o->force, error)))
        return false;
    o->console_fd = open(o->console, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (o->console_fd < 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s: cannot create it: %s", o->console,
                    g_strerror(errno));
    return o->console_fd >= 0;
}

/* Standard output holds one table, unless it is for people to read. */
static bool report_rules(const cli *c, const options *o, live_check *rules, const recording *r,
                         GError **error)
{
    if (rules == NULL || rules->checker == NULL)
        return true;
    FILE *out = c->format == TABLE_ALIGNED ? stdout : stderr;
    fputc('\n', out);
    if (rules->stopped)
        cli_note("a rule failed, so the run was stopped");
    return live_check_finish(rules, error) && rules_report(rules->checker, recording_setup(r),
                                                           &o->verdicts, out, TABLE_ALIGNED, error);
}

static bool load_rules(const cli *c, const options *o, const platform *p, rule_set **set,
                       GError **error)
{
    if (o->rules == NULL)
        return true;
    if (check_apart(c, o, o->verdicts.junit, o->console, error) &&
        rules_check_junit_place(&o->verdicts, o->force, (const char *const[]){o->output, NULL},
                                error))
        *set = rule_set_load(o->rules, p->clock_hz, error);
    return *set != NULL;
}

/* What was traced is printed however the run ended; the gravest fault is the command's error. */
static bool observe(const cli *c, const options *o, const observe_request *request,
                    const rule_set *set, GError **error)
{
    capture_outcome outcome = {.ending = CAPTURE_EXITED};
    g_autoptr(GError) failure = NULL;
    g_autoptr(recording) r = o->replay ? replay_run(request, &o->wave, &failure)
                                       : observe_run(request, &outcome, &failure);
    timeline_summary summary = {0};
    g_autoptr(GError) lesser = NULL;
    bool held = r != NULL &&
                (o->chip.alone ||
                 (o->tasks ? traces_write_tasks(r, NULL, c->format, &summary, &lesser)
                           : calls_table_write(r, stdout, c->format, &summary, &lesser))) &&
                report_rules(c, o, request->rules, r, &lesser) &&
                (request->chip == NULL ||
                 on_chip_report(&o->chip, request->chip, set, &o->verdicts, c->format, &lesser));
    if (!o->chip.alone)
        caveats_note_link(&outcome.link, "load");
    if (r != NULL && o->own_points)
        cli_note("the firmware set the points, so no figure includes what ran before that");
    if (request->rules != NULL)
        live_check_clear(request->rules); /* It borrows from the recording. */
    if (held && timeline_check_complete(&summary, &lesser) && failure == NULL) {
        if (outcome.ending != CAPTURE_CANCELLED) {
            if (outcome.ending == CAPTURE_LIMIT || outcome.ending == CAPTURE_STOPPED)
                cli_note("%s", recording_ending(r, NULL));
            return true;
        }
        g_set_error_literal(&lesser, HOST_ERROR, HOST_ERROR_INCOMPLETE, recording_ending(r, NULL));
    }
    if (failure != NULL && lesser != NULL)
        cli_note("%s", lesser->message);
    if (failure != NULL && outcome.ending == CAPTURE_LIMIT && !request->limit_is_planned)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "%s: say how long to run with --for",
                    failure->message);
    else
        g_propagate_error(error, g_error_copy(failure != NULL ? failure : lesser));
    return false;
}

bool observing_run(cli *c, bool replay, GError **error)
{
    g_auto(options) o = {.replay = replay, .console_fd = STDERR_FILENO};
    g_autoptr(platform) p = parse(c, &o, error) ? cli_platform(c, error) : NULL;
    if (p != NULL && replay && p->port != NULL) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "replay needs no board; leave out --port");
        return false;
    }
    g_autoptr(image) img = p != NULL ? image_load(c->arguments[0], error) : NULL;
    if (img == NULL || !choose_watch(c, &o, img, error) || !observe_check_isa(p, img, error))
        return false;
    g_autoptr(rule_set) set = NULL;
    if (!load_rules(c, &o, p, &set, error))
        return false;
    g_autoptr(GPtrArray) objects = resolve(c, &o, set, p, img, error);
    observe_request request = {.platform = p,
                               .img = img,
                               .objects = objects,
                               .refused = o.refused,
                               .flow = o.flow,
                               .own_points = o.own_points,
                               .kernel = o.kernel,
                               .tasks = o.tasks,
                               .place = {.path = o.output, .replace = o.force}};
    if (objects == NULL || (o.points != NULL && !point_file_load(o.points, img, objects, error)) ||
        !read_limit(&o, &request, error) || !check_apart(c, &o, o.output, o.console, error) ||
        !check_apart(c, &o, o.console, NULL, error))
        return false;
    g_autoptr(chip_program) chip =
        on_chip_wanted(&o.chip) ? on_chip_compile(&o.chip, &request, objects, set, o.stop, error)
                                : NULL;
    if ((on_chip_wanted(&o.chip) && chip == NULL) || !open_console(&o, error))
        return false;
    request.chip = chip;
    caveats_note(objects, false);
    request.console_fd = o.console_fd;
    request.cancel = cli_cancellable(c);
    live_check rules = {.set = set, .stop = o.stop ? request.cancel : NULL};
    request.rules = set != NULL && !o.chip.alone && o.chip.last == NULL ? &rules : NULL;
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    if (o.chip.alone) {
        request.objects = nothing;
        request.kernel = "none";
    }
    return observe(c, &o, &request, set, error);
}
