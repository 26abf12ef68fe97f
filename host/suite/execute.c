/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one boot, and stores its traces, samples and results in its sweep's folder. */
#include "host/suite/execute.h"

#include "host/error.h"
#include "host/observe/observe.h"
#include "host/results/boot_files.h"
#include "host/results/collect.h"
#include "host/results/draft.h"
#include "host/results/seal.h"
#include "host/suite/bind.h"
#include "host/suite/boot_rules.h"
#include "host/suite/build.h"
#include "host/suite/output.h"
#include "host/suite/verdict.h"

#include <inttypes.h>

typedef struct {
    boot rest; /* The steps that have no result yet. */
    const firmware *fw;
    const folder *f;
    const hooks *hooks;
    FILE *results;
    uint64_t limit_cycles;
    bool stop_on_fail;
    capture_link *busiest;
    json_t *lines; /* Of the latest run of the target. They wait until its files are whole. */
} execution;

/* How a run of the target ended. */
typedef struct {
    capture_outcome outcome;
    GError *failure; /* Of the firmware, or NULL. */
    measure_outcome measured;
    GMappedFile *console; /* Of a framed sweep. */
    boot_rules rules;
} ending;

static void ending_clear(ending *end)
{
    g_clear_error(&end->failure);
    boot_rules_clear(&end->rules);
    g_clear_pointer(&end->console, g_mapped_file_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ending, ending_clear)

static char *path_of(const folder *f, const boot *b, const char *suffix)
{
    g_autofree char *root = folder_path(f, NULL);
    return folder_boot_path(root, b->sweep->results, b->sweep->first + b->first, suffix);
}

bool execute_is_done(const folder *f, const boot *b)
{
    g_autofree char *path = path_of(f, b, "jsonl");
    if (collect_count(path) != b->steps)
        return false;
    g_autofree char *hurt = boot_files_find_hurt(path);
    return hurt == NULL;
}

/* Stores the result of the first step that has none. */
static void store_step(execution *e, json_t *line)
{
    json_array_append(e->lines, line);
    e->rest.first += e->rest.stride;
    e->rest.steps--;
}

static bool write_lines(const execution *e, GError **error)
{
    g_autofree char *place = folder_path(e->f, e->rest.sweep->results);
    json_t *first = json_array_get(e->lines, 0);
    if (first && !boot_files_note(place, first, error))
        return false;
    for (size_t i = 0; i < json_array_size(e->lines); i++)
        seal_write(e->results, json_array_get(e->lines, i), JSON_COMPACT);
    json_array_clear(e->lines);
    return true;
}

static void store_failed(execution *e, uint64_t boot_start, const ending *end)
{
    g_autoptr(GError) loss = NULL;
    g_autoptr(json_t) line = verdict_new(e->fw, e->rest.first, boot_start);
    if (end->measured.overdue || end->outcome.ending == CAPTURE_LIMIT) {
        g_autofree char *note =
            g_strdup_printf("it was still running after %" PRIu64 " cycles; if that is no "
                            "hang, raise the suite's timeout",
                            e->rest.sweep->timeout_cycles);
        verdict_set(line, "failed", note);
    } else if (end->failure) {
        verdict_set(line, "failed", end->failure->message);
    } else if (!timeline_check_complete(&end->measured.summary, &loss)) {
        verdict_set(line, "incomplete", loss->message);
    } else {
        verdict_set(line, "failed", "the firmware exited before the loop was done");
    }
    store_step(e, line);
}

/* Runs the target from the first step that has no result. */
static recording *observe_rest(const execution *e, const platform *target, ending *end,
                               GError **error)
{
    g_autofree char *trace = path_of(e->f, &e->rest, "trace");
    g_autofree char *console_path = path_of(e->f, &e->rest, "console.txt");
    g_autofree char *image_file =
        g_build_filename("..", FOLDER_BUILDS, e->fw->id, BUILD_IMAGE, NULL);
    g_autoptr(draft) console = draft_new(console_path, error);
    if (!console)
        return NULL;
    g_autoptr(GBytes) plan = bind_plan(&e->rest, e->fw->plan_address);
    capture_segment patch = {e->fw->plan_address, plan, (uint32_t)g_bytes_get_size(plan)};
    observe_request request = {
        .platform = target,
        .img = e->fw->img,
        .objects = e->fw->objects,
        .flow = e->fw->sweep->flow,
        .patches = &patch,
        .patch_count = 1,
        .limit_cycles = e->limit_cycles,
        .console_fd = fileno(console->file),
        .cancel = end->rules.cancel,
        .rules = e->fw->rules ? &end->rules.live : NULL,
        .place = {.path = trace, .replace = true, .image_file = image_file},
    };
    /* Only a failure of a tool, or a real cancellation, leaves this ending standing. */
    end->outcome.ending = CAPTURE_CANCELLED;
    g_autoptr(GError) failure = NULL;
    g_autoptr(recording) r = observe_run(&request, &end->outcome, &failure);
    g_autofree char *verdicts = path_of(e->f, &e->rest, "rules.csv");
    if (!boot_rules_finish(&end->rules, r, verdicts, error) ||
        g_cancellable_set_error_if_cancelled(e->hooks->cancel, error))
        return NULL;
    if (end->outcome.ending == CAPTURE_CANCELLED || (failure && failure->domain != HOST_ERROR)) {
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        else
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED, "the target was stopped");
        return NULL;
    }
    if (e->rest.sweep->framed
            ? !(end->console = g_mapped_file_new_from_fd(request.console_fd, FALSE, error))
            : lseek(request.console_fd, 0, SEEK_END) != 0 && !draft_publish(console, error))
        return NULL;
    end->failure = g_steal_pointer(&failure);
    return g_steal_pointer(&r);
}

