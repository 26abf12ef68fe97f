/* SPDX-License-Identifier: Apache-2.0 */
/* Holds a task set against a trace. */
#include "host/analysis/sched_trace.h"

#include "host/analysis/cheddar.h"
#include "host/error.h"
#include "host/timeline/gaps.h"

#define ABOVE_TASKS ((int64_t)1 << 40)

const jobs_row *sched_trace_row(const GArray *rows, const recording *r, const task_spec *task)
{
    return &g_array_index(rows, jobs_row, roster_find(recording_setup(r)->roster, task->name));
}

static const roster_entry *entry_of(const recording *r, const task_spec *task)
{
    const roster *all = recording_setup(r)->roster;
    return roster_at(all, roster_find(all, task->name));
}

static int64_t bounded(uint64_t cycles)
{
    return (int64_t)MIN(cycles, (uint64_t)TASKSET_MAX_CYCLES);
}

/* It goes just above the most urgent listed task that did not always outrank it. */
static int64_t urgency_among(const taskset *set, const recording *r, const roster_entry *entry)
{
    if (entry->kind == ROSTER_INTERRUPT || !entry->has_priority)
        return ABOVE_TASKS;
    int64_t urgency = -ABOVE_TASKS;
    for (guint i = 0; i < set->tasks->len && !taskset_at(set, i)->unlisted; i++) {
        const roster_entry *listed = entry_of(r, taskset_at(set, i));
        if (listed->kind != ROSTER_INTERRUPT && listed->least_urgency <= entry->most_urgency)
            urgency = MAX(urgency, taskset_at(set, i)->urgency);
    }
    return urgency;
}

static bool add_unlisted(taskset *set, const recording *r, const GArray *rows, GError **error)
{
    bool own = set->tasks->len == 0;
    for (guint i = 0; i < rows->len; i++) {
        const roster_entry *entry = roster_at(recording_setup(r)->roster, i);
        const jobs_row *row = &g_array_index(rows, jobs_row, i);
        if (entry->kind == ROSTER_START || entry->kind == ROSTER_IDLE || row->cycles == 0 ||
            entry->former != ROSTER_NONE || taskset_find(set, entry->name) != NULL ||
            (own && (row->gap_count == 0 || row->finished == 0)))
            continue;
        int64_t urgency =
            own && entry->kind == ROSTER_TASK ? entry->urgency : urgency_among(set, r, entry);
        if (urgency == -ABOVE_TASKS && set->policy == TASKSET_FP)
            continue; /* It can only block. */
        task_spec *task = taskset_add(set, entry->name, error);
        if (task == NULL)
            return false;
        task->urgency = urgency;
        task->background = task->unlisted = !own;
    }
    return true;
}

/* The shortest gap is safe, but says little of releases that come in bursts. The mean with a jitter
 * covers those too. */
static int64_t period_of(const task_spec *task, const jobs_row *row)
{
    if (row->gap_count == 0)
        return TASKSET_MAX_CYCLES;
    uint64_t mean = (uint64_t)(row->gap.sum_cycles / row->gap_count);
    bool bursts = task->background && row->gap.min_cycles < mean / 2;
    return MAX(bounded(bursts ? mean : row->gap.min_cycles), 1);
}

static bool take_times(task_spec *task, const jobs_row *row, GError **error)
{
    const char *lack = !task->given[TASK_WCET] && row->finished == 0      ? "wcet"
                       : !task->given[TASK_PERIOD] && row->gap_count == 0 ? "period"
                                                                          : NULL;
    if (lack != NULL && !task->background) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the trace has too few jobs of '%s' to show its %s: give one, or trace for "
                    "longer",
                    task->name, lack);
        return false;
    }
    /* With no period, all that it did counts as one job. */
    uint64_t done = (uint64_t)row->exec.sum_cycles;
    uint64_t rest = row->finished + row->unfinished > 0
                        ? MIN(row->cycles - done, row->open_max_cycles)
                        : row->cycles;
    rest += row->gap_count == 0 ? done : 0;
    if (!task->given[TASK_WCET])
        task->cycles[TASK_WCET] =
            MAX(bounded(MAX(row->exec.max_cycles, task->background ? rest : 0)), 1);
    if (!task->given[TASK_PERIOD])
        task->cycles[TASK_PERIOD] = period_of(task, row);
    if (!task->given[TASK_DEADLINE])
        task->cycles[TASK_DEADLINE] = task->cycles[TASK_PERIOD];
    return true;
}

