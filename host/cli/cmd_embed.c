/* SPDX-License-Identifier: Apache-2.0 */
/* bystander embed */
#include "host/chip/table.h"
#include "host/cli/outputs.h"
#include "host/cli/rules.h"
#include "host/observe/observe.h"
#include "host/results/draft.h"

#define REFERENCE_MONITORS 20

typedef struct {
    char *output, *rules, *kernel;
    int monitors;
    gboolean force;
} options;

static void options_clear(options *o)
{
    g_free(o->output);
    g_free(o->rules);
    g_free(o->kernel);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static bool parse(cli *c, options *o, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&o->output,
         "The patched image, or the table as C if the name ends in .c", "FILE"},
        {"rules", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->rules, "Monitor these rules", "FILE"},
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME, (void *)&o->kernel,
         "The kernel's profile; by default, the one whose symbols the image has", "NAME|FILE|none"},
        {"monitors", 0, 0, G_OPTION_ARG_INT, &o->monitors,
         "The observer's MONITORS (default: " G_STRINGIFY(REFERENCE_MONITORS) ")", "N"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &o->force, "Replace a file that exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(c, entries, error))
        return false;
    const char *fault = NULL;
    if (o->output == NULL)
        fault = "say where the result goes, with -o FILE.elf or -o FILE.c";
    else if (o->rules == NULL && c->argument_count == 1)
        fault = "nothing to embed: name functions or spans, or give --rules FILE";
    else if (o->monitors < 1 || o->monitors > CHIP_MOST_MONITORS)
        fault = "--monitors takes a number from 1 to " G_STRINGIFY(CHIP_MOST_MONITORS);
    if (fault != NULL) {
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, fault);
        return false;
    }
    const char *firmware = g_str_has_suffix(o->output, ".c") ? c->arguments[0] : NULL;
    return OUTPUTS_CHECK_APART(o->output, error, firmware, o->rules) &&
           trace_file_check_place(o->output, o->force, error);
}

static bool list_monitors(const cli *c, const chip_program *chip, GError **error)
{
    static const table_column columns[] = {{.name = "monitor"},
                                           {.name = "kind", .flags = TABLE_LEFT},
                                           {.name = "name", .flags = TABLE_LEFT}};
    g_autoptr(table) t = table_new(stdout, c->format, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < chip->monitors->len; i++) {
        table_unsigned(t, i);
        table_text(t, chip_monitor_at(chip, i)->role == CHIP_ROLE_RULE ? "rule" : "statistics");
        table_text(t, chip_monitor_at(chip, i)->name);
        table_end_row(t);
    }
    return table_finish(t, error);
}

static bool save(const options *o, const chip_program *chip, GError **error)
{
    g_autoptr(GBytes) bytes = g_str_has_suffix(o->output, ".c") ? chip_table_source(chip, error)
                                                                : chip_table_patch(chip, error);
    return bytes != NULL &&
           draft_save(o->output, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {.monitors = REFERENCE_MONITORS};
    g_autoptr(platform) p = parse(c, &o, error) ? cli_platform(c, error) : NULL;
    g_autoptr(image) img = p != NULL ? image_load(c->arguments[0], error) : NULL;
    if (img == NULL || !observe_check_isa(p, img, error))
        return false;
    g_autoptr(rule_set) set = o.rules != NULL ? rule_set_load(o.rules, p->clock_hz, error) : NULL;
    if (o.rules != NULL && set == NULL)
        return false;
    g_autoptr(GPtrArray) timed =
        selector_resolve(img, (const char *const *)c->arguments + 1, error);
    g_autoptr(chip_program) chip = timed != NULL ? chip_program_new(img, p, o.kernel, error) : NULL;
    return chip != NULL && chip_add_tallies(chip, timed, error) &&
           (set == NULL || chip_add_rules(chip, set, error)) &&
           chip_check_size(chip, (uint32_t)o.monitors, error) && save(&o, chip, error) &&
           list_monitors(c, chip, error);
}

const cli_command cmd_embed = {
    .summary = "Put rules and statistics into firmware, for the chip to keep with no host",
    .usage = "FW.elf [SELECTOR...] [--rules FILE] -o OUT.elf|TABLE.c",
    .example = "bystander embed fw.elf control --rules flight.rules -o guarded.elf",
    .options = CLI_FORMAT | CLI_PLATFORM,
    .min_arguments = 1,
    .max_arguments = -1,
    .run = run,
};
