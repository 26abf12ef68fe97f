/* SPDX-License-Identifier: Apache-2.0 */
/* The text of the files that go with an observer. */
#include "host/rtl/texts.h"

#include "host/version.h"

#include <string.h>

enum {
    NAME_COLUMNS = 19,
    COMMENT_COLUMN = 48,
};

typedef void port_writer(GString *out, const design_port *port);

static void write_declaration(GString *out, const design_port *port)
{
    g_string_append_printf(out, "    %-*s : %-3s std_logic", NAME_COLUMNS, port->name,
                           design_is_output(port) ? "out" : "in");
    if (port->bits > 1)
        g_string_append_printf(out, "_vector(%u downto 0)", port->bits - 1);
}

static void write_association(GString *out, const design_port *port)
{
    g_string_append_printf(out, "      %-*s => %s", NAME_COLUMNS,
                           port->formal ? port->formal : port->name, port->name);
}

/* An instance joins each port to a signal of its name, less the suffix. */
static int stem_length(const design_port *port)
{
    return (int)strlen(port->name) - 2;
}

static void write_vhdl_use(GString *out, const design_port *port)
{
    g_string_append_printf(out, "    %-*s => %.*s", NAME_COLUMNS, port->name, stem_length(port),
                           port->name);
}

static void write_verilog_use(GString *out, const design_port *port)
{
    g_string_append_printf(out, "    .%-*s(%.*s)", NAME_COLUMNS, port->name, stem_length(port),
                           port->name);
}

/* A line for each port. With `comment`, which opens one, each gives its width and meaning. */
static void write_ports(GString *out, const design *d, port_writer *write, char separator,
                        const char *comment)
{
    g_autoptr(GArray) ports = design_ports(d);
    for (guint i = 0; i < ports->len; i++) {
        const design_port *port = &g_array_index(ports, design_port, i);
        size_t start = out->len;
        write(out, port);
        if (i + 1 < ports->len)
            g_string_append_c(out, separator);
        if (comment && (port->bits > 1 || port->meaning))
            g_string_append_printf(out, "%*s%s", MAX(COMMENT_COLUMN - (int)(out->len - start), 1),
                                   "", comment);
        if (comment && port->bits > 1)
            g_string_append_printf(out, " %u bits%s", port->bits, port->meaning ? ";" : "");
        if (comment && port->meaning)
            g_string_append_printf(out, " %s", port->meaning);
        g_string_append_c(out, '\n');
    }
}

char *texts_top(const design *d)
{
    GString *out = g_string_new("library ieee;\n  use ieee.std_logic_1164.all;\n\n"
                                "entity " DESIGN_TOP " is\n  port (\n");
    write_ports(out, d, write_declaration, ';', NULL);
    g_autoptr(GPtrArray) generics = design_generics(d);
    g_ptr_array_add(generics, NULL);
    g_autofree char *map = g_strjoinv(",\n      ", (char **)generics->pdata);
    g_string_append_printf(out,
                           "  );\nend entity;\n\narchitecture rtl of " DESIGN_TOP " is\nbegin\n"
                           "  observer : entity work.%s\n    generic map (\n      %s\n    )\n"
                           "    port map (\n",
                           design_entity(d), map);
    write_ports(out, d, write_association, ',', NULL);
    g_string_append(out, "    );\nend architecture;\n");
    return g_string_free(out, false);
}

char *texts_instance(const design *d)
{
    GString *out = g_string_new(NULL);
    if (d->language == DESIGN_VERILOG) {
        g_string_append(
            out, "// Paste this beside the CPU, and put your own signals' names in.\n" DESIGN_TOP
                 " observer (\n");
        write_ports(out, d, write_verilog_use, ',', "//");
        g_string_append(out, ");\n");
    } else {
        g_string_append(out, "-- Paste this beside the CPU, and put your own signals' names in.\n"
                             "-- It needs \"library bystander;\".\n"
                             "observer : entity bystander." DESIGN_TOP "\n  port map (\n");
        write_ports(out, d, write_vhdl_use, ',', "--");
        g_string_append(out, "  );\n");
    }
    return g_string_free(out, false);
}

char *texts_platform(const design *d)
{
    static const char *const taps[] = {
        [DESIGN_RETIRE_NONE] = "bus",
        [DESIGN_RETIRE_PC] = "retire, bus\nretire_port = pc",
        [DESIGN_RETIRE_FULL] = "retire, bus",
    };
    return g_strdup_printf(
        "# Your SoC, as Bystander sees it. The manual's page on platforms describes each key.\n\n"
        "# These have no safe default. Correct each, and remove its '#'.\n"
        "#isa = %s\n"
        "#clock = 50MHz\n"
        "# The fewest and the most words that the CPU fetches past a jump.\n"
        "#prefetch_words = 0..1\n\n"
        "# Caches between the CPU and the bus that is tapped. data_cache may be write-through or\n"
        "# write-back.\n"
        "code_cache = no\n"
        "data_cache = none\n\n"
        "# yes only if the bus shows which bytes of a word a load wants.\n"
        "sized_reads = no\n\n"
        "# Where a trap's handler starts, if the firmware takes traps.\n"
        "#trap_vector = 0x10\n\n"
        "# These match the observer.\n"
        "taps = %s\n"
        "marks_jumps = no\n",
        d->big_endian ? "sparcv8" : "rv32imc", taps[d->retire]);
}

char *texts_core(const design *d, const char *name)
{
    static const char *const types[] = {
        [DESIGN_VHDL] = "vhdlSource-2008\n    logical_name: bystander",
        [DESIGN_VHDL_93] = "vhdlSource-93\n    logical_name: bystander",
        [DESIGN_VERILOG] = "verilogSource",
    };
    return g_strdup_printf("CAPI=2:\n"
                           "name: ::" DESIGN_TOP ":" BYSTANDER_VERSION "\n"
                           "description: Bystander's observer for %s\n"
                           "filesets:\n  rtl:\n    files: [%s]\n    file_type: %s\n"
                           "targets:\n  default:\n    filesets: [rtl]\n"
                           "    toplevel: " DESIGN_TOP "\n",
                           DESIGN_BUSES[d->bus], name, types[d->language]);
}