static bool fill_in(taskset *set, const recording *r, const GArray *rows, GError **error)
{
    for (guint i = 0; i < set->tasks->len; i++) {
        const char *name = taskset_at(set, i)->name;
        if (roster_find(recording_setup(r)->roster, name) == ROSTER_NONE) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "it shows no task '%s'", name);
            return false;
        }
    }
    if (!add_unlisted(set, r, rows, error))
        return false;
    for (guint i = 0; i < set->tasks->len; i++)
        if (!take_times(taskset_at(set, i), sched_trace_row(rows, r, taskset_at(set, i)), error))
            return false;
    return true;
}

GArray *sched_trace_complete(taskset *set, const recording *r, timeline_summary *summary,
                             GError **error)
{
    g_autoptr(GArray) first = jobs_of(r, set, summary, error);
    if (first == NULL)
        return NULL;
    if (summary->execless_calls > 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "the trace gives no exec times: %s",
                    summary->refusal);
        return NULL;
    }
    g_autoptr(GError) lack = NULL;
    if (!fill_in(set, r, first, &lack)) {
        g_autoptr(GError) gap = NULL;
        if (gaps_exist(summary) && !timeline_check_complete(summary, &gap))
            g_set_error(error, HOST_ERROR, gap->code, "%s is %s; %s",
                        trace_file_name(recording_file(r)), gap->message, lack->message);
        else
            g_propagate_error(error, g_steal_pointer(&lack));
        return NULL;
    }
    /* Jitter and misses can be counted only now that each task has a period. */
    GArray *rows = jobs_of(r, set, summary, error);
    for (guint i = 0; rows != NULL && i < set->tasks->len; i++) {
        task_spec *task = taskset_at(set, i);
        const jobs_row *row = sched_trace_row(rows, r, task);
        if (!task->given[TASK_JITTER])
            task->cycles[TASK_JITTER] = bounded(row->early_cycles);
        if (!task->given[TASK_BLOCKING] && set->lock_count == 0)
            task->cycles[TASK_BLOCKING] = bounded(row->blocking_max_cycles);
        if (set->policy == TASKSET_EDF && entry_of(r, task)->kind == ROSTER_INTERRUPT &&
            task->background)
            task->cycles[TASK_DEADLINE] = 1; /* It goes first, whatever is due. */
    }
    return rows;
}

static void compare(GString *text, const char *what, uint64_t seen, const char *limit_name,
                    int64_t limit)
{
    if (seen > (uint64_t)limit)
        g_string_append_printf(text,
                               "; %s %" G_GUINT64_FORMAT " cycles, and %s is %" G_GINT64_FORMAT,
                               what, seen, limit_name, limit);
}

static void compare_order(GString *text, const taskset *set, const task_spec *task,
                          const recording *r)
{
    const roster_entry *own = entry_of(r, task);
    for (guint i = 0; i < set->tasks->len && own->has_priority; i++) {
        const task_spec *other = taskset_at(set, i);
        const roster_entry *entry = entry_of(r, other);
        bool first = entry->kind == ROSTER_INTERRUPT ||
                     (entry->has_priority && entry->most_urgency > own->least_urgency);
        if (first && other->urgency < task->urgency) {
            g_string_append_printf(text, "; the file puts it before '%s', and the target after",
                                   other->name);
            return;
        }
    }
}

char *sched_trace_breach(const taskset *set, const task_spec *task, const sched_answer *answer,
                         const GArray *rows, const recording *r)
{
    const jobs_row *row = sched_trace_row(rows, r, task);
    g_autoptr(GString) text = g_string_new(NULL);
    compare(text, "a job ran for", row->exec.max_cycles, "its wcet", task->cycles[TASK_WCET]);
    if (task->given[TASK_JITTER])
        compare(text, "a release was early by", row->early_cycles, "its jitter",
                task->cycles[TASK_JITTER]);
    else
        compare(text, "a release was early by", row->early_cycles, "half its period",
                task->cycles[TASK_PERIOD] / 2);
    if (!row->blocking_unsure)
        compare(text, "a job was blocked for", row->blocking_max_cycles, "its blocking",
                task->cycles[TASK_BLOCKING]);
    if (answer->quality == SCHED_EXACT)
        compare(text, "a job took", MAX(row->response.max_cycles, row->open_max_cycles),
                "the analysed response", answer->response_cycles);
    if (set->policy == TASKSET_FP)
        compare_order(text, set, task, r);
    return text->len > 0 ? g_strdup(text->str + 2) : NULL;
}

char *sched_trace_doubt(const taskset *set, const task_spec *task, const GArray *rows,
                        const recording *r)
{
    const jobs_row *row = sched_trace_row(rows, r, task);
    if (row->stray != ROSTER_NONE)
        return g_strdup_printf("'%s' may have jobs of it, which were not judged: list that too",
                               roster_at(recording_setup(r)->roster, row->stray)->name);
    if (row->blocking_unsure && !task->given[TASK_BLOCKING] && set->lock_count == 0)
        return g_strdup("a job waited while a priority was not known: give its blocking");
    return NULL;
}

