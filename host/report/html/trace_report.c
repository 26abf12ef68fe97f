/* SPDX-License-Identifier: Apache-2.0 */
/* The report of a trace. One pass gives the statistics, and with them the scales for a second. */
#include "host/report/html/trace_report.h"

#include "host/error.h"
#include "host/report/calls_table.h"
#include "host/report/html/flame.h"
#include "host/report/html/lanes.h"
#include "host/report/html/series.h"
#include "host/report/html/wcet_section.h"
#include "host/report/tasks_table.h"
#include "host/report/verdicts.h"
#include "host/timeline/kernel.h"

enum {
    MOST_VIEWS = 4, /* The whole run, and the worst jobs of so many tasks less one. */
    MOST_UNASKED_WORST_CASES = 3,
    OUTLIER_LEAST_CALLS = 100,
};

typedef struct {
    ruler stretch;
    lanes *lanes;
    uint16_t task;
} view;

typedef struct {
    page *p;
    const recording *r;
    const timeline_setup *setup;
    uint32_t clock_hz;
    stats_row *rows;
    GArray *jobs; /* NULL if there is neither a task nor an interrupt. */
    checker *verdicts;
    flame *flame;
    series_set *series;
    view views[MOST_VIEWS];
    size_t view_count;
    bool lost; /* The last event said so. */
    uint64_t lost_cycle;
} report;

