/* SPDX-License-Identifier: Apache-2.0 */
/* bystander points */
#include "extract/selector.h"
#include "host/cli/cli.h"

static const table_column COLUMNS[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "kind", .flags = TABLE_LEFT},
    {.name = "address"},
    {.name = "size"},
};

static bool run(cli *c, GError **error)
{
    if (!cli_parse(c, NULL, error))
        return false;
    g_autoptr(image) img = image_load(c->arguments[0], error);
    g_autoptr(GPtrArray) objects =
        img != NULL ? selector_resolve(img, (const char *const *)c->arguments + 1, error) : NULL;
    if (objects == NULL)
        return false;
    g_autoptr(table) t = table_new(stdout, c->format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        table_text(t, o->name);
        table_text(t, "entry");
        table_address(t, o->address);
        table_unsigned(t, o->size_bytes);
        table_end_row(t);
    }
    return table_finish(t, error);
}

const cli_command cmd_points = {
    .summary = "Show the addresses that selectors stand for",
    .usage = "FW.elf SELECTOR...",
    .example = "bystander points fw.elf control 'dsp_*' adc.c:read",
    .options = CLI_FORMAT,
    .min_arguments = 2,
    .max_arguments = -1,
    .run = run,
};