typedef struct {
    const taskset *set;
    const roster *roster;
    const cheddar_slot *slot, *end;
    int64_t unit_cycles;
    int64_t unit;
    bool started;
    uint64_t start_cycle;
    uint64_t cycle, unit_end_cycle;
    size_t running; /* In the set, or its length for any other task. */
    uint64_t *held; /* By that index: cycles in this unit. */
    GArray *differences;
} comparer;

static size_t listed_index(const comparer *c, uint16_t task)
{
    const task_spec *spec = taskset_find(c->set, roster_at(c->roster, task)->name);
    return spec != NULL && !spec->unlisted ? (size_t)(spec - taskset_at(c->set, 0))
                                           : c->set->tasks->len;
}

/* Ends `count` units that were all alike, in the trace and in the table. */
static void end_units(comparer *c, int64_t count)
{
    size_t most = 0;
    for (size_t i = 0; i <= c->set->tasks->len; i++)
        most = c->held[i] > c->held[most] ? i : most;
    memset(c->held, 0, (c->set->tasks->len + 1) * sizeof *c->held);
    sched_difference d = {c->unit, c->unit + count - 1,
                          c->slot->unit == c->unit ? c->slot++->task : SCHED_TRACE_NO_TASK,
                          most < c->set->tasks->len ? most : SCHED_TRACE_NO_TASK};
    c->unit += count;
    c->cycle = c->unit_end_cycle + (uint64_t)((count - 1) * c->unit_cycles);
    c->unit_end_cycle = c->cycle + (uint64_t)c->unit_cycles;
    guint n = c->differences->len;
    sched_difference *last = n > 0 ? &g_array_index(c->differences, sched_difference, n - 1) : NULL;
    if (last != NULL && last->last + 1 == d.first && last->predicted == d.predicted &&
        last->observed == d.observed)
        last->last = d.last;
    else if (d.predicted != d.observed)
        g_array_append_val(c->differences, d);
}

static bool compare_events(void *context, const event *events, size_t count)
{
    comparer *c = context;
    for (const event *e = events; e < events + count && c->slot < c->end; e++) {
        if (!c->started && e->cycle >= c->start_cycle && e->kind == EVENT_RELEASE &&
            listed_index(c, e->task) < c->set->tasks->len) {
            c->started = true;
            c->cycle = e->cycle;
            c->unit_end_cycle = e->cycle + (uint64_t)c->unit_cycles;
        }
        while (c->started && c->slot < c->end && e->cycle >= c->unit_end_cycle) {
            bool whole = c->unit_end_cycle - c->cycle == (uint64_t)c->unit_cycles;
            int64_t alike =
                MIN((int64_t)(e->cycle - c->cycle) / c->unit_cycles, c->slot->unit - c->unit);
            c->held[c->running] += c->unit_end_cycle - c->cycle;
            end_units(c, whole ? MAX(alike, 1) : 1);
        }
        c->held[c->running] += c->started ? e->cycle - c->cycle : 0;
        c->cycle = e->cycle;
        if (e->kind == EVENT_SWITCH)
            c->running = listed_index(c, e->task);
    }
    return c->slot < c->end;
}

GArray *sched_trace_compare(const taskset *set, const GArray *slots, uint64_t start_cycle,
                            int64_t unit_cycles, const recording *r, GError **error)
{
    g_autofree uint64_t *held = g_new0(uint64_t, set->tasks->len + 1);
    g_autoptr(GArray) differences = g_array_new(FALSE, FALSE, sizeof(sched_difference));
    const cheddar_slot *first = &g_array_index(slots, cheddar_slot, 0);
    comparer c = {.set = set,
                  .roster = recording_setup(r)->roster,
                  .slot = first,
                  .end = first + slots->len,
                  .unit_cycles = unit_cycles,
                  .unit = first->unit,
                  .start_cycle = start_cycle,
                  .held = held,
                  .differences = differences};
    c.running = listed_index(&c, ROSTER_MAIN);
    timeline_summary summary;
    uint32_t wanted = EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_END);
    if (!recording_play(r, wanted, compare_events, &c, &summary, error))
        return NULL;
    if (c.slot == c.end)
        return g_steal_pointer(&differences);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "the trace ends at time %" G_GINT64_FORMAT " of the event table, which goes on to "
                "%" G_GINT64_FORMAT ": trace for longer, or check --unit",
                c.unit, c.end[-1].unit);
    return NULL;
}
