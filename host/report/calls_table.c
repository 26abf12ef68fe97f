/* SPDX-License-Identifier: Apache-2.0 */
/* The table of call statistics. */
#include "host/report/calls_table.h"

#include "host/analysis/stats.h"
#include "host/units.h"

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "calls"},
    {.name = "unfinished", .flags = TABLE_OPTIONAL, .title = "unfin."},
    {.name = "min"},
    {.name = "mean"},
    {.name = "p50", .flags = TABLE_DATA_ONLY},
    {.name = "p99"},
    {.name = "max"},
    {.name = "total"},
    {.name = "exec_min", .flags = TABLE_DATA_ONLY},
    {.name = "exec_mean", .flags = TABLE_DATA_ONLY},
    {.name = "exec_max", .flags = TABLE_DATA_ONLY},
    {.name = "self_total", .flags = TABLE_DATA_ONLY},
    {.name = "exec max", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
    {.name = "max time", .flags = TABLE_ALIGNED_ONLY},
};
#define COLUMNS_BEFORE_TIMES 3

static void put_times(table *t, const stats_row *row, bool interrupted, uint32_t clock_hz)
{
    table_unsigned(t, row->elapsed.min_cycles);
    table_mean(t, (__int128)row->elapsed.sum_cycles, row->finished);
    table_unsigned(t, row->p50_cycles);
    table_unsigned(t, row->p99_cycles);
    table_unsigned(t, row->elapsed.max_cycles);
    table_unsigned(t, row->total_cycles);
    table_unsigned(t, row->exec.min_cycles);
    table_mean(t, (__int128)row->exec.sum_cycles, row->finished);
    table_unsigned(t, row->exec.max_cycles);
    table_unsigned(t, row->self_cycles);
    table_unsigned(t, interrupted ? row->exec.max_cycles : 0);
    g_autofree char *time = units_format_time(row->elapsed.max_cycles, clock_hz);
    table_text(t, time);
}

static void put_caption(const recording *r, FILE *out)
{
    const recording_origin *origin = recording_origin_of(r);
    g_autofree char *name = g_strescape(origin->platform_name, NULL);
    (void)fprintf(out, "Elapsed cycles at %.10g MHz: %s, %s, %s tap\n", origin->clock_hz / 1e6,
                  name, origin->simulated ? "simulated" : "on a board",
                  recording_setup(r)->filter->tap == FILTER_TAP_BUS ? "bus" : "retire");
}

bool calls_table_write(const recording *r, FILE *out, table_format format,
                       timeline_summary *summary, GError **error)
{
    g_autofree stats_row *rows = stats_of(r, summary, error);
    if (rows == NULL)
        return false;
    const GPtrArray *objects = recording_setup(r)->objects;
    bool interrupted = false;
    for (guint i = 0; i < objects->len; i++)
        interrupted = interrupted || rows[i].exec.sum_cycles != rows[i].elapsed.sum_cycles;

    if (format == TABLE_ALIGNED)
        put_caption(r, out);
    g_autoptr(table) t = table_new(out, format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (guint i = 0; i < objects->len; i++) {
        table_text(t, ((const object *)objects->pdata[i])->name);
        table_unsigned(t, rows[i].finished + rows[i].unfinished);
        table_unsigned(t, rows[i].unfinished);
        if (rows[i].finished > 0)
            put_times(t, &rows[i], interrupted, recording_origin_of(r)->clock_hz);
        else
            for (size_t k = COLUMNS_BEFORE_TIMES; k < G_N_ELEMENTS(COLUMNS); k++)
                table_empty(t);
        table_end_row(t);
    }
    return table_finish(t, error);
}
