/* SPDX-License-Identifier: Apache-2.0 */
/* bystander rtl */
#include "host/chip/program.h"
#include "host/cli/cli.h"
#include "host/cli/options.h"
#include "host/platform/platform.h"
#include "host/results/draft.h"
#include "host/rtl/source.h"
#include "host/rtl/texts.h"
#include "host/trace/trace_file.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_POINTS = 16384,
    MOST_RANGES = 8,
    MOST_BUFFER_RECORDS = 65536,
    MOST_OUTSTANDING = 256,
    MOST_MASTER = 15,
    LEAST_BIT_CYCLES = 8,
    MOST_BAUD_ERROR_PERCENT = 2,
};

typedef struct {
    char *output, *bus, *language, *retire;
    char *points, *ranges, *buffer, *monitors, *outstanding, *cpu_master;
    char *uart, *link_clock;
    gboolean separate_fetch, big_endian, firmware_points, force;
} options;

static void options_clear(options *o)
{
    char *texts[] = {o->output,      o->bus,        o->language, o->retire,
                     o->points,      o->ranges,     o->buffer,   o->monitors,
                     o->outstanding, o->cpu_master, o->uart,     o->link_clock};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

#define TEXT(name, member, help, value) {name, 0, 0, G_OPTION_ARG_FILENAME, &o->member, help, value}
#define SWITCH(name, member, help) {name, 0, 0, G_OPTION_ARG_NONE, &o->member, help, NULL}

static bool parse(cli *c, options *o, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output, "Write here (bystander-rtl)", "DIR"},
        TEXT("bus", bus, "ahb (the default), ahb-lite, wishbone, wishbone-pipelined or axi-lite",
             "BUS"),
        TEXT("language", language, "vhdl (the default, 2008), vhdl93 or verilog", "NAME"),
        SWITCH("separate-fetch", separate_fetch, "Instructions have a bus of their own"),
        SWITCH("big-endian", big_endian, "The lowest address is on data bits 31 to 24"),
        TEXT("retire", retire, "The retire tap: none (the default), pc or full", "PORT"),
        TEXT("uart", uart, "Add a UART, for a board", "BAUD"),
        TEXT("link-clock", link_clock, "The frequency of the UART's clock, such as 50MHz", "HZ"),
        TEXT("points", points, "Addresses in the point table (1024)", "N"),
        TEXT("ranges", ranges, "Range comparators (4)", "N"),
        TEXT("buffer", buffer, "Records in the buffer (256)", "N"),
        TEXT("monitors", monitors, "On-chip monitors, on little-endian ahb-lite (0)", "N"),
        SWITCH("firmware-points", firmware_points, "Add a bus slave, for firmware to set points"),
        TEXT("outstanding", outstanding, "Requests that may await their answers (4)", "N"),
        TEXT("cpu-master", cpu_master, "The CPU's HMASTER on ahb (0)", "N"),
        SWITCH("force", force, "Replace files that exist"),
        {0},
    };
    return cli_parse(c, entries, error);
}

static bool only_for(const char *option, const char *text, bool applies, const char *buses,
                     GError **error)
{
    if (text && !applies)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s is only for --bus %s", option,
                    buses);
    return !text || applies;
}

static bool choose_uart(const options *o, design *d, GError **error)
{
    if (!o->uart != !o->link_clock) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "--uart and --link-clock go together, as in --uart 1000000 --link-clock 50MHz");
        return false;
    }
    uint32_t clock_hz = 0;
    if (!o->uart)
        return true;
    if (!options_number("--uart", o->uart, PLATFORM_LEAST_BAUD, PLATFORM_MOST_BAUD, &d->baud,
                        error) ||
        !options_frequency("--link-clock", o->link_clock, &clock_hz, error))
        return false;
    d->bit_cycles = MAX((uint32_t)((clock_hz + (uint64_t)d->baud / 2) / d->baud), LEAST_BIT_CYCLES);
    if (100 * llabs((int64_t)d->bit_cycles * d->baud - clock_hz) <=
        (int64_t)MOST_BAUD_ERROR_PERCENT * clock_hz)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "--uart: this clock gives no rate within %d%% of %u baud; the nearest is %u",
                MOST_BAUD_ERROR_PERCENT, d->baud, clock_hz / d->bit_cycles);
    return false;
}

static bool check_monitors(const design *d, GError **error)
{
    if (d->monitors == 0 || (d->bus == DESIGN_AHB_LITE && !d->big_endian))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "--monitors needs --bus ahb-lite, without --big-endian");
    return false;
}

