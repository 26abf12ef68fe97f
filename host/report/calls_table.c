/* SPDX-License-Identifier: Apache-2.0 */
/* The table of statistics, with a row for each watched object. */
#include "host/report/calls_table.h"

#include "host/report/value_cell.h"
#include "host/timeline/depth.h"
#include "host/timeline/description.h"
#include "host/units.h"

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "calls"},
    {.name = "unfinished", .flags = TABLE_UNLESS_ZERO, .title = "unfin."},
    {.name = "min", .flags = TABLE_OPTIONAL},
    {.name = "mean", .flags = TABLE_OPTIONAL},
    {.name = "p50", .flags = TABLE_DATA_ONLY},
    {.name = "p99", .flags = TABLE_OPTIONAL},
    {.name = "max", .flags = TABLE_OPTIONAL},
    {.name = "total", .flags = TABLE_OPTIONAL},
    {.name = "exec_min", .flags = TABLE_DATA_ONLY},
    {.name = "exec_mean", .flags = TABLE_DATA_ONLY},
    {.name = "exec_max", .flags = TABLE_DATA_ONLY},
    {.name = "self_total", .flags = TABLE_DATA_ONLY},
    {.name = "exec max", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
    {.name = "max time", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
    {.name = "kind", .flags = TABLE_DATA_ONLY},
    {.name = "reads", .flags = TABLE_UNLESS_ZERO},
    {.name = "writes", .flags = TABLE_DATA_ONLY},
    {.name = "lowest", .flags = TABLE_OPTIONAL},
    {.name = "highest", .flags = TABLE_OPTIONAL},
    {.name = "stack_bytes", .flags = TABLE_OPTIONAL, .title = "bytes"},
};
#define TIME_COLUMNS 12
#define EXEC_COLUMNS 5

static void put_empty(table *t, unsigned count)
{
    while (count-- > 0)
        table_empty(t);
}

static void put_exec(table *t, const stats_row *row, bool interrupted)
{
    table_unsigned(t, row->exec.min_cycles);
    table_mean(t, (__int128)row->exec.sum_cycles, row->finished);
    table_unsigned(t, row->exec.max_cycles);
    table_unsigned(t, row->self_cycles);
    table_unsigned_if(t, interrupted, row->exec.max_cycles);
}

static void put_times(table *t, const object *o, const stats_row *row, bool interrupted,
                      uint32_t clock_hz)
{
    table_unsigned(t, row->elapsed.min_cycles);
    table_mean(t, (__int128)row->elapsed.sum_cycles, row->finished);
    table_unsigned(t, row->p50_cycles);
    table_unsigned(t, row->p99_cycles);
    table_unsigned(t, row->elapsed.max_cycles);
    table_unsigned(t, row->total_cycles);
    if (o->kind == OBJECT_FUNCTION && !row->exec_unknown)
        put_exec(t, row, interrupted);
    else
        put_empty(t, EXEC_COLUMNS);
    g_autofree char *time = units_format_time(row->elapsed.max_cycles, clock_hz);
    table_text(t, time);
}

static void put_values(table *t, const object *o, const stats_row *row, image *img)
{
    table_text(t, description_of_kind(o->kind));
    if (o->field_count > 0 && !row->accesses_unknown) {
        table_unsigned(t, row->reads);
        table_unsigned(t, row->writes);
    } else {
        put_empty(t, 2);
    }
    uint32_t bottom = 0;
    uint32_t top = 0;
    if (row->values.any) {
        value_cell(t, o->fields, row->values.lowest, img);
        value_cell(t, o->fields, row->values.highest, img);
        table_empty(t);
    } else if (o->kind == OBJECT_STACK && depth_find_stack(img, &bottom, &top, NULL)) {
        uint32_t deepest = row->deepest != 0 ? row->deepest : top;
        table_address(t, deepest);
        table_address(t, top);
        table_unsigned(t, top - deepest);
    } else {
        put_empty(t, 3);
    }
}

static void put_caption(const recording *r, FILE *out)
{
    const recording_origin *origin = recording_origin_of(r);
    g_autofree char *name = g_strescape(origin->platform_name, NULL);
    (void)fprintf(out, "Elapsed cycles at %.10g MHz: %s, %s, %s tap\n", origin->clock_hz / 1e6,
                  name, origin->simulated ? "simulated" : "on a board",
                  FILTER_TAP_NAMES[recording_setup(r)->filter->tap]);
}

bool calls_table_write(const recording *r, FILE *out, table_format format,
                       timeline_summary *summary, GError **error)
{
    g_autofree stats_row *rows = stats_of(r, summary, error);
    return rows != NULL && calls_table_write_rows(r, rows, out, format, error);
}

bool calls_table_write_rows(const recording *r, const stats_row *rows, FILE *out,
                            table_format format, GError **error)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    bool interrupted = false;
    for (guint i = 0; i < objects->len; i++)
        interrupted =
            interrupted ||
            (((const object *)objects->pdata[i])->kind == OBJECT_FUNCTION &&
             !rows[i].exec_unknown && rows[i].exec.sum_cycles != rows[i].elapsed.sum_cycles);

    if (format == TABLE_ALIGNED)
        put_caption(r, out);
    g_autoptr(table) t = table_new(out, format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        const stats_row *row = &rows[i];
        table_text(t, o->name);
        table_unsigned_if(t, !row->accesses_unknown,
                          row->finished + row->unfinished + row->hits + row->reads + row->writes);
        table_unsigned(t, row->unfinished + row->unsure);
        if (row->finished > 0)
            put_times(t, o, row, interrupted, recording_origin_of(r)->clock_hz);
        else
            put_empty(t, TIME_COLUMNS);
        put_values(t, o, row, recording_setup(r)->img);
        table_end_row(t);
    }
    for (char **name = recording_setup(r)->refused.names; name != NULL && *name != NULL; name++) {
        table_text(t, *name);
        put_empty(t, 2 + TIME_COLUMNS);
        table_text(t, "refused");
        put_empty(t, G_N_ELEMENTS(COLUMNS) - TIME_COLUMNS - 4);
        table_end_row(t);
    }
    return table_finish(t, error);
}
