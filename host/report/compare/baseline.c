/* SPDX-License-Identifier: Apache-2.0 */
/* The few figures of a trace or a result folder that a comparison needs. */
#include "host/report/compare/baseline.h"

#include "host/analysis/jobs.h"
#include "host/error.h"
#include "host/format.h"
#include "host/platform/platform.h"
#include "host/results/draft.h"
#include "host/text.h"
#include "host/timeline/description.h"

#define FORMAT "bystander-baseline"
#define MAX_FILE_BYTES ((size_t)1 << 30)

static json_t *new_baseline(const char *kind)
{
    return json_pack("{ss si ss s[] s[] s[]}", "format", FORMAT, "version", BASELINE_VERSION,
                     "kind", kind, "varying", "targets", "runs");
}

/* `compiler` may be NULL. */
static json_t *describe_target(const char *text, bool simulated, const char *compiler,
                               const char *path, GError **error)
{
    g_autoptr(platform) p = platform_from_text(text != NULL ? text : "", path, error);
    if (p == NULL)
        return NULL;
    json_t *settings = json_object();
    for (guint i = 0; i < p->settings->len; i++) {
        const platform_setting *s = &g_array_index(p->settings, platform_setting, i);
        json_object_set_new(settings, s->name, json_integer(s->value));
    }
    return json_pack("{so so ss sI sb ss* so}", "platform", description_of_text(p->name), "isa",
                     description_of_text(p->isa), "tap", FILTER_TAP_NAMES[p->tap], "clock_hz",
                     (json_int_t)p->clock_hz, "simulated", simulated, "compiler", compiler,
                     "settings", settings);
}

static void add_series(json_t *run, const char *name, uint64_t samples, const stats_spread *times,
                       uint64_t open_cycles)
{
    json_t *series =
        json_pack("{so sI}", "name", description_of_text(name), "samples", (json_int_t)samples);
    if (times != NULL)
        json_object_update_new(series, json_pack("{sI sI}", "sum", (json_int_t)times->sum_cycles,
                                                 "max", (json_int_t)times->max_cycles));
    if (open_cycles > 0)
        json_object_set_new(series, "unfinished", json_integer((json_int_t)open_cycles));
    json_array_append_new(json_object_get(run, "series"), series);
}

typedef struct {
    GPtrArray *stacks; /* By task: the cycles at which its open calls began. */
    uint64_t *cycles;  /* By object: the greatest age of what stayed unfinished. */
} ages;

static bool take_ages(void *context, const event *events, size_t count)
{
    const ages *a = context;
    for (const event *e = events; e < events + count; e++) {
        while (a->stacks->len <= e->task)
            g_ptr_array_add(a->stacks, g_array_new(FALSE, FALSE, sizeof(uint64_t)));
        GArray *stack = a->stacks->pdata[e->task];
        uint64_t age = e->value;
        if (e->kind == EVENT_ENTER) {
            g_array_append_val(stack, e->cycle);
        } else if (e->kind != EVENT_SPAN_CUT && stack->len > 0) {
            age = e->cycle - g_array_index(stack, uint64_t, stack->len - 1);
            g_array_set_size(stack, stack->len - 1);
        }
        if (e->kind == EVENT_UNFINISHED || e->kind == EVENT_SPAN_CUT)
            a->cycles[e->object] = MAX(a->cycles[e->object], age);
    }
    return true;
}

static bool add_objects(json_t *run, const recording *r, timeline_summary *summary, GError **error)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    g_autofree stats_row *rows = stats_of(r, summary, error);
    g_autofree uint64_t *open_cycles = g_new0(uint64_t, objects->len);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    bool any_unfinished = false;
    for (guint i = 0; rows != NULL && i < objects->len; i++)
        any_unfinished |= rows[i].unfinished > 0;
    uint32_t wanted = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED) |
                      EVENT_BIT(EVENT_SPAN_CUT);
    if (rows == NULL ||
        (any_unfinished &&
         !recording_play(r, wanted, take_ages, &(ages){stacks, open_cycles}, summary, error)))
        return false;
    for (guint i = 0; i < objects->len; i++) {
        const stats_row *row = &rows[i];
        add_series(run, ((const object *)objects->pdata[i])->name,
                   row->finished + row->hits + row->reads + row->writes,
                   row->finished > 0 ? &row->elapsed : NULL, open_cycles[i]);
    }
    return true;
}