static bool choose(const options *o, design *d, GError **error)
{
    int bus = DESIGN_AHB;
    int retire = DESIGN_RETIRE_NONE;
    int language = DESIGN_VHDL;
    if (!options_word("--bus", o->bus, DESIGN_BUSES, &bus, error) ||
        !options_word("--retire", o->retire, DESIGN_RETIRES, &retire, error) ||
        !options_word("--language", o->language, DESIGN_LANGUAGES, &language, error))
        return false;
    *d = (design){
        .bus = (design_bus)bus,
        .retire = (design_retire)retire,
        .language = (design_language)language,
        .points = 1024,
        .ranges = 4,
        .buffer_records = 256,
        .outstanding = 4,
        .separate_fetch = o->separate_fetch,
        .big_endian = o->big_endian,
        .firmware_points = o->firmware_points,
    };
    bool queues = bus == DESIGN_WISHBONE_PIPELINED || bus == DESIGN_AXI_LITE;
    return choose_uart(o, d, error) &&
           only_for("--outstanding", o->outstanding, queues, "wishbone-pipelined or axi-lite",
                    error) &&
           only_for("--cpu-master", o->cpu_master, bus == DESIGN_AHB, "ahb", error) &&
           options_number("--points", o->points, 1, MOST_POINTS, &d->points, error) &&
           options_number("--ranges", o->ranges, 0, MOST_RANGES, &d->ranges, error) &&
           options_number("--buffer", o->buffer, 1, MOST_BUFFER_RECORDS, &d->buffer_records,
                          error) &&
           options_number("--monitors", o->monitors, 0, CHIP_MOST_MONITORS, &d->monitors, error) &&
           check_monitors(d, error) &&
           options_number("--outstanding", o->outstanding, 1, MOST_OUTSTANDING, &d->outstanding,
                          error) &&
           options_number("--cpu-master", o->cpu_master, 0, MOST_MASTER, &d->cpu_master, error);
}

typedef struct {
    const char *name, *text, *purpose;
    bool edited; /* It is the user's to fill in, so it is kept if it exists. */
} product;

static bool save(cli *c, const options *o, const product *products, size_t count, GError **error)
{
    static const table_column columns[] = {
        {.name = "file", .flags = TABLE_LEFT},
        {.name = "holds", .flags = TABLE_LEFT},
    };
    const char *folder = o->output ? o->output : "bystander-rtl";
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return host_fail_errno(folder, "make this folder", error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(paths, g_build_filename(folder, products[i].name, NULL));
        if (!trace_file_check_place(paths->pdata[i], o->force || products[i].edited, error))
            return false;
    }
    g_autoptr(table) t = table_new(stdout, c->format, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++) {
        const product *p = &products[i];
        bool kept = p->edited && g_file_test(paths->pdata[i], G_FILE_TEST_EXISTS);
        if (!kept && !draft_save(paths->pdata[i], p->text, strlen(p->text), error))
            return false;
        table_text(t, paths->pdata[i]);
        table_text(t, kept ? "your platform file, as it was" : p->purpose);
        table_end_row(t);
    }
    return table_finish(t, error);
}

static bool run(cli *c, GError **error)
{
    g_auto(options) o = {0};
    design d;
    g_autofree char *source =
        parse(c, &o, error) && choose(&o, &d, error) ? source_make(&d, error) : NULL;
    if (!source)
        return false;
    bool verilog = d.language == DESIGN_VERILOG;
    const char *name = verilog ? DESIGN_TOP ".v" : DESIGN_TOP ".vhd";
    g_autofree char *instance = texts_instance(&d);
    g_autofree char *core = texts_core(&d, name);
    g_autofree char *description = texts_platform(&d);
    const product products[] = {
        {name, source, "the observer", false},
        {verilog ? "instance.v.txt" : "instance.vhd.txt", instance, "an instance to paste", false},
        {DESIGN_TOP ".core", core, "its FuseSoC core", false},
        {"soc.platform", description, "a platform file to fill in", true},
    };
    return save(c, &o, products, G_N_ELEMENTS(products), error);
}

const cli_command cmd_rtl = {
    .summary = "Write the observer for your own SoC, as VHDL or Verilog",
    .usage = "[--bus BUS] [--language NAME] [-o DIR] [OPTION...]",
    .example = "bystander rtl --bus axi-lite --language verilog -o observer\n"
               "bystander rtl --bus ahb --big-endian --language vhdl93",
    .options = CLI_FORMAT,
    .run = run,
};
