/* SPDX-License-Identifier: Apache-2.0 */
/* The table of tasks and interrupts. */
#include "host/report/tasks_table.h"

#include "host/timeline/kernel.h"
#include "host/units.h"

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "kind", .flags = TABLE_DATA_ONLY},
    {.name = "priority", .flags = TABLE_OPTIONAL, .title = "prio"},
    {.name = "cycles", .flags = TABLE_DATA_ONLY},
    {.name = "cpu_percent", .title = "cpu%"},
    {.name = "jobs"},
    {.name = "unfinished", .flags = TABLE_UNLESS_ZERO, .title = "unfin."},
    {.name = "period_min", .flags = TABLE_DATA_ONLY},
    {.name = "period_mean", .flags = TABLE_DATA_ONLY},
    {.name = "period_max", .flags = TABLE_DATA_ONLY},
    {.name = "jitter"},
    {.name = "exec_min", .flags = TABLE_DATA_ONLY},
    {.name = "exec_mean", .flags = TABLE_DATA_ONLY},
    {.name = "exec_max", .title = "exec"},
    {.name = "response_min", .flags = TABLE_DATA_ONLY},
    {.name = "response_mean", .flags = TABLE_DATA_ONLY},
    {.name = "response_max", .title = "resp."},
    {.name = "time", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
    {.name = "preemptions", .title = "pre."},
    {.name = "blocking_max", .flags = TABLE_UNLESS_ZERO, .title = "blocking"},
    {.name = "deadline", .flags = TABLE_OPTIONAL},
    {.name = "misses", .flags = TABLE_OPTIONAL},
    {.name = "worst_release", .flags = TABLE_DATA_ONLY},
    {.name = "worst_job", .flags = TABLE_DATA_ONLY},
    {.name = "inversions", .flags = TABLE_DATA_ONLY},
    {.name = "note", .flags = TABLE_DATA_ONLY},
};

static const char *const KINDS[] = {[ROSTER_START] = "other",
                                    [ROSTER_TASK] = "task",
                                    [ROSTER_IDLE] = "idle",
                                    [ROSTER_INTERRUPT] = "interrupt"};

static void put_spread(table *t, const stats_spread *s, uint64_t count)
{
    table_unsigned_if(t, count > 0, s->min_cycles);
    table_mean(t, (__int128)s->sum_cycles, count);
    table_unsigned_if(t, count > 0, s->max_cycles);
}

static char *finish_list(GString *text)
{
    return g_string_free(g_string_erase(text, 0, text->len > 0 ? 2 : 0), FALSE);
}

static char *describe_worst(const roster *all, const jobs_row *row)
{
    static const char *const verbs[] = {
        [JOBS_PREEMPTED] = "preempted", [JOBS_BLOCKED] = "blocked", [JOBS_DELAYED] = "delayed"};
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < row->worst->len; i++) {
        const jobs_delay *d = &g_array_index(row->worst, jobs_delay, i);
        g_string_append_printf(text, "; %s by %s for %" G_GUINT64_FORMAT, verbs[d->kind],
                               roster_at(all, d->by)->name, d->cycles);
    }
    return finish_list(text);
}

static char *describe_inversions(const roster *all, const jobs_row *row)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < row->inversions->len; i++) {
        const jobs_inversion *v = &g_array_index(row->inversions, jobs_inversion, i);
        g_string_append_printf(
            text,
            "; %s ran while %s held the mutex, in %" G_GUINT64_FORMAT
            " %s, for up to %" G_GUINT64_FORMAT " (from cycle %" G_GUINT64_FORMAT ")",
            roster_at(all, v->by)->name, roster_at(all, v->holder)->name, v->count,
            v->count == 1 ? "wait" : "waits", v->longest_cycles, v->cycle);
    }
    return finish_list(text);
}

/* Why cells of this row are empty. */
static char *describe_gaps(const timeline_setup *setup, const roster_entry *entry,
                           const jobs_row *row)
{
    const kernel *k = setup->kernel;
    GString *text = g_string_new(NULL);
    if (entry->former != ROSTER_NONE)
        g_string_append_printf(text, "; after a gap, this is %s or a later task in its structure",
                               roster_at(setup->roster, entry->former)->name);
    if (row->unjudged)
        g_string_append(text, "; not judged: it may be a task that has a deadline");
    if (k == NULL && entry->kind == ROSTER_START)
        g_string_append(text, "; no tasks: no kernel was followed in this trace");
    if (k != NULL && entry->kind == ROSTER_TASK && !entry->has_jobs)
        g_string_append_printf(text, "; no jobs: %s", k->no_jobs);
    if (k != NULL && entry->kind == ROSTER_TASK && !entry->has_priority)
        g_string_append_printf(text, "; no priority or blocking: %s",
                               entry->has_jobs && k->priority.size_bytes > 0
                                   ? "its writing was not seen"
                                   : k->no_priority);
    else if (row->blocking_unsure)
        g_string_append(text, "; no blocking: a job waited while a priority was not known");
    if (k != NULL && entry->has_jobs && k->no_mutex != NULL)
        g_string_append_printf(text, "; no blocking, and a wait for a mutex ends a job: %s",
                               k->no_mutex);
    return finish_list(text);
}

