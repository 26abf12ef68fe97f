/* SPDX-License-Identifier: Apache-2.0 */
/* Fills the wcet column of a task table. */
#include "host/report/wcet_tasks.h"

#include "host/error.h"
#include "host/sheet.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)4 << 20)

typedef struct {
    const sheet *sheet;
    const GPtrArray *header;
    size_t task, function, wcet; /* Columns; SIZE_MAX for one that is missing. */
    GPtrArray *cells;            /* Of the new table, row after row. */
} filler;

static size_t column_named(const GPtrArray *header, const char *name)
{
    return (size_t)text_column(header, (const char *[]){name, NULL});
}

static bool is_header(const sheet_row *row)
{
    return column_named(row->cells, "task") != SIZE_MAX && row->cells->len > 1;
}

static bool is_copied(const filler *f, size_t column)
{
    return column != f->task && column != f->function && column != f->wcet;
}

/* The new table has commas between its cells, so a decimal comma becomes a point. */
static bool copy_cell(filler *f, const sheet_row *row, size_t column, GError **error)
{
    char *cell = sheet_number(f->sheet, sheet_cell(row, column), error);
    g_ptr_array_add(f->cells, cell);
    return cell != NULL;
}

static bool fill_row(filler *f, const sheet_row *row, wcet_tasks_source *source, void *context,
                     GError **error)
{
    const char *task = sheet_cell(row, f->task);
    const char *function = sheet_cell(row, f->function);
    if (*task == '\0' || row->cells->len > f->header->len) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "it has no task, or more cells than the header");
        return false;
    }
    g_ptr_array_add(f->cells, g_strdup(task));
    bool given = *function == '\0' && *sheet_cell(row, f->wcet) != '\0';
    uint64_t cycles = 0;
    if (given ? !copy_cell(f, row, f->wcet, error)
              : !source(context, *function != '\0' ? function : task, &cycles, error))
        return false;
    if (!given)
        g_ptr_array_add(f->cells, g_strdup_printf("%" G_GUINT64_FORMAT, cycles));
    for (size_t c = 0; c < f->header->len; c++)
        if (is_copied(f, c) && !copy_cell(f, row, c, error))
            return false;
    return true;
}

/* As text, a negative priority or the dash for "none" would be guarded like a formula. */
static void put_cell(table *t, const char *cell)
{
    int64_t number = 0;
    if (*cell == '-' && g_ascii_string_to_signed(cell, 10, INT64_MIN, 0, &number, NULL))
        table_signed(t, number);
    else
        table_text(t, g_str_equal(cell, "-") ? NULL : cell);
}

static bool write_rows(FILE *out, const filler *f, GError **error)
{
    g_autofree table_column *columns = g_new0(table_column, f->header->len + 2);
    columns[0].name = "task";
    columns[1].name = "wcet";
    size_t count = 2;
    for (size_t c = 0; c < f->header->len; c++)
        if (is_copied(f, c))
            columns[count++].name = f->header->pdata[c];
    g_autoptr(table) t = table_new(out, TABLE_CSV, columns, count);
    for (guint i = 0; i < f->cells->len; i++) {
        put_cell(t, f->cells->pdata[i]);
        if ((i + 1) % count == 0)
            table_end_row(t);
    }
    return table_finish(t, error);
}

bool wcet_tasks_write(FILE *out, const char *path, wcet_tasks_source *source, void *context,
                      GError **error)
{
    g_autofree char *text = text_load(path, LIMIT_BYTES, error);
    if (text == NULL)
        return false;
    if (!sheet_check_size(text, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    g_autoptr(sheet) s = sheet_parse(text, is_header);
    if (s == NULL || s->rows->len < 2) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: expected a header such as task,function,period and a row for each task",
                    path);
        return false;
    }
    const GPtrArray *header = g_array_index(s->rows, sheet_row, 0).cells;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    filler f = {s,
                header,
                column_named(header, "task"),
                column_named(header, "function"),
                column_named(header, "wcet"),
                cells};
    for (guint i = 1; i < s->rows->len; i++) {
        const sheet_row *row = &g_array_index(s->rows, sheet_row, i);
        if (!sheet_is_remark(row) && !fill_row(&f, row, source, context, error)) {
            g_prefix_error(error, "%s: row %u: ", path, row->number);
            return false;
        }
    }
    return write_rows(out, &f, error);
}
