/* SPDX-License-Identifier: Apache-2.0 */
/* The tables of `sched`. */
#include "host/report/sched_table.h"

#include "host/error.h"
#include "host/units.h"

static const table_column COLUMNS[] = {
    {.name = "task", .flags = TABLE_LEFT},
    {.name = "response"},
    {.name = "time", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
    {.name = "deadline"},
    {.name = "verdict", .flags = TABLE_LEFT},
    {.name = "wcet"},
    {.name = "period"},
    {.name = "jitter", .flags = TABLE_UNLESS_ZERO},
    {.name = "blocking", .flags = TABLE_UNLESS_ZERO},
    {.name = "observed", .flags = TABLE_OPTIONAL},
    {.name = "exec_max", .flags = TABLE_OPTIONAL, .title = "exec max"},
    {.name = "jobs", .flags = TABLE_OPTIONAL},
    {.name = "misses", .flags = TABLE_OPTIONAL},
    {.name = "model", .flags = TABLE_LEFT | TABLE_OPTIONAL},
    {.name = "note", .flags = TABLE_LEFT | TABLE_OPTIONAL},
};
#define OBSERVED_COLUMNS 5

typedef struct {
    unsigned misses, undecided, broken, unsure;
} count;

static char *note_of(const sched_answer *answer)
{
    if (answer->quality == SCHED_UNBOUNDED)
        return g_strdup("overloaded: more work arrives than can be done");
    if (answer->quality == SCHED_EXACT)
        return NULL;
    return g_strdup_printf("the load is too near 100%% to search every job: the response is at "
                           "least %" G_GINT64_FORMAT,
                           answer->response_cycles);
}

static void put_task(table *t, const taskset *set, const task_spec *task,
                     const sched_answer *answer, const recording *r, const GArray *rows,
                     uint32_t clock_hz, count *n)
{
    const jobs_row *row = r != NULL ? sched_trace_row(rows, r, task) : NULL;
    bool judged = !task->background;
    const char *verdict = row != NULL && row->misses > 0 ? "miss" : sched_verdict(task, answer);
    g_autofree char *note = judged ? note_of(answer) : g_strdup("from the trace");
    g_autofree char *breach =
        row != NULL && judged ? sched_trace_breach(set, task, answer, rows, r) : NULL;
    n->misses += strcmp(verdict, "miss") == 0 && judged;
    n->undecided += strcmp(verdict, "undecided") == 0 && judged;
    n->broken += breach != NULL;
    g_autofree char *doubt =
        row != NULL && judged && breach == NULL ? sched_trace_doubt(set, task, rows, r) : NULL;
    n->unsure += doubt != NULL;

    table_text(t, task->name);
    bool exact = judged && answer->quality == SCHED_EXACT;
    table_unsigned_if(t, exact, (uint64_t)answer->response_cycles);
    g_autofree char *time =
        exact ? units_format_time((uint64_t)answer->response_cycles, clock_hz) : NULL;
    table_text(t, time);
    table_unsigned_if(t, judged, (uint64_t)task->cycles[TASK_DEADLINE]);
    table_text(t, judged ? verdict : NULL);
    table_signed(t, task->cycles[TASK_WCET]);
    table_unsigned_if(t, judged || task->cycles[TASK_PERIOD] < TASKSET_MAX_CYCLES,
                      (uint64_t)task->cycles[TASK_PERIOD]);
    table_signed(t, task->cycles[TASK_JITTER]);
    table_signed(t, task->cycles[TASK_BLOCKING]);
    if (row != NULL) {
        table_unsigned_if(t, row->finished > 0, row->response.max_cycles);
        table_unsigned_if(t, row->finished > 0, row->exec.max_cycles);
        table_unsigned(t, row->finished + row->unfinished);
        table_unsigned_if(t, judged, row->misses);
        table_text(t, !judged          ? NULL
                      : breach != NULL ? "broken"
                      : doubt != NULL  ? "unsure"
                                       : "holds");
    }
    for (int i = 0; row == NULL && i < OBSERVED_COLUMNS; i++)
        table_empty(t);
    table_text(t, breach != NULL ? breach : doubt != NULL ? doubt : note);
    table_end_row(t);
}

bool sched_table_write(const taskset *set, const recording *r, const GArray *rows,
                       uint32_t clock_hz, FILE *out, table_format format, GError **error)
{
    g_autofree sched_answer *answers = sched_analyse(set);
    double load = 0;
    for (guint i = 0; i < set->tasks->len; i++)
        load += (double)taskset_at(set, i)->cycles[TASK_WCET] /
                (double)taskset_at(set, i)->cycles[TASK_PERIOD];
    if (format == TABLE_ALIGNED)
        (void)fprintf(out, "Cycles at %.10g MHz under %s, at a load of %.1f%%\n", clock_hz / 1e6,
                      set->policy == TASKSET_FP ? "fixed priorities" : "EDF", 100 * load);
    g_autoptr(table) t = table_new(out, format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    count n = {0};
    for (guint i = 0; i < set->tasks->len; i++)
        if (!taskset_at(set, i)->background || table_is_for_people(format))
            put_task(t, set, taskset_at(set, i), &answers[i], r, rows, clock_hz, &n);
    if (!table_finish(t, error))
        return false;
    g_autoptr(GString) faults = g_string_new(NULL);
    if (n.misses > 0)
        g_string_append_printf(faults, "; %u %s can miss a deadline", n.misses,
                               n.misses == 1 ? "task" : "tasks");
    if (n.undecided > 0)
        g_string_append_printf(faults, "; %u could not be decided", n.undecided);
    if (n.broken > 0)
        g_string_append_printf(faults, "; the trace breaks the model of %u %s", n.broken,
                               n.broken == 1 ? "task" : "tasks");
    if (n.unsure > 0)
        g_string_append_printf(faults, "; the trace cannot confirm the model of %u %s", n.unsure,
                               n.unsure == 1 ? "task" : "tasks");
    if (faults->len > 0)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, faults->str + 2);
    return faults->len == 0;
}

static const char *name_of(const taskset *set, size_t index)
{
    return index != SCHED_TRACE_NO_TASK ? taskset_at(set, index)->name : NULL;
}

bool sched_table_write_differences(const taskset *set, const GArray *differences, FILE *out,
                                   table_format format, GError **error)
{
    static const table_column columns[] = {{.name = "first"},
                                           {.name = "last"},
                                           {.name = "predicted", .flags = TABLE_LEFT},
                                           {.name = "observed", .flags = TABLE_LEFT}};
    if (differences->len == 0 && format == TABLE_ALIGNED) {
        (void)fputs("The trace agrees with the event table in every unit of time.\n", out);
        return true;
    }
    g_autoptr(table) t = table_new(out, format, columns, G_N_ELEMENTS(columns));
    int64_t units = 0;
    for (guint i = 0; i < differences->len; i++) {
        const sched_difference *d = &g_array_index(differences, sched_difference, i);
        units += d->last - d->first + 1;
        table_signed(t, d->first);
        table_signed(t, d->last);
        table_text(t, name_of(set, d->predicted));
        table_text(t, name_of(set, d->observed));
        table_end_row(t);
    }
    if (!table_finish(t, error))
        return false;
    if (units > 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                    "the trace differs from the event table in %" G_GINT64_FORMAT " %s of time",
                    units, units == 1 ? "unit" : "units");
    return units == 0;
}