static void put_row(table *t, const timeline_setup *setup, const roster_entry *entry,
                    const jobs_row *row, uint64_t run_cycles, uint32_t clock_hz)
{
    bool jobs = entry->has_jobs || entry->kind == ROSTER_INTERRUPT;
    bool blocking = entry->has_jobs && entry->has_priority && !row->blocking_unsure &&
                    setup->kernel->no_mutex == NULL;
    table_text(t, entry->name);
    table_text(t, KINDS[entry->kind]);
    if (entry->has_priority)
        table_signed(t, entry->priority);
    else
        table_empty(t);
    table_unsigned_if(t, !row->exec_unknown, row->cycles);
    table_mean(t, (__int128)row->cycles * 100, row->exec_unknown ? 0 : run_cycles);
    table_unsigned_if(t, jobs, row->finished + row->unfinished);
    table_unsigned_if(t, jobs, row->unfinished);
    put_spread(t, &row->gap, row->gap_count);
    table_unsigned_if(t, row->gap_count > 0, row->gap.max_cycles - row->gap.min_cycles);
    put_spread(t, &row->exec, row->exec_unknown ? 0 : row->finished);
    put_spread(t, &row->response, row->finished);
    g_autofree char *time = units_format_time(row->response.max_cycles, clock_hz);
    table_text(t, row->finished > 0 ? time : NULL);
    table_unsigned_if(t, row->finished > 0, row->preemptions);
    table_unsigned_if(t, row->finished > 0 && blocking && !row->exec_unknown,
                      row->blocking_max_cycles);
    table_unsigned_if(t, row->deadline_cycles > 0, row->deadline_cycles);
    table_unsigned_if(t, row->deadline_cycles > 0 && jobs, row->misses);
    table_unsigned_if(t, row->finished > 0, row->worst_release_cycle);
    char *texts[] = {describe_worst(setup->roster, row), describe_inversions(setup->roster, row),
                     describe_gaps(setup, entry, row)};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        table_text(t, *texts[i] != '\0' ? texts[i] : NULL);
        g_free(texts[i]);
    }
    table_end_row(t);
}

/* What is too long for a column. */
static bool put_remarks(const timeline_setup *setup, const GArray *rows, FILE *out,
                        table_format format, GError **error)
{
    static const table_column columns[] = {{.name = "name", .flags = TABLE_LEFT},
                                           {.name = "remark", .flags = TABLE_LEFT}};
    g_autoptr(table) t = table_new(out, format, columns, G_N_ELEMENTS(columns));
    bool any = false;
    for (guint i = 0; i < rows->len; i++) {
        const jobs_row *row = &g_array_index(rows, jobs_row, i);
        g_autofree char *worst = g_strdup_printf("worst job, from cycle %" G_GUINT64_FORMAT ": ",
                                                 row->worst_release_cycle);
        const char *leads[] = {worst, "PRIORITY INVERSION: ", ""};
        char *texts[] = {describe_worst(setup->roster, row),
                         describe_inversions(setup->roster, row),
                         describe_gaps(setup, roster_at(setup->roster, i), row)};
        for (size_t k = 0; k < G_N_ELEMENTS(texts); k++) {
            g_autofree char *text = texts[k];
            g_autofree char *remark = g_strconcat(leads[k], text, NULL);
            if (*text == '\0')
                continue;
            any = true;
            table_text(t, roster_at(setup->roster, i)->name);
            table_text(t, remark);
            table_end_row(t);
        }
    }
    if (any)
        (void)fputc('\n', out);
    return !any || table_finish(t, error);
}

bool tasks_table_write(const recording *r, const GArray *rows, uint64_t run_cycles, FILE *out,
                       table_format format, GError **error)
{
    const timeline_setup *setup = recording_setup(r);
    if (format == TABLE_ALIGNED) {
        g_autofree char *name = g_strescape(setup->kernel ? setup->kernel->name : "none", NULL);
        g_autofree char *caption =
            g_strdup_printf("Longest times, in cycles at %.10g MHz, over %" G_GUINT64_FORMAT
                            " cycles. Kernel: %s\n",
                            recording_origin_of(r)->clock_hz / 1e6, run_cycles, name);
        table_write_prose(out, caption);
    }
    g_autoptr(table) t = table_new(out, format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (int interrupts = 0; interrupts <= 1; interrupts++) {
        for (guint i = 0; i < rows->len; i++) {
            const roster_entry *entry = roster_at(setup->roster, i);
            const jobs_row *row = &g_array_index(rows, jobs_row, i);
            /* A vector whose interrupts all showed a cause has nothing of its own. */
            if ((entry->kind == ROSTER_INTERRUPT) != interrupts ||
                (interrupts && row->cycles == 0 && row->unfinished == 0))
                continue;
            put_row(t, setup, entry, row, run_cycles, recording_origin_of(r)->clock_hz);
        }
    }
    return table_finish(t, error) &&
           (!table_is_for_people(format) || put_remarks(setup, rows, out, format, error));
}
