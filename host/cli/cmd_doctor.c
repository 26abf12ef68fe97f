/* SPDX-License-Identifier: Apache-2.0 */
/* bystander doctor: builds and runs a small program, and says what is missing if that fails. */
#include "extract/image.h"
#include "host/cli/cli.h"
#include "host/platform/capture.h"
#include "host/platform/values.h"
#include "host/report/html/plot.h"
#include "host/scratch.h"
#include "host/trace/wire.h"

#include <inttypes.h>
#include <string.h>

#define REINSTALL "build or install Bystander again: ./bootstrap build, or ./bootstrap install"
#define NO_LIBRARY "install one, or correct 'flags' in the platform file"
#define LIMIT_CYCLES 20000
#define BOARD_CYCLES 1000000 /* Enough for a slow boot memory to give its first word. */

typedef struct {
    const platform *platform;
    char *folder; /* A scratch folder. */
    table *table;
    unsigned failures;
} doctor;

/* Needs no library and no compiler, so the simulators can be checked on their own. */
static const uint32_t SPIN_AND_EXIT[] = {
    0x00A00293, /* li t0, 10 */
    0xFFF28293, /* 1: addi t0, t0, -1 */
    0xFE029EE3, /* bnez t0, 1b */
    0x001002B7, /* li t0, the finisher */
    0x00005337, /* li t1, 0x5555 */
    0x55530313, /* */
    0x0062A023, /* sw t1, 0(t0) */
    0x0000006F, /* j . */
};
#define SPIN_JUMPS 9

static void report(doctor *d, const char *check, const char *detail, const GError *fault,
                   const char *remedy)
{
    table_text(d->table, check);
    table_text(d->table, fault ? "failed" : "ok");
    table_text(d->table, fault ? fault->message : detail);
    table_text(d->table, fault ? remedy : NULL);
    table_end_row(d->table);
    d->failures += fault != NULL;
}

static bool keep_bytes(void *context, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    (void)error;
    g_byte_array_append(context, bytes, (guint)size_bytes);
    return true;
}

/* Those to `target`, or all in a flow trace. */
static unsigned count_jumps(const filter *f, const GByteArray *stream, uint32_t target)
{
    g_autoptr(wire_decoder) decoder = wire_decoder_new(f);
    unsigned jumps = 0;
    size_t offset = 0;
    size_t used_bytes = 0;
    size_t count = 0;
    do {
        const record *records = NULL;
        used_bytes = wire_decode(decoder, stream->data + offset, stream->len - offset, true,
                                 &records, &count);
        offset += used_bytes;
        for (size_t i = 0; i < count; i++)
            jumps += records[i].kind == RECORD_JUMP && (f->flow || records[i].to == target);
    } while (used_bytes > 0 || count > 0);
    return jumps;
}

/* Runs a program to its end, and insists that it jumps to `target` so many times. */
static bool run_and_count(const capture_request *request, uint32_t target, unsigned expected,
                          GError **error)
{
    g_autoptr(filter) f = filter_new(request->platform->tap);
    filter_point point = {.address = target, .flags = FILTER_TO};
    g_array_append_val(f->points, point);
    g_autoptr(GByteArray) stream = g_byte_array_new();
    capture_capacity capacity;
    capture_outcome outcome;
    g_autoptr(capture) c = capture_open(request, &capacity, error);
    if (!c || !capture_run(c, f, keep_bytes, stream, &outcome, error))
        return false;
    if (outcome.ending != CAPTURE_EXITED || outcome.exit_code != 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "the test program had not ended well after %" PRIu64 " cycles", outcome.cycles);
        return false;
    }
    unsigned jumps = count_jumps(f, stream, target);
    if (jumps != expected)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "the observer saw %u jumps of %u", jumps,
                    expected);
    return jumps == expected;
}

static uint32_t ram_base(const platform *p)
{
    return p->ram->len ? g_array_index(p->ram, platform_region, 0).first : 0;
}