static bool add_tasks(json_t *run, const recording *r, timeline_summary *summary, GError **error)
{
    g_autoptr(GArray) rows = jobs_of(r, NULL, summary, error);
    for (guint i = 0; rows != NULL && i < rows->len; i++) {
        const jobs_row *row = &g_array_index(rows, jobs_row, i);
        const roster_entry *entry = roster_at(recording_setup(r)->roster, i);
        g_autofree char *name = g_strconcat(
            entry->kind == ROSTER_INTERRUPT ? "interrupt " : "task ", entry->name, NULL);
        if (row->finished > 0)
            add_series(run, name, row->finished, &row->response, row->open_max_cycles);
    }
    return rows != NULL;
}

static json_t *of_trace(const char *path, GError **error)
{
    g_autoptr(recording) r = recording_open(path, error);
    const recording_origin *origin = r != NULL ? recording_origin_of(r) : NULL;
    g_autoptr(json_t) target =
        r != NULL ? describe_target(origin->platform_text, origin->simulated, NULL, path, error)
                  : NULL;
    g_autoptr(json_t) run =
        json_pack("{si ss ss s[]}", "target", 0, "status", "ok", "note", "", "series");
    timeline_summary summary;
    if (target == NULL || !add_objects(run, r, &summary, error) ||
        !add_tasks(run, r, &summary, error))
        return NULL;
    bool failed = false;
    const char *ending = recording_ending(r, &failed);
    g_autoptr(GError) gap = NULL;
    if (failed || !timeline_check_complete(&summary, &gap) ||
        g_str_has_prefix(ending, RECORDING_INTERRUPTED))
        json_object_update_new(run,
                               json_pack("{ss so}", "status", failed ? "failed" : "incomplete",
                                         "note", description_of_text(gap ? gap->message : ending)));
    if (summary.skipped_records > 0)
        json_object_set_new(target, "triggered", json_true());
    json_t *baseline = new_baseline("trace");
    json_array_append(json_object_get(baseline, "targets"), target);
    json_array_append(json_object_get(baseline, "runs"), run);
    return baseline;
}

typedef struct {
    const char *path;
    json_t *manifest, *baseline;
    const json_t *described; /* The manifest or the sweep that the latest target comes from. */
    GError *error;
} collector;

static bool take_configuration(void *context, json_t *configuration, json_t *sweep_entry)
{
    collector *c = context;
    json_t *targets = json_object_get(c->baseline, "targets");
    const json_t *source = json_object_get(sweep_entry, "platform") ? sweep_entry : c->manifest;
    if (source != c->described) {
        c->described = source;
        json_t *target = describe_target(results_text(source, "platform"), true,
                                         results_text(source, "compiler"), c->path, &c->error);
        if (target == NULL)
            return false;
        json_object_del(target, "simulated");
        json_array_append_new(targets, target);
    }
    json_t *all = json_object_get(configuration, "series"), *series = NULL;
    size_t i = 0;
    json_array_foreach(all, i, series)
    {
        json_object_del(series, "min");
        json_object_del(series, "p99");
        json_object_del(series, "cold");
    }
    json_array_append_new(json_object_get(c->baseline, "runs"),
                          json_pack("{ss++ sO* sI ss ss so}", "sweep",
                                    results_text(configuration, "suite"), ".",
                                    results_text(configuration, "sweep"), "parameters",
                                    json_object_get(configuration, "parameters"), "target",
                                    (json_int_t)json_array_size(targets) - 1, "status",
                                    results_text(configuration, "status"), "note",
                                    results_text(configuration, "note"), "series",
                                    all != NULL ? json_incref(all) : json_array()));
    return true;
}

static json_t *of_folder(const char *path, GError **error)
{
    g_autoptr(results) r = results_open(path, error);
    if (r == NULL)
        return NULL;
    g_autoptr(json_t) baseline = new_baseline("results");
    const char *name = NULL;
    json_t *varies = NULL;
    json_object_foreach(json_object_get(results_manifest(r), "parameters"), name, varies)
    {
        if (json_is_true(varies))
            json_array_append_new(json_object_get(baseline, "varying"), json_string(name));
    }
    collector c = {path, results_manifest(r), baseline, NULL, NULL};
    if (!results_each(r, take_configuration, &c, error))
        return NULL;
    if (c.error != NULL)
        g_propagate_error(error, c.error);
    return c.error == NULL ? g_steal_pointer(&baseline) : NULL;
}

