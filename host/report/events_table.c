/* SPDX-License-Identifier: Apache-2.0 */
/* The list of events. */
#include "host/report/events_table.h"

#define NAME_WIDTH_MAX 40U

typedef struct {
    table *rows;
    const GPtrArray *objects;
} writer;

static bool put_events(void *context, const event *events, size_t count)
{
    static const char *const kinds[] = {
        [EVENT_ENTER] = "enter", [EVENT_EXIT] = "exit", [EVENT_LOST] = "lost"};
    const writer *w = context;
    for (const event *e = events; e < events + count; e++) {
        table_unsigned(w->rows, e->cycle);
        table_text(w->rows, kinds[e->kind]);
        if (e->object != EVENT_NO_OBJECT)
            table_text(w->rows, ((const object *)w->objects->pdata[e->object])->name);
        else
            table_empty(w->rows);
        if (e->kind == EVENT_EXIT || e->value != 0)
            table_unsigned(w->rows, e->value);
        else
            table_empty(w->rows);
        if (!table_end_row(w->rows))
            return false;
    }
    return true;
}

bool events_table_write(const recording *r, FILE *out, table_format format,
                        timeline_summary *summary, GError **error)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    size_t name_width = 0;
    for (guint i = 0; i < objects->len; i++)
        name_width = MAX(name_width, strlen(((const object *)objects->pdata[i])->name));
    const table_column columns[] = {
        {.name = "cycle", .width = 12},
        {.name = "kind", .flags = TABLE_LEFT, .width = 6},
        {.name = "name", .flags = TABLE_LEFT, .width = (unsigned)MIN(name_width, NAME_WIDTH_MAX)},
        {.name = "value", .width = 12},
    };
    g_autoptr(table) rows = table_new_stream(out, format, columns, G_N_ELEMENTS(columns));
    writer w = {rows, objects};
    uint32_t wanted = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_LOST);
    return recording_play(r, wanted, put_events, &w, summary, error) && table_finish(rows, error);
}
