/* SPDX-License-Identifier: Apache-2.0 */
/* bystander points */
#include "extract/points.h"
#include "host/cli/caveats.h"
#include "host/cli/cli.h"
#include "host/cli/options.h"
#include "host/cli/outputs.h"
#include "host/observe/observe.h"
#include "host/observe/point_file.h"
#include "host/observe/point_table.h"
#include "host/results/draft.h"
#include "host/trace/observer.h"
#include "host/trace/placement.h"
#include "host/trace/trace_file.h"

#define USUAL_SLOTS 1024
#define USUAL_RANGES 4
#define MOST_RANGES 8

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

/* Plans the points as `observe` will, which checks that it comes to the same commands. */
static GBytes *table_for(const cli *c, image *img, GPtrArray *objects, int slots, int ranges,
                         bool as_source, GError **error)
{
    if (slots < 1 || slots > 1 << PLACEMENT_MOST_INDEX_BITS || ranges < 0 || ranges > MOST_RANGES) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "--slots takes a number from 1 to %d, and --ranges one from 0 to %d",
                    1 << PLACEMENT_MOST_INDEX_BITS, MOST_RANGES);
        return NULL;
    }
    g_autoptr(platform) p = cli_platform(c, error);
    if (p == NULL || !observe_check_isa(p, img, error))
        return NULL;
    const char *const *selectors = (const char *const *)c->arguments + 1;
    timeline_refused refused = observe_drop_refused(p, img, selectors, objects);
    if (refused.reason != NULL)
        cli_note("%s", refused.reason);
    g_strfreev(refused.names);
    g_free(refused.reason);
    observer_identity identity = {
        .points = 1U << MAX(g_bit_storage((gulong)slots - 1), PLACEMENT_LEAST_INDEX_BITS),
        .ranges = (uint32_t)ranges,
        .retire_tap = true,
        .marked_jumps = p->marks_jumps};
    observe_request request = {.platform = p, .img = img, .objects = objects};
    capture_capacity capacity = {.points = identity.points, .ranges = identity.ranges};
    g_autoptr(filter) f = observe_plan(&request, &capacity, error);
    g_autoptr(GByteArray) commands = g_byte_array_new();
    return f != NULL && observer_set_points(commands, &identity, f, error)
               ? point_table_write(img, commands, selectors, as_source, error)
               : NULL;
}

static bool ends_in(const char *output, const char *suffix)
{
    g_autofree char *name = g_ascii_strdown(output != NULL ? output : "", -1);
    return g_str_has_suffix(name, suffix);
}

static bool is_table(const char *output)
{
    return ends_in(output, ".c") || ends_in(output, ".elf");
}

/* The list and the point file are the same for every platform and observer. */
static bool check_used(const cli *c, const char *output, int slots, int ranges, GError **error)
{
    bool any = c->platform != NULL || c->tap != NULL || c->settings != NULL ||
               slots != USUAL_SLOTS || ranges != USUAL_RANGES;
    return !any || is_table(output) ||
           options_refuse(error, "--platform, --tap, --set, --slots and --ranges go only with "
                                 "-o TABLE.c or -o OUT.elf");
}

static bool save(const cli *c, const char *output, image *img, GPtrArray *objects, int slots,
                 int ranges, GError **error)
{
    if (is_table(output)) {
        g_autoptr(GBytes) bytes =
            table_for(c, img, objects, slots, ranges, ends_in(output, ".c"), error);
        return bytes != NULL &&
               draft_save(output, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
    }
    g_autofree char *text = point_file_text(img, objects);
    return draft_save(output, text, strlen(text), error);
}

static bool run(cli *c, GError **error)
{
    g_autofree char *output = NULL;
    gboolean force = false;
    int slots = USUAL_SLOTS;
    int ranges = USUAL_RANGES;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&output,
         "Write the points for `observe --points`; if the name ends in .c, as the firmware's "
         "table; in .elf, as the image with that table filled in",
         "FILE"},
        {"slots", 0, 0, G_OPTION_ARG_INT, &slots,
         "For a table: the observer's POINTS (default: " G_STRINGIFY(USUAL_SLOTS) ")", "N"},
        {"ranges", 0, 0, G_OPTION_ARG_INT, &ranges,
         "For a table: its RANGES (default: " G_STRINGIFY(USUAL_RANGES) ")", "N"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace a file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error) || !check_used(c, output, slots, ranges, error) ||
        !OUTPUTS_CHECK_APART(output, error, c->arguments[0]) ||
        !trace_file_check_place(output, force, error))
        return false;
    g_autoptr(image) img = image_load(c->arguments[0], error);
    g_autoptr(GPtrArray) objects =
        img != NULL ? selector_resolve(img, (const char *const *)c->arguments + 1, error) : NULL;
    if (objects == NULL)
        return false;
    if (output != NULL && !save(c, output, img, objects, slots, ranges, error))
        return false;
    g_autoptr(table) t = table_new(stdout, c->format, COLUMNS, G_N_ELEMENTS(COLUMNS));
    for (guint i = 0; i < objects->len; i++)
        put_object(t, img, objects->pdata[i]);
    if (!table_finish(t, error))
        return false;
    caveats_note(objects, true);
    return true;
}

const cli_command cmd_points = {
    .summary = "Show the addresses that selectors stand for",
    .usage = "FW.elf SELECTOR... [-o POINTS.cfg|TABLE.c|OUT.elf]",
    .example = "bystander points fw.elf control 'dsp_*' adc.c:42 'tasks[2].state' -o points.cfg",
    .options = CLI_FORMAT | CLI_PLATFORM,
    .min_arguments = 2,
    .max_arguments = -1,
    .run = run,
};
