/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one boot, and stores its traces, samples and results in its sweep's folder. */
#include "host/suite/execute.h"

#include "host/error.h"
#include "host/observe/observe.h"
#include "host/results/draft.h"
#include "host/suite/bind.h"
#include "host/suite/build.h"

#include <inttypes.h>

typedef struct {
    boot rest; /* The steps that have no result yet. */
    const firmware *fw;
    const platform *target;
    const folder *f;
    GCancellable *cancel;
    FILE *results;
} execution;

/* How a run of the target ended. */
typedef struct {
    capture_outcome outcome;
    GError *failure; /* Of the firmware, or NULL. */
    timeline_summary summary;
} ending;

static char *path_of(const folder *f, const boot *b, const char *suffix)
{
    g_autofree char *name = g_strdup_printf("%s/%07" PRIu64 ".%s", b->sweep->results,
                                            b->sweep->first + b->first, suffix);
    return folder_path(f, name);
}

char *execute_results_path(const folder *f, const boot *b)
{
    return path_of(f, b, "jsonl");
}

static json_t *describe_series(const object *watched, const measure_series *s)
{
    json_t *row =
        json_pack("{so sI}", "name", json_string(watched->name), "samples", (json_int_t)s->samples);
    if (s->samples)
        json_object_update_new(row, json_pack("{sI sI sI sI}", "min", (json_int_t)s->min_cycles,
                                              "sum", (json_int_t)s->sum_cycles, "p99",
                                              (json_int_t)s->p99_cycles, "max",
                                              (json_int_t)s->max_cycles));
    if (s->has_cold)
        json_object_set_new(row, "cold", json_integer((json_int_t)s->cold_cycles));
    return row;
}

/* Stores the result of the first step that has none. `m` is NULL if it has no figures. */
static void store_step(execution *e, uint64_t boot_number, const measurement *m, const char *status,
                       const char *note)
{
    json_auto_t *line = schedule_describe(e->rest.sweep, e->rest.first);
    g_autofree char *valid = g_utf8_make_valid(note, -1);
    json_object_update_new(line,
                           json_pack("{ss sI ss ss}", "build", e->fw->id, "boot",
                                     (json_int_t)boot_number, "status", status, "note", valid));
    if (m) {
        json_t *series = json_array();
        for (size_t i = MEASURE_CODE; i < e->fw->objects->len; i++)
            json_array_append_new(series, describe_series(e->fw->objects->pdata[i], &m->series[i]));
        json_object_update_new(line, json_pack("{sI sI sI so}", "periods", (json_int_t)m->loops,
                                               "baseline_sum", (json_int_t)m->baseline_sum_cycles,
                                               "period_sum", (json_int_t)m->period_sum_cycles,
                                               "series", series));
    }
    json_dumpf(line, e->results, JSON_COMPACT);
    fputc('\n', e->results);
    e->rest.first += e->rest.stride;
    e->rest.steps--;
}

static void store_measured(execution *e, uint64_t boot_number, const measurement *m)
{
    const GArray *limits = e->rest.sweep->limits;
    g_autoptr(GString) note = g_string_new(NULL);
    for (size_t i = 0; i < limits->len; i++) {
        g_autofree char *broken = limit_check(&g_array_index(limits, limit, i), m);
        if (broken)
            g_string_append_printf(note, "%s%s", note->len ? "; " : "", broken);
    }
    store_step(e, boot_number, m, note->len ? "limit" : "ok", note->str);
}

static void store_failed(execution *e, uint64_t boot_number, const ending *end)
{
    g_autoptr(GError) loss = NULL;
    bool whole = timeline_check_complete(&end->summary, &loss);
    bool clean_exit = end->outcome.ending == CAPTURE_EXITED && !end->failure;
    g_autofree char *note = NULL;
    if (!whole && clean_exit)
        note = g_strdup(loss->message);
    else if (end->outcome.ending == CAPTURE_LIMIT)
        note = g_strdup_printf("it was still running after %" PRIu64 " cycles; if that is no "
                               "hang, raise the suite's timeout",
                               e->rest.sweep->timeout_cycles);
    else
        note = g_strdup(clean_exit ? "the firmware exited before the loop was done"
                                   : end->failure->message);
    store_step(e, boot_number, NULL, !whole && clean_exit ? "incomplete" : "failed", note);
}

/* Runs the target from the first step that has no result. */
static recording *observe_rest(const execution *e, ending *end, GError **error)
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
        .platform = e->target,
        .img = e->fw->img,
        .objects = e->fw->objects,
        .patches = &patch,
        .patch_count = 1,
        .limit_cycles = e->rest.sweep->timeout_cycles,
        .console_fd = fileno(console->file),
        .cancel = e->cancel,
        .place = {.path = trace, .replace = true, .image_file = image_file},
    };
    /* Only a failure of a tool, or a real cancellation, leaves this ending standing. */
    end->outcome.ending = CAPTURE_CANCELLED;
    g_autoptr(GError) failure = NULL;
    g_autoptr(recording) r = observe_run(&request, &end->outcome, &failure);
    if (g_cancellable_set_error_if_cancelled(e->cancel, error))
        return NULL;
    if (end->outcome.ending == CAPTURE_CANCELLED || (failure && failure->domain != HOST_ERROR)) {
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        else
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED, "the target was stopped");
        return NULL;
    }
    if (lseek(request.console_fd, 0, SEEK_END) != 0 && !draft_publish(console, error))
        return NULL;
    end->failure = g_steal_pointer(&failure);
    return g_steal_pointer(&r);
}

static uint64_t value_of(const sweep *w, const char *name, uint64_t configuration)
{
    const parameter *p = suite_sweep_find(w, name);
    return (uint64_t)parameter_integer(p, schedule_index(w, p, configuration));
}

static bool store_rest(execution *e, const recording *r, ending *end, GError **error)
{
    const sweep *w = e->rest.sweep;
    size_t count = e->rest.steps, objects = e->fw->objects->len, finished = 0;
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
        !measure_boot(r, steps, count, samples->file, &finished, &end->summary, error) ||
        !draft_publish(samples, error))
        return false;

    for (size_t i = 0; i < finished; i++)
        store_measured(e, steps[0].configuration, &steps[i]);
    /* A step that ran out of time only because others ran before it gets a boot of its own. After
     * lost events, the firmware's ending may be a later step's. */
    bool retry = finished > 0 && (end->outcome.ending == CAPTURE_LIMIT || end->summary.gaps > 0);
    if (finished < count && !retry)
        store_failed(e, steps[0].configuration, end);
    return true;
}

bool execute_boot(const boot *b, const firmware *fw, const platform *p, const folder *f,
                  GCancellable *cancel, GError **error)
{
    g_autoptr(platform) target = platform_copy(p);
    for (size_t i = 0; i < b->sweep->parameters->len; i++) {
        const parameter *setting = b->sweep->parameters->pdata[i];
        if (setting->role == ROLE_SETTING &&
            !parameter_apply(setting, schedule_index(b->sweep, setting, b->first), target, error))
            return false;
    }
    g_autofree char *path = execute_results_path(f, b);
    g_autoptr(draft) results = draft_new(path, error);
    if (!results)
        return false;

    execution e = {*b, fw, target, f, cancel, results->file};
    while (e.rest.steps > 0) {
        ending end = {0};
        g_autoptr(recording) r = observe_rest(&e, &end, error);
        bool stored = r && store_rest(&e, r, &end, error);
        g_clear_error(&end.failure);
        if (!stored)
            return false;
    }
    return draft_publish(results, error);
}
