/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the observer's VHDL into one file, and has GHDL translate it. */
#include "host/rtl/source.h"

#include "host/error.h"
#include "host/platform/platform.h"
#include "host/rtl/texts.h"
#include "host/scratch.h"
#include "host/version.h"

#define INPUT "input.vhd"
#define OUTPUT "output.v"

static char *join_vhdl(const design *d, GError **error)
{
    g_autofree char *path = platform_data_path("rtl/observer.vhd", error);
    g_autofree char *parts = NULL;
    if (!path || !g_file_get_contents(path, &parts, NULL, error))
        return NULL;
    g_autofree char *top = texts_top(d);
    return g_strconcat(parts, "\n", top, NULL);
}

/* Returns the tool's standard output. */
static char *run_tool(const char *folder, const char *const *argv, GError **error)
{
    g_autofree char *printed = NULL;
    g_autofree char *said = NULL;
    int status = 0;
    if (!g_spawn_sync(folder, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &printed, &said,
                      &status, NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "this language needs %s; apt install ghdl cmake, or choose --language vhdl",
                    argv[0]);
        return NULL;
    }
    if (!g_spawn_check_wait_status(status, NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "translating the observer failed: %s",
                    g_strstrip(said));
        return NULL;
    }
    return g_steal_pointer(&printed);
}

static char *to_vhdl_93(const char *folder, GError **error)
{
    const char *const argv[] = {"ghdl", "--synth", "--std=08", "--no-formal", "--out=vhdl",
                                INPUT,  "-e",      DESIGN_TOP, NULL};
    g_autofree char *printed = run_tool(folder, argv, error);
    if (!printed)
        return NULL;
    /* GHDL converts outputs to a type that is the ports' own only since VHDL-2008. */
    GString *text = g_string_new(printed);
    g_string_replace(text, "<= std_ulogic_vector(wrap_", "<= std_logic_vector(wrap_", 0);
    return g_string_free(text, false);
}

/* By the script that makes the simulators, which mends what GHDL 2.0 gets wrong. */
static char *to_verilog(const char *folder, GError **error)
{
    g_autofree char *script = platform_data_path("rtl/vhdl_to_verilog.cmake", error);
    const char *const argv[] = {
        "cmake", "-DGHDL=ghdl", "-DTOP=" DESIGN_TOP, "-DSOURCES=" INPUT, "-DOUTPUT=" OUTPUT, "-P",
        script,  NULL};
    g_autofree char *printed = script ? run_tool(folder, argv, error) : NULL;
    g_autofree char *path = g_build_filename(folder, OUTPUT, NULL);
    g_autofree char *text = NULL;
    if (!printed || !g_file_get_contents(path, &text, NULL, error))
        return NULL;
    /* By default, Verilator refuses GHDL's delayed assignments in `initial` and in a `case`. */
    g_autoptr(GRegex) delayed =
        g_regex_new("((?:\\binitial|'b[01]+:|\\bdefault:)\\s+\\w+) <=", 0, 0, NULL);
    return g_regex_replace(delayed, text, -1, 0, "\\1 =", 0, error);
}

static char *translate(const char *vhdl, design_language language, GError **error)
{
    g_autoptr(scratch_folder) place = scratch_new(error);
    if (!place)
        return NULL;
    g_autofree char *input = g_build_filename(place->path, INPUT, NULL);
    if (!g_file_set_contents_full(input, vhdl, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return NULL;
    return (language == DESIGN_VERILOG ? to_verilog : to_vhdl_93)(place->path, error);
}

char *source_make(const design *d, GError **error)
{
    g_autofree char *vhdl = join_vhdl(d, error);
    if (!vhdl)
        return NULL;
    g_autofree char *text =
        d->language == DESIGN_VHDL ? g_steal_pointer(&vhdl) : translate(vhdl, d->language, error);
    if (!text)
        return NULL;
    g_autoptr(GPtrArray) generics = design_generics(d);
    const char *comment = d->language == DESIGN_VERILOG ? "//" : "--";
    GString *out = g_string_new(NULL);
    g_string_append_printf(out,
                           "%s SPDX-License-Identifier: Apache-2.0\n"
                           "%s Written by Bystander " BYSTANDER_VERSION ". The top is " DESIGN_TOP
                           ", which is %s with\n",
                           comment, comment, design_entity(d));
    for (guint i = 0; i < generics->len; i++)
        g_string_append_printf(out, "%s   %s\n", comment, (const char *)generics->pdata[i]);
    g_string_append_c(out, '\n');
    g_string_append(out, text);
    return g_string_free(out, false);
}