/* What to do about a simulator that has failed. Ours need no other program, except where GHDL could
 * not write one and compiles the design at each start. */
static const char *simulator_remedy(const platform *p, platform_sim sim, const GError *fault)
{
    g_autofree char *ours = platform_data_path("sim", NULL);
    g_autofree char *design = platform_data_path("sim/ghdl/ghdl_top.vhd", NULL);
    if (ours && !g_str_has_prefix(p->simulators[sim], ours))
        return "build it, or correct its command in the platform file";
    if (strstr(fault->message, "./bootstrap cores"))
        return "./bootstrap cores, then install again if this is an installed copy";
    return sim == PLATFORM_SIM_GHDL && design ? "apt install ghdl ghdl-mcode" : REINSTALL;
}

static bool check_simulator(doctor *d, platform_sim sim)
{
    g_autoptr(platform) p = platform_copy(d->platform);
    g_autoptr(GBytes) code = g_bytes_new_static(SPIN_AND_EXIT, sizeof SPIN_AND_EXIT);
    uint32_t base = ram_base(p);
    capture_segment segment = {base, code, sizeof SPIN_AND_EXIT};
    capture_request request = {p, &segment, 1, base, LIMIT_CYCLES, .console_fd = -1};
    g_autoptr(GError) fault = NULL;
    bool works = platform_choose_sim(p, VALUES_SIMS[sim], &fault) &&
                 run_and_count(&request, base + 4, SPIN_JUMPS, &fault);
    report(d, VALUES_SIMS[sim], "ran a program and saw each of its jumps", fault,
           works ? NULL : simulator_remedy(p, sim, fault));
    return works;
}

/* Lets the firmware that the board holds run briefly. Only a loader is given a program. */
static bool check_board(doctor *d)
{
    g_autoptr(platform) p = platform_copy(d->platform);
    bool halted = p->commands[PLATFORM_LOAD] || p->commands[PLATFORM_RESET];
    for (size_t i = 0; i < G_N_ELEMENTS(p->commands); i++)
        g_clear_pointer(&p->commands[i], g_strfreev);
    g_autoptr(GBytes) code = g_bytes_new_static(SPIN_AND_EXIT, sizeof SPIN_AND_EXIT);
    uint32_t base = ram_base(p);
    capture_segment segment = {base, code, sizeof SPIN_AND_EXIT};
    capture_request request = {p, &segment, p->has_loader, base, BOARD_CYCLES, .console_fd = -1};
    g_autoptr(GError) fault = NULL;
    capture_capacity capacity = {0};
    g_autoptr(capture) c = capture_open(&request, &capacity, &fault);
    g_autofree char *sizes = g_strdup_printf("answered, with %u points, %u ranges and %u monitors",
                                             capacity.points, capacity.ranges, capacity.monitors);
    report(d, "observer", sizes, fault, NULL);
    if (!c)
        return false;

    g_autoptr(filter) f = filter_new(p->tap);
    f->flow = true;
    g_autoptr(GByteArray) stream = g_byte_array_new();
    capture_outcome outcome;
    bool ran = capture_run(c, f, keep_bytes, stream, &outcome, &fault);
    unsigned jumps = count_jumps(f, stream, 0);
    if (ran && jumps == 0 && !halted)
        g_set_error(&fault, HOST_ERROR, HOST_ERROR_TARGET,
                    "the %s tap saw no code in %" PRIu64 " cycles", FILTER_TAP_NAMES[p->tap],
                    outcome.cycles);
    g_autofree char *seen = g_strdup_printf(
        "the SoC's clock runs, and the %s tap saw %u jumps%s", FILTER_TAP_NAMES[p->tap], jumps,
        halted && jumps == 0 ? ", with no load or reset command run" : "");
    report(d, "board", seen, fault,
           ran ? "check the tap's wires, and that target_rst_o lets the CPU go" : NULL);
    return fault == NULL && p->has_loader && !halted;
}

