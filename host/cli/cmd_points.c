/* SPDX-License-Identifier: Apache-2.0 */
/* bystander points */
#include "extract/points.h"
#include "host/cli/caveats.h"
#include "host/cli/cli.h"
#include "host/cli/outputs.h"
#include "host/observe/point_file.h"
#include "host/results/draft.h"
#include "host/trace/trace_file.h"

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "kind", .flags = TABLE_LEFT},
    {.name = "address"},
    {.name = "size"},
    {.name = "note", .flags = TABLE_LEFT | TABLE_OPTIONAL},
};

static void put_row(table *t, image *img, const object *o, const point *p, const char *kind)
{
    g_autofree char *note = points_note(img, p);
    g_autofree char *end = p->owner == o ? NULL
                                         : g_strconcat(p->at_end ? "to " : "from ", p->owner->name,
                                                       *note ? ": " : "", note, NULL);
    table_text(t, o->name);
    table_text(t, kind);
    if (p->kind == POINT_STACK)
        table_empty(t);
    else
        table_address(t, p->address);
    if (p->size_bytes == 0)
        table_empty(t);
    else
        table_unsigned(t, p->size_bytes);
    table_text(t, end != NULL ? end : *note ? note : NULL);
    table_end_row(t);
}

static void put_object(table *t, image *img, const object *o)
{
    static const char *const kinds[] = {[POINT_ENTRY] = "entry",
                                        [POINT_EXIT] = "exit",
                                        [POINT_HIT] = "hit",
                                        [POINT_STACK] = "stack"};
    g_autoptr(GArray) points = points_of(img, o);
    for (guint i = 0; i < points->len; i++) {
        const point *p = &g_array_index(points, point, i);
        if (kinds[p->kind] != NULL) {
            put_row(t, img, o, p, kinds[p->kind]);
            continue;
        }
        if (p->owner->access & OBJECT_READS)
            put_row(t, img, o, p, p->slot != NULL ? "local_read" : "read");
        if (p->owner->access & OBJECT_WRITES)
            put_row(t, img, o, p, p->slot != NULL ? "local_write" : "write");
    }
}

static bool run(cli *c, GError **error)
{
    g_autofree char *output = NULL;
    gboolean force = false;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&output,
         "Write the points for `observe --points`", "POINTS.cfg"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace a file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error) || !OUTPUTS_CHECK_APART(output, error, c->arguments[0]) ||
        !trace_file_check_place(output, force, error))
        return false;
    g_autoptr(image) img = image_load(c->arguments[0], error);
    g_autoptr(GPtrArray) objects =
        img != NULL ? selector_resolve(img, (const char *const *)c->arguments + 1, error) : NULL;
    if (objects == NULL)
        return false;
    g_autofree char *text = output != NULL ? point_file_text(img, objects) : NULL;
    if (text != NULL && !draft_save(output, text, strlen(text), error))
        return false;
    g_autoptr(table) t = table_new(stdout, c->format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (guint i = 0; i < objects->len; i++)
        put_object(t, img, objects->pdata[i]);
    if (!table_finish(t, error))
        return false;
    caveats_note(objects);
    return true;
}

const cli_command cmd_points = {
    .summary = "Show the addresses that selectors stand for",
    .usage = "FW.elf SELECTOR... [-o POINTS.cfg]",
    .example = "bystander points fw.elf control 'dsp_*' adc.c:42 'tasks[2].state' -o points.cfg",
    .options = CLI_FORMAT,
    .min_arguments = 2,
    .max_arguments = -1,
    .run = run,
};
