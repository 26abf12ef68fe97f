/* SPDX-License-Identifier: Apache-2.0 */
/* Fills the wcet column of a task table. */
#include "host/report/wcet_tasks.h"

#include "host/error.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)16 << 20)

typedef struct {
    GPtrArray *rows; /* Each a GPtrArray of cells; the header first. */
    int task, function, wcet;
} sheet;

static const char *cell(const GPtrArray *row, int column)
{
    return column >= 0 && (guint)column < row->len ? row->pdata[column] : "";
}

static bool read_rows(sheet *s, char *text, const char *path, GError **error)
{
    char separator = ',';
    size_t number = 1;
    for (char *line; (line = text_next_line(&text)) != NULL; number++) {
        g_autoptr(GPtrArray) row = g_ptr_array_new();
        separator = s->rows->len > 0 ? separator : text_separator(line);
        text_cells(line, separator, row);
        if (s->rows->len == 0) {
            s->task = text_column(row, (const char *[]){"task", NULL});
            s->function = text_column(row, (const char *[]){"function", NULL});
            s->wcet = text_column(row, (const char *[]){"wcet", NULL});
        } else if (*cell(row, 0) != '#' && row->len > ((GPtrArray *)s->rows->pdata[0])->len) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s:%zu: it has more cells than the header", path, number);
            return false;
        }
        if (s->task >= 0 && row->len > 1 - (guint)(s->rows->len > 0) && *cell(row, 0) != '#')
            g_ptr_array_add(s->rows, g_steal_pointer(&row));
    }
    if (s->rows->len < 2)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: expected a header such as task,function,period and a row for each task",
                    path);
    return s->rows->len >= 2;
}

static bool is_copied(const sheet *s, int column)
{
    return column != s->task && column != s->function && column != s->wcet;
}

static bool write_rows(FILE *out, const sheet *s, const GPtrArray *times, GError **error)
{
    const GPtrArray *header = s->rows->pdata[0];
    g_autofree table_column *columns = g_new0(table_column, header->len + 2);
    columns[0].name = "task";
    columns[1].name = "wcet";
    size_t count = 2;
    for (int c = 0; c < (int)header->len; c++)
        if (is_copied(s, c))
            columns[count++].name = header->pdata[c];
    g_autoptr(table) t = table_new(out, TABLE_CSV, columns, count);
    for (guint i = 1; i < s->rows->len; i++) {
        table_text(t, cell(s->rows->pdata[i], s->task));
        table_text(t, times->pdata[i - 1]);
        for (int c = 0; c < (int)header->len; c++)
            if (is_copied(s, c))
                table_text(t, cell(s->rows->pdata[i], c));
        table_end_row(t);
    }
    return table_finish(t, error);
}

bool wcet_tasks_write(FILE *out, const char *path, wcet_tasks_source *source, void *context,
                      GError **error)
{
    g_autofree char *text = text_load(path, LIMIT_BYTES, error);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    sheet s = {rows, -1, -1, -1};
    if (text == NULL || !read_rows(&s, text, path, error))
        return false;
    g_autoptr(GPtrArray) times = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 1; i < rows->len; i++) {
        const char *task = cell(rows->pdata[i], s.task);
        const char *function = cell(rows->pdata[i], s.function);
        uint64_t cycles = 0;
        if (*function == '\0' && *cell(rows->pdata[i], s.wcet) != '\0') {
            g_ptr_array_add(times, g_strdup(cell(rows->pdata[i], s.wcet)));
        } else if (source(context, *function != '\0' ? function : task, &cycles, error)) {
            g_ptr_array_add(times, g_strdup_printf("%" G_GUINT64_FORMAT, cycles));
        } else {
            g_prefix_error(error, "%s: task %s: ", path, task);
            return false;
        }
    }
    return write_rows(out, &s, times, error);
}