static void report_clear(report *t)
{
    for (size_t i = 0; i < t->view_count; i++)
        lanes_free(t->views[i].lanes);
    series_free(t->series);
    flame_free(t->flame);
    checker_free(t->verdicts);
    g_clear_pointer(&t->jobs, g_array_unref);
    g_free(t->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report, report_clear)

static const jobs_row *jobs_at(const report *t, size_t task)
{
    return &g_array_index(t->jobs, jobs_row, task);
}

static const char *task_name(const report *t, size_t task)
{
    return roster_at(t->setup->roster, task)->name;
}

/* Tasks in trouble come first, and then the more urgent. */
static int64_t interest_of(const report *t, size_t task)
{
    const jobs_row *row = jobs_at(t, task);
    bool troubled = row->misses > 0 || (row->inversions && row->inversions->len > 0);
    return (troubled ? INT64_C(1) << 40 : 0) + roster_at(t->setup->roster, task)->urgency;
}

static uint16_t next_task_to_view(const report *t)
{
    uint16_t best = ROSTER_NONE;
    for (guint task = 0; task < t->jobs->len; task++) {
        bool wanted = roster_at(t->setup->roster, task)->kind == ROSTER_TASK &&
                      jobs_at(t, task)->finished > 0;
        for (size_t i = 1; i < t->view_count; i++)
            wanted = wanted && t->views[i].task != task;
        if (wanted && (best == ROSTER_NONE || interest_of(t, task) > interest_of(t, best)))
            best = (uint16_t)task;
    }
    return best;
}

static bool find_start(void *context, const event *events, size_t count)
{
    if (count > 0)
        *(uint64_t *)context = events->cycle;
    return count == 0;
}

static void plan_views(report *t, uint64_t start_cycle, uint64_t end_cycle)
{
    uint64_t reset = t->setup->first_cycle;
    t->views[t->view_count++].stretch = ruler_of(reset, start_cycle, end_cycle, t->clock_hz);
    while (t->jobs && t->view_count < MOST_VIEWS) {
        uint16_t task = next_task_to_view(t);
        if (task == ROSTER_NONE)
            break;
        uint64_t start = jobs_at(t, task)->worst_release_cycle,
                 length = jobs_at(t, task)->response.max_cycles;
        t->views[t->view_count++] =
            (view){.task = task,
                   .stretch = ruler_of(reset, start - MIN(start - reset, length / 4),
                                       MIN(end_cycle, start + length + length / 4), t->clock_hz)};
    }
    for (size_t i = 0; t->jobs && i < t->view_count; i++)
        t->views[i].lanes = lanes_new(t->setup, &t->views[i].stretch);
}

/* A gap reaches from its event to the first later one. */
static void mark_loss(report *t, const event *events, size_t count)
{
    for (const event *e = events; e < events + count; e++) {
        if (t->lost && (e->cycle > t->lost_cycle || e->kind == EVENT_END)) {
            bool left_out = e->cycle <= t->views[0].stretch.from_cycle;
            for (view *v = t->views; !left_out && v < t->views + t->view_count; v++)
                ruler_paint(&v->stretch, &v->stretch.lost, t->lost_cycle, e->cycle);
            t->lost = false;
        }
        if (e->kind == EVENT_LOST) {
            t->lost = true;
            t->lost_cycle = e->cycle;
        }
    }
}

static bool take(void *context, const event *events, size_t count)
{
    report *t = context;
    flame_take(t->flame, events, count);
    series_take(t->series, events, count);
    for (size_t i = 0; t->jobs && i < t->view_count; i++)
        lanes_take(t->views[i].lanes, events, count);
    return true;
}

static bool take_with_loss(void *context, const event *events, size_t count)
{
    mark_loss(context, events, count);
    return take(context, events, count);
}

static bool gather(report *t, const trace_report_options *o, timeline_summary *summary,
                   GError **error)
{
    if (o->rules && !(t->verdicts = checker_play(o->rules, t->r, summary, error)))
        return false;
    if (!(t->rows = stats_of(t->r, summary, error)))
        return false;
    if ((o->deadlines || t->setup->roster->entries->len > 1) &&
        !(t->jobs = jobs_of(t->r, o->deadlines, summary, error)))
        return false;
    /* Where a trigger left the beginning out, plots start at the first event. */
    uint64_t start_cycle = t->setup->first_cycle;
    if (summary->skipped_records > 0 && !recording_play(t->r, EVENT_ALL & ~EVENT_BIT(EVENT_LOST),
                                                        find_start, &start_cycle, summary, error))
        return false;
    plan_views(t, start_cycle, summary->end_cycle);
    t->flame = flame_new(t->setup);
    t->series = series_new(t->r, t->rows, &t->views[0].stretch, o->plots, error);
    return t->series &&
           recording_play_in_hindsight(t->r, EVENT_ALL, summary->gaps ? take_with_loss : take, t,
                                       summary, error);
}

static bool add_run(const report *t, const timeline_summary *summary, GError **error)
{
    const recording_origin *origin = recording_origin_of(t->r);
    if (!page_platform(t->p, origin->platform_text, origin->simulated ? "simulated" : "on a board",
                       error))
        return false;
    if (t->setup->kernel)
        page_fact(t->p, "Kernel", "%s", t->setup->kernel->name);
    page_fact(t->p, "Length", "%s",
              page_cycles(t->p, summary->end_cycle - t->setup->first_cycle, t->clock_hz));
    bool failed = false;
    const char *ending = recording_ending(t->r, &failed);
    uint64_t gaps = summary->gaps - (summary->skipped_records > 0);
    if (summary->skipped_records > 0)
        page_fact(t->p, "Left out", "the first %s, by --start or --last",
                  page_count(t->p, summary->skipped_records, "record"));
    if (gaps == 0)
        page_fact(t->p, "Loss", "%s", ending ? "none" : "the end of the trace");
    else
        page_fact(t->p, "Loss", "%s%s in %s, shaded red", summary->damaged_gaps ? "at least " : "",
                  page_count(t->p, summary->lost_records - summary->skipped_records, "record"),
                  page_count(t->p, gaps, "gap"));
    if (failed)
        page_finding(t->p, PAGE_FAILURE, "In this run, %s.", ending);
    else if (ending)
        page_fact(t->p, "End", "%s", ending);
    g_autoptr(GError) missing = NULL;
    if (!timeline_check_complete(summary, &missing))
        page_finding(t->p, PAGE_FAILURE, "The trace is %s", missing->message);
    return true;
}

static bool write_verdicts(const void *context, FILE *out, table_format format, GError **error)
{
    const report *t = context;
    return verdicts_write(t->verdicts, t->setup, out, format, error);
}

static bool add_rules(const report *t, const rule_set *set, GString *faults, GError **error)
{
    page_section(t->p, "Rules");
    if (!page_table(t->p, "Verdicts", write_verdicts, t, error))
        return false;
    uint64_t named = 0, held = 0;
    g_autoptr(GString) passed = g_string_new("These held:");
    for (guint i = 0; i < set->rules->len; i++) {
        const verdict *v = checker_verdict(t->verdicts, i);
        named += v->rule->name != NULL;
        if (v->rule->name && v->kind == VERDICT_PASS) {
            held++;
            g_string_append_printf(passed, "\n  %s: %s", v->rule->name, v->rule->text);
        }
        if (!v->rule->name || v->kind == VERDICT_PASS)
            continue;
        g_autofree char *head = verdicts_headline(set, v),
                        *details = verdicts_details(set, v, t->setup);
        g_autofree char *both = g_strdup_printf("%s %s\n%s", v->rule->name, head, details);
        bool excused = v->kind == VERDICT_VACUOUS && v->rule->optional;
        page_finding(t->p, excused ? PAGE_WARNING : PAGE_FAILURE, "The rule %s %s.", v->rule->name,
                     head);
        page_listing(t->p, both);
    }
    if (held > 0)
        page_listing(t->p, passed->str);
    if (held == named)
        page_finding(t->p, PAGE_GOOD, "Every rule held (%s).", page_count(t->p, held, "rule"));
    g_autofree char *broken = checker_faults(t->verdicts, true);
    if (broken)
        g_string_append_printf(faults, "%s\n", broken);
    return true;
}

static bool write_objects(const void *context, FILE *out, table_format format, GError **error)
{
    const report *t = context;
    return calls_table_write_rows(t->r, t->rows, out, format, error);
}

static bool add_objects(const report *t, GError **error)
{
    const GPtrArray *objects = t->setup->objects;
    if (objects->len == 0)
        return true;
    guint busiest = 0;
    bool exec_known = true;
    for (guint i = 0; i < objects->len; i++) {
        const stats_row *row = &t->rows[i];
        const object *o = objects->pdata[i];
        bool recursive = o->kind == OBJECT_FUNCTION && row->total_cycles < row->elapsed.sum_cycles;
        exec_known = exec_known && !row->exec_unknown;
        busiest = row->self_cycles > t->rows[busiest].self_cycles ? i : busiest;
        if (row->finished >= OUTLIER_LEAST_CALLS && row->elapsed.max_cycles / 2 > row->p99_cycles &&
            !recursive)
            page_finding(t->p, PAGE_WARNING, "%s once took %s, where 99%% of %s took %s or less.",
                         o->name, page_cycles(t->p, row->elapsed.max_cycles, t->clock_hz),
                         page_count(t->p, row->finished, NULL),
                         page_count(t->p, row->p99_cycles, "cycle"));
        if (o->caveat)
            page_finding(t->p, PAGE_NOTE, "%s: %s", o->name, o->caveat);
    }
    const stats_row *row = &t->rows[busiest];
    if (exec_known && row->self_cycles > 0 &&
        ((object *)objects->pdata[busiest])->kind == OBJECT_FUNCTION)
        page_finding(t->p, PAGE_NOTE,
                     "%s has the most self time: %s in %s. Its observed maximum is %s.",
                     ((object *)objects->pdata[busiest])->name,
                     page_cycles(t->p, row->self_cycles, t->clock_hz),
                     page_count(t->p, row->finished, "call"),
                     page_cycles(t->p, row->elapsed.max_cycles, t->clock_hz));
    page_section(t->p, "Watched");
    if (!page_table(t->p, "Statistics, in cycles", write_objects, t, error))
        return false;
    flame_draw(t->flame, t->p, t->clock_hz);
    return true;
}

static bool write_tasks(const void *context, FILE *out, table_format format, GError **error)
{
    const report *t = context;
    return tasks_table_write(t->r, t->jobs, t->views[0].stretch.to_cycle - t->setup->first_cycle,
                             out, format, error);
}

static void find_task_trouble(const report *t, bool with_deadlines, GString *faults)
{
    uint64_t misses = 0;
    for (guint task = 0; task < t->jobs->len; task++) {
        const jobs_row *row = jobs_at(t, task);
        misses += row->misses;
        if (row->misses > 0)
            page_finding(t->p, PAGE_FAILURE, "%s missed its deadline of %s in %s.",
                         task_name(t, task), page_cycles(t->p, row->deadline_cycles, t->clock_hz),
                         page_count(t->p, row->misses, "job"));
        for (guint i = 0; row->inversions && i < row->inversions->len; i++) {
            const jobs_inversion *v = &g_array_index(row->inversions, jobs_inversion, i);
            page_finding(t->p, PAGE_WARNING,
                         "Priority inversion: while %s waited for a mutex that %s held, %s ran for "
                         "up to %s.",
                         task_name(t, task),
                         v->holder == ROSTER_NONE ? "another task" : task_name(t, v->holder),
                         task_name(t, v->by), page_cycles(t->p, v->longest_cycles, t->clock_hz));
        }
    }
    g_autofree char *unjudged = jobs_describe_unjudged(t->jobs, t->setup->roster);
    if (unjudged != NULL) {
        page_finding(t->p, PAGE_FAILURE, "%s.", unjudged);
        g_string_append_printf(faults, "%s\n", unjudged);
    }
    if (misses > 0)
        g_string_append_printf(faults, "%s missed a deadline\n", page_count(t->p, misses, "job"));
    else if (with_deadlines && unjudged == NULL)
        page_finding(t->p, PAGE_GOOD, "No job was seen to miss its deadline.");
}

static bool add_tasks(const report *t, bool with_deadlines, GString *faults, GError **error)
{
    find_task_trouble(t, with_deadlines, faults);
    page_section(t->p, t->setup->kernel ? "Tasks" : "Interrupts");
    page_plot(
        t->p, lanes_draw(t->views[0].lanes),
        "The most urgent is at the top. The shortest run still gets a thousandth of the width.",
        "Timeline of the run");
    for (const view *v = t->views + 1; v < t->views + t->view_count; v++) {
        const jobs_row *row = jobs_at(t, v->task);
        g_autofree char *caption =
            g_strdup_printf("Released at cycle %s, it responded in %s.",
                            page_count(t->p, row->worst_release_cycle, NULL),
                            page_cycles(t->p, row->response.max_cycles, t->clock_hz));
        plot *zoom = lanes_draw(v->lanes);
        double released = (double)(row->worst_release_cycle - v->stretch.reset_cycle);
        plot_mark(zoom, released * v->stretch.units_per_cycle, "the job", PLOT_GREY);
        plot_mark(zoom, (released + (double)row->response.max_cycles) * v->stretch.units_per_cycle,
                  NULL, PLOT_GREY);
        page_plot(t->p, zoom, caption, "The worst job of %s", task_name(t, v->task));
    }
    return page_table(t->p, "Jobs, and their longest times in cycles", write_tasks, t, error);
}

static bool add_worst_cases(const report *t, const trace_report_options *o, GString *faults,
                            GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **name = o->functions; name && *name; name++)
        g_ptr_array_add(names, *name);
    for (guint i = 0; !o->functions && t->setup->filter->flow && i < t->setup->objects->len; i++) {
        const object *function = t->setup->objects->pdata[i];
        if (function->kind == OBJECT_FUNCTION && t->rows[i].finished > 0)
            g_ptr_array_add(names, function->name);
    }
    bool too_many = !o->functions && names->len > MOST_UNASKED_WORST_CASES;
    if (o->wcet.facts && (too_many || names->len == 0)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "--annotations would go unchecked: %s",
                    t->setup->filter->flow ? "name a function with --wcet" : "observe with --flow");
        return false;
    }
    if (too_many) {
        page_finding(
            t->p, PAGE_NOTE,
            "This is a flow trace: --wcet FUNCTION adds a function's worst case to the report.");
        return true;
    }
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(GError) refusal = NULL;
        g_autoptr(wcet) w =
            wcet_of(&o->wcet, names->pdata[i], o->functions || o->wcet.facts ? error : &refusal);
        if (refusal)
            page_finding(t->p, PAGE_NOTE, "No worst case of %s: %s", (char *)names->pdata[i],
                         refusal->message);
        else if (!w || !wcet_section_add(t->p, w, error))
            return false;
        if (w && w->violation)
            g_string_append_printf(faults, "%s\n", w->violation);
    }
    return true;
}

bool trace_report(page *p, const recording *r, const trace_report_options *o,
                  timeline_summary *summary, GString *faults, GError **error)
{
    g_auto(report) t = {
        .p = p, .r = r, .setup = recording_setup(r), .clock_hz = recording_origin_of(r)->clock_hz};
    bool tasks_first = t.setup->kernel != NULL;
    if (!gather(&t, o, summary, error) || !add_run(&t, summary, error) ||
        (o->rules && !add_rules(&t, o->rules, faults, error)) ||
        (t.jobs && tasks_first && !add_tasks(&t, o->deadlines, faults, error)) ||
        !add_objects(&t, error) ||
        (t.jobs && !tasks_first && !add_tasks(&t, o->deadlines, faults, error)) ||
        !add_worst_cases(&t, o, faults, error))
        return false;
    series_draw(t.series, p);
    return true;
}