/* Runs the platform's compiler in the scratch folder, on a file that holds `source`. */
static bool compile(const doctor *d, char **flags, const char *const *more, const char *source,
                    GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, d->platform->compiler);
    g_strv_builder_addv(words, (const char **)flags);
    g_strv_builder_addv(words, (const char **)more);
    g_strv_builder_add_many(words, "-o", "output", "probe.c", NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    g_autofree char *path = g_build_filename(d->folder, "probe.c", NULL);
    g_autofree char *said = NULL;
    int status = 0;
    bool ran = g_file_set_contents_full(path, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
               g_spawn_sync(d->folder, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                            NULL, NULL, NULL, &said, &status, error);
    if (!ran || g_spawn_check_wait_status(status, NULL))
        return ran;
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "%.*s", (int)strcspn(said, "\n"), said);
    return false;
}

typedef struct {
    const char *prefix;
    const char *compiler, *picolibc, *other_library; /* Remedies. */
} toolchain;

static const toolchain *find_toolchain(const char *compiler)
{
    static const toolchain known[] = {
        {"riscv64-unknown-elf-", "apt install gcc-riscv64-unknown-elf binutils-riscv64-unknown-elf",
         "apt install picolibc-riscv64-unknown-elf", NO_LIBRARY},
        {"arm-none-eabi-", "apt install gcc-arm-none-eabi binutils-arm-none-eabi",
         "apt install picolibc-arm-none-eabi", "apt install libnewlib-arm-none-eabi"},
        {"sparc64-linux-gnu-", "apt install gcc-sparc64-linux-gnu binutils-sparc64-linux-gnu",
         NO_LIBRARY, "apt install libc6-dev-sparc-sparc64-cross"},
        {"clang", "apt install clang lld", NO_LIBRARY, NO_LIBRARY},
        {"", "install it, or correct 'compiler' in the platform file", NO_LIBRARY, NO_LIBRARY},
    };
    const toolchain *found = known;
    while (!g_str_has_prefix(compiler, found->prefix))
        found++;
    return found;
}

static bool check_compiler(doctor *d)
{
    const platform *p = d->platform;
    const toolchain *tools = find_toolchain(p->compiler);
    const char *const none[] = {NULL};
    const char *const compile_only[] = {"-c", NULL};
    g_autoptr(GError) fault = NULL;
    bool works = compile(d, (char **)none, compile_only, "int answer = 42;\n", &fault);
    report(d, "compiler", p->compiler, fault, tools->compiler);
    if (!works)
        return false;

    works = compile(d, p->flags, compile_only, "#include <string.h>\nsize_t size;\n", &fault);
    report(d, "library", "the platform's flags find a C library", fault,
           g_strv_contains((const char *const *)p->flags, "--specs=picolibc.specs")
               ? tools->picolibc
               : tools->other_library);
    return works;
}

static bool build_and_run(const doctor *d, const char *elf, GError **error)
{
    static const char source[] = "#include <string.h>\n"
                                 "const char *volatile word = \"four\";\n"
                                 "int main(void) { return (int)strlen(word) - 4; }\n";
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "-T", d->platform->linker_script, NULL);
    g_strv_builder_addv(words, (const char **)d->platform->start_up);
    g_auto(GStrv) link = g_strv_builder_end(words);
    if (!compile(d, d->platform->flags, (const char *const *)link, source, error))
        return false;
    g_autoptr(image) img = image_load(elf, error);
    if (!img)
        return false;

    size_t count = 0;
    const image_segment *loaded = image_segments(img, &count);
    g_autofree capture_segment *segments = g_new(capture_segment, count);
    for (size_t i = 0; i < count; i++)
        segments[i] =
            (capture_segment){loaded[i].load_address, loaded[i].bytes, loaded[i].size_bytes};
    capture_request request = {d->platform,      segments,     count,
                               image_entry(img), LIMIT_CYCLES, .console_fd = -1};
    uint32_t address = 0;
    image_symbol(img, "strlen", &address, NULL);
    return run_and_count(&request, address, 1, error);
}