static bool check_series(json_t *series, json_error_t *fault)
{
    const char *name = NULL;
    json_int_t samples = 0, sum = -1, max = -1, open = 0;
    if (json_unpack_ex(series, fault, 0, "{ss sI s?I s?I s?I}", "name", &name, "samples", &samples,
                       "sum", &sum, "max", &max, "unfinished", &open) != 0)
        return false;
    g_snprintf(fault->text, sizeof fault->text, "the figures of '%s' do not fit together", name);
    bool timed = json_object_get(series, "sum") || json_object_get(series, "max");
    return samples >= 0 && open >= 0 && (!timed || (samples > 0 && sum >= 0 && max >= 0));
}

static bool check_runs(json_t *baseline, json_error_t *fault)
{
    const char *text = NULL;
    json_t *runs = NULL, *targets = NULL, *run = NULL, *all = NULL;
    json_int_t number = 0;
    if (json_unpack_ex(baseline, fault, 0, "{ss so so}", "kind", &text, "runs", &runs, "targets",
                       &targets) != 0)
        return false;
    size_t i = 0;
    json_array_foreach(runs, i, run)
    {
        if (json_unpack_ex(run, fault, 0, "{sI ss ss so}", "target", &number, "status", &text,
                           "note", &text, "series", &all) != 0 ||
            json_unpack_ex(json_array_get(targets, (size_t)number), fault, 0, "{ss ss sI}",
                           "platform", &text, "tap", &text, "clock_hz", &number) != 0)
            return false;
        for (size_t j = 0; j < json_array_size(all); j++)
            if (!check_series(json_array_get(all, j), fault))
                return false;
    }
    return true;
}

static json_t *of_file(const char *path, GError **error)
{
    g_autofree char *text = text_load(path, MAX_FILE_BYTES, error);
    if (text == NULL)
        return NULL;
    json_error_t fault;
    g_autoptr(json_t) baseline = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (baseline == NULL)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s:%d: not a trace, a result folder or a baseline: %s", path, fault.line,
                    fault.text);
    else if (g_strcmp0(results_text(baseline, "format"), FORMAT) != 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is no baseline; 'bystander compare RUN --save FILE' writes one", path);
    else if (!format_check(path, "baseline", (uint64_t)results_integer(baseline, "version"),
                           BASELINE_VERSION, error))
        return NULL;
    else if (!check_runs(baseline, &fault))
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is damaged: %s; save the baseline again", path, fault.text);
    else
        return g_steal_pointer(&baseline);
    return NULL;
}

static bool is_trace(const char *path)
{
    char start[sizeof "Bystander trace"] = "";
    FILE *in = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (in == NULL)
        return false;
    bool found = fgets(start, sizeof start, in) != NULL && g_str_equal(start, "Bystander trace");
    fclose(in);
    return found;
}

json_t *baseline_load(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return of_folder(path, error);
    return is_trace(path) ? of_trace(path, error) : of_file(path, error);
}

bool baseline_is_sound(const json_t *run)
{
    const char *status = results_text(run, "status");
    return g_str_equal(status, "ok") || g_str_equal(status, "limit");
}

static bool check_worth(json_t *baseline, GError **error)
{
    bool timed = false;
    json_t *run = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(baseline, "runs"), i, run)
    {
        if (!baseline_is_sound(run)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                        "no baseline is saved from a run whose status is %s: %s",
                        results_text(run, "status"), results_text(run, "note"));
            return false;
        }
        const json_t *all = json_object_get(run, "series");
        for (size_t j = 0; j < json_array_size(all); j++)
            timed |= json_object_get(json_array_get(all, j), "max") != NULL;
    }
    if (!timed)
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "no baseline is saved, since nothing was timed; watch a function or a span");
    return timed;
}

/* Writes an object with a line for each element of the array `last`, so that diffs are readable. */
static void write_lines(FILE *out, json_t *object, const char *last,
                        int depth) // NOLINT(misc-no-recursion)
{
    g_autoptr(json_t) head = json_copy(object);
    json_object_del(head, last);
    fputc('{', out);
    json_dumpf(head, out, JSON_EMBED);
    fprintf(out, ", \"%s\": [", last);
    json_t *element = NULL;
    size_t i = 0;
    json_array_foreach(json_object_get(object, last), i, element)
    {
        fprintf(out, "%s\n%*s", i > 0 ? "," : "", 2 * depth, "");
        if (depth == 1)
            write_lines(out, element, "series", 2);
        else
            json_dumpf(element, out, 0);
    }
    fputs("]}", out);
}

bool baseline_save(json_t *baseline, const char *path, GError **error)
{
    g_autoptr(draft) d = check_worth(baseline, error) ? draft_new(path, error) : NULL;
    if (d == NULL)
        return false;
    write_lines(d->file, baseline, "runs", 1);
    fputc('\n', d->file);
    return draft_publish(d, error);
}
