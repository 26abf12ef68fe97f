/* SPDX-License-Identifier: Apache-2.0 */
/* The list of events. */
#include "host/report/events_table.h"

#include "host/report/value_cell.h"

#define NAME_WIDTH_MAX 40U

typedef struct {
    table *rows;
    const GPtrArray *objects;
    image *img;
    GString *name;
    const roster *roster;
} writer;

/* The kinds that are listed. */
static const char *const KINDS[] = {
    [EVENT_ENTER] = "enter",     [EVENT_EXIT] = "exit",   [EVENT_HIT] = "hit",
    [EVENT_READ] = "read",       [EVENT_WRITE] = "write", [EVENT_SPAN] = "span",
    [EVENT_DEEPER] = "deeper",   [EVENT_LOST] = "lost",   [EVENT_SWITCH] = "switch",
    [EVENT_UNFINISHED] = "exit",
};

static void put_access(const writer *w, const object *o, const event *e)
{
    const value_field *field = &o->fields[e->field];
    if (field->path[0] != '\0') {
        g_string_assign(w->name, o->name);
        value_append_path(w->name, field, e->element);
    }
    table_text(w->rows, field->path[0] != '\0' ? w->name->str : o->name);
    if (e->unknown)
        table_empty(w->rows);
    else
        value_cell(w->rows, field, e->value, w->img);
}

static void put_other(const writer *w, const event *e)
{
    if (e->kind == EVENT_SWITCH)
        table_text(w->rows, roster_at(w->roster, e->task)->name);
    else if (e->object != EVENT_NO_OBJECT)
        table_text(w->rows, ((const object *)w->objects->pdata[e->object])->name);
    else
        table_empty(w->rows);
    if (e->kind == EVENT_DEEPER)
        table_address(w->rows, e->value);
    else if (event_is_timed(e) || (e->kind == EVENT_LOST && e->value != 0))
        table_unsigned(w->rows, e->value);
    else
        table_empty(w->rows);
}

static bool put_events(void *context, const event *events, size_t count)
{
    const writer *w = context;
    for (const event *e = events; e < events + count; e++) {
        if (e->kind == EVENT_UNFINISHED && !event_is_timed(e))
            continue;
        table_unsigned_if(w->rows, !event_is_waking(e), e->cycle);
        table_text(w->rows, KINDS[e->kind]);
        if (e->kind == EVENT_READ || e->kind == EVENT_WRITE)
            put_access(w, w->objects->pdata[e->object], e);
        else
            put_other(w, e);
        if (!table_end_row(w->rows))
            return false;
    }
    return true;
}

static size_t longest_name(const object *o)
{
    g_autoptr(GString) path = g_string_new(NULL);
    size_t longest = 0;
    for (const value_field *f = o->fields; f < o->fields + o->field_count; f++) {
        value_append_path(g_string_truncate(path, 0), f, value_element_count(f) - 1);
        longest = MAX(longest, path->len);
    }
    return strlen(o->name) + longest;
}

bool events_table_write(const recording *r, FILE *out, table_format format,
                        timeline_summary *summary, GError **error)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    size_t name_width = 0;
    for (guint i = 0; i < objects->len; i++)
        name_width = MAX(name_width, longest_name(objects->pdata[i]));
    const table_column columns[] = {
        {.name = "cycle", .width = 12},
        {.name = "kind", .flags = TABLE_LEFT, .width = 6},
        {.name = "name", .flags = TABLE_LEFT, .width = (unsigned)MIN(name_width, NAME_WIDTH_MAX)},
        {.name = "value", .width = 12},
    };
    g_autoptr(table) rows = table_new_stream(out, format, columns, G_N_ELEMENTS(columns));
    g_autoptr(GString) name = g_string_new(NULL);
    writer w = {rows, objects, recording_setup(r)->img, name, recording_setup(r)->roster};
    uint32_t wanted = 0;
    for (unsigned kind = 0; kind < G_N_ELEMENTS(KINDS); kind++)
        wanted |= KINDS[kind] != NULL ? EVENT_BIT(kind) : 0;
    return recording_play_in_hindsight(r, wanted, put_events, &w, summary, error) &&
           table_finish(rows, error);
}