/* `rtl` runs these to write Verilog or VHDL-93. Each has a package of its own name. */
static void check_translators(doctor *d)
{
    static const char *const programs[] = {"ghdl", "cmake"};
    g_autoptr(GString) missing = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = g_find_program_in_path(programs[i]);
        if (!path)
            g_string_append_printf(missing, " %s", programs[i]);
    }
    g_autoptr(GError) fault = NULL;
    if (missing->len > 0)
        g_set_error(&fault, HOST_ERROR, HOST_ERROR_TARGET,
                    "to write the observer as Verilog, `rtl` lacks:%s", missing->str);
    g_string_prepend(missing, "apt install");
    report(d, "rtl", "found what writes the observer as Verilog", fault, missing->str);
}

/* A file from each part of the data folder that no other check reads. */
static void check_data(doctor *d)
{
    static const char *const files[] = {
        "rtl/observer.vhd",        "rtl/vhdl_to_verilog.cmake",
        "target/bystander_loop.c", "target/examples/starter/bench.suite",
        "sim/replay-ahb",          "sim/reference-verilator-chip",
    };
    g_autoptr(GError) fault = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(files) && !fault; i++)
        g_free(platform_data_path(files[i], &fault));
    g_autofree char *folder = platform_data_path("", NULL);
    report(d, "data", folder, fault, REINSTALL);
}

static void check_all(doctor *d)
{
    const platform *p = d->platform;
    report(d, "platform", p->name, NULL, NULL);
    check_data(d);
    bool runs = p->port && check_board(d);
    for (platform_sim sim = 0; !p->port && VALUES_SIMS[sim]; sim++) {
        if (p->simulators[sim] && check_simulator(d, sim) && sim == p->sim)
            runs = true;
    }
    g_autofree char *output = g_build_filename(d->folder, "output", NULL);
    if (p->compiler && check_compiler(d) && runs && p->linker_script) {
        g_autoptr(GError) fault = NULL;
        build_and_run(d, output, &fault);
        report(d, "firmware", "built a C program, ran it and saw its call", fault,
               "correct the platform file, or " REINSTALL);
    }
    g_autoptr(GError) no_plot = NULL;
    plot *sample = plot_new(PLOT_HALF_PIXELS, PLOT_USUAL_HEIGHT, false);
    g_autoptr(GPtrArray) drawn = plot_draw(&sample, 1, &no_plot);
    plot_free(sample);
    report(d, "gnuplot", drawn ? "drew a plot for reports" : NULL, no_plot,
           "apt install gnuplot-nox");
    check_translators(d);
}

static bool run(cli *c, GError **error)
{
    static const table_column columns[] = {
        {.name = "check", .flags = TABLE_LEFT},
        {.name = "result", .flags = TABLE_LEFT},
        {.name = "detail", .flags = TABLE_LEFT},
        {.name = "remedy", .flags = TABLE_LEFT | TABLE_OPTIONAL},
    };
    g_autoptr(platform) p = cli_parse(c, NULL, error) ? cli_platform(c, error) : NULL;
    g_autoptr(scratch_folder) folder = p ? scratch_new(error) : NULL;
    if (!folder)
        return false;
    g_autoptr(table) t = table_new(stdout, c->format, columns, G_N_ELEMENTS(columns));
    doctor d = {.platform = p, .folder = folder->path, .table = t};
    check_all(&d);
    if (!table_finish(t, error))
        return false;
    if (d.failures > 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "%u of the checks failed", d.failures);
    return d.failures == 0;
}

const cli_command cmd_doctor = {
    .summary = "Check that the simulators, or a board, and the cross compiler work",
    .usage = "[OPTION...]",
    .example = "bystander doctor\nbystander doctor --platform board.platform --port /dev/ttyUSB0",
    .options = CLI_FORMAT | CLI_TARGET,
    .run = run,
};