static uint64_t value_of(const sweep *w, const char *name, uint64_t configuration)
{
    const parameter *p = suite_sweep_find(w, name);
    return (uint64_t)parameter_integer(p, schedule_index(w, p, configuration));
}

/* Stores the finished steps and, of a framed sweep, the console without its frames. */
static bool store_finished(execution *e, const measurement *steps, const ending *end,
                           GError **error)
{
    uint64_t boot_start = e->rest.first;
    g_autofree char *path = path_of(e->f, &e->rest, "console.txt");
    g_autoptr(draft) console = end->console ? draft_new(path, error) : NULL;
    if (end->console && !console)
        return false;
    const char *at = console ? g_mapped_file_get_contents(end->console) : NULL;
    size_t left = console ? g_mapped_file_get_length(end->console) : 0;
    for (size_t i = 0; i < end->measured.finished || left > 0; i++) {
        bool sound = true;
        g_autoptr(GPtrArray) outputs = console ? output_take(&at, &left, &sound) : NULL;
        const GByteArray *text = outputs ? ((const output *)outputs->pdata[0])->bytes : NULL;
        if (text && text->len)
            fwrite(text->data, 1, text->len, console->file);
        if (i >= end->measured.finished)
            continue;
        g_autoptr(json_t) line = verdict_new(e->fw, e->rest.first, boot_start);
        if (!sound)
            verdict_set(
                line, "invalid",
                "its output is garbled: stdout must reach the console, a buffer's name must be a "
                "C name other than console, and no interrupt may print during bystander_output");
        else if (!verdict_reach(line, e->fw, &steps[i], outputs, e->hooks, error))
            return false;
        boot_rules_mark(&end->rules, line);
        store_step(e, line);
    }
    return !console || ftell(console->file) == 0 || draft_publish(console, error);
}

/* A limit for another try at the same boot, or 0 if the step that was cut off had all its time.
 * The steps so far tell how long the rest will take; each try at least doubles the limit. */
static uint64_t longer_limit(const execution *e, const ending *end)
{
    const measure_outcome *m = &end->measured;
    uint64_t timeout = e->rest.sweep->timeout_cycles;
    if (end->outcome.ending != CAPTURE_LIMIT || m->overdue || m->summary.gaps > 0 ||
        m->finished == 0 || e->limit_cycles - m->end_cycle >= timeout)
        return 0;
    return MAX(2 * e->limit_cycles, timeout + m->end_cycle / m->finished * e->rest.steps * 2);
}

static bool store_rest(execution *e, const recording *r, ending *end, GError **error)
{
    const sweep *w = e->rest.sweep;
    size_t count = e->rest.steps, objects = e->fw->objects->len;
    g_autofree measurement *steps = g_new0(measurement, count);
    g_autofree measure_series *series = g_new0(measure_series, count * objects);
    for (size_t i = 0; i < count; i++) {
        uint64_t configuration = e->rest.first + i * e->rest.stride;
        steps[i] = (measurement){.configuration = w->first + configuration,
                                 .loops = value_of(w, "loops", configuration),
                                 .warmup = value_of(w, "warmup", configuration),
                                 .series = series + i * objects};
    }
    g_autofree char *path = path_of(e->f, &e->rest, "samples.csv");
    g_autoptr(draft) samples = draft_new(path, error);
    if (!samples ||
        !measure_boot(r, steps, count, w->timeout_cycles, samples->file, &end->measured, error))
        return false;
    e->limit_cycles = longer_limit(e, end);
    if (e->limit_cycles)
        return true;

    e->limit_cycles = w->timeout_cycles;
    uint64_t boot_start = e->rest.first;
    if (!draft_publish(samples, error) || !store_finished(e, steps, end, error))
        return false;
    /* After lost events, the firmware's ending may be a later step's. */
    bool retry = end->measured.finished > 0 && end->measured.summary.gaps > 0;
    if (e->rest.steps > 0 && !retry)
        store_failed(e, boot_start, end);
    return true;
}

static void keep_busiest(capture_link *busiest, const capture_link *link)
{
    uint64_t lost_records = busiest->lost_records + link->lost_records;
    if (link->load > busiest->load)
        *busiest = *link;
    busiest->lost_records = lost_records;
}

static bool run_rest(execution *e, GError **error)
{
    const sweep *w = e->rest.sweep;
    g_autoptr(platform) target = platform_copy(w->target);
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *setting = w->parameters->pdata[i], *source = schedule_source(w, setting);
        if (setting->role == ROLE_SETTING &&
            !parameter_apply(source, schedule_index(w, source, e->rest.first), target,
                             setting->name, error))
            return false;
    }
    g_auto(ending) end = {0};
    boot_rules_init(&end.rules, e->fw->rules, e->stop_on_fail, e->hooks->cancel);
    g_autoptr(recording) r = observe_rest(e, target, &end, error);
    if (target->port)
        keep_busiest(e->busiest, &end.outcome.link);
    return r && store_rest(e, r, &end, error);
}

bool execute_boot(const boot *b, const firmware *fw, const folder *f, const hooks *h,
                  bool stop_on_fail, capture_link *busiest, GError **error)
{
    g_autofree char *path = path_of(f, b, "jsonl");
    g_autoptr(draft) results = draft_new(path, error);
    if (!results)
        return false;
    g_autoptr(json_t) lines = json_array();
    execution e = {*b,           fw,      f,    h, results->file, b->sweep->timeout_cycles,
                   stop_on_fail, busiest, lines};
    while (e.rest.steps > 0)
        if (!run_rest(&e, error) || !write_lines(&e, error))
            return false;
    return draft_publish(results, error);
}
