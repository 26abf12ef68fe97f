/* SPDX-License-Identifier: Apache-2.0 */
/* The text of the files that go with an observer. */
#include "host/rtl/texts.h"

#include "host/version.h"

#include <string.h>

enum {
    NAME_COLUMNS = 19,
    COMMENT_COLUMN = 48,
};

#define UART_SIGNALS                                                                               \
    "  signal rx_data, tx_data : std_ulogic_vector(7 downto 0);\n"                                 \
    "  signal rx_valid, rx_ready, tx_valid, tx_ready, stop, hold, link_idle : std_ulogic;\n"
#define UART_INSTANCE                                                                              \
    "  uart : entity work.serial_link\n    generic map (BIT_CYCLES => %u)\n    port map (\n"       \
    "      link_clk_i => link_clk_i, link_rst_i => link_rst_i, clk_i => clk_i,\n"                  \
    "      uart_rx_i => uart_rx_i, uart_tx_o => uart_tx_o,\n"                                      \
    "      target_rst_i => target_rst_o, stop_i => stop_i%s, stop_o => stop,\n"                    \
    "      rx_data_o => rx_data, rx_valid_o => rx_valid, rx_ready_i => rx_ready,\n"                \
    "      tx_data_i => tx_data, tx_valid_i => tx_valid, tx_ready_o => tx_ready\n    );\n"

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

/* The UART stands between these ports and the outside. */
static void write_behind_uart(GString *out, const design_port *port)
{
    if (g_regex_match_simple("^([rt]x_|stop_|hold_|link_idle_)", port->name, 0, 0))
        g_string_append_printf(out, "      %-*s => %.*s", NAME_COLUMNS, port->name,
                               stem_length(port), port->name);
    else
        write_association(out, port);
}

static void write_verilog_use(GString *out, const design_port *port)
{
    g_string_append_printf(out, "    .%-*s(%.*s)", NAME_COLUMNS, port->name, stem_length(port),
                           port->name);
}

/* A line for each port, and then the array is freed. With `comment`, which opens one, each line
 * gives the width and meaning. */
static void write_ports(GString *out, GArray *owned, port_writer *write, char separator,
                        const char *comment)
{
    g_autoptr(GArray) ports = owned;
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
    write_ports(out, design_ports(d), write_declaration, ';', NULL);
    g_autoptr(GPtrArray) generics = design_generics(d);
    g_ptr_array_add(generics, NULL);
    g_autofree char *map = g_strjoinv(",\n      ", (char **)generics->pdata);
    g_string_append_printf(out,
                           "  );\nend entity;\n\narchitecture rtl of " DESIGN_TOP " is\n%sbegin\n"
                           "  observer : entity work.%s\n    generic map (\n      %s\n    )\n"
                           "    port map (\n",
                           d->baud ? UART_SIGNALS : "", design_entity(d), map);
    write_ports(out, design_inner_ports(d), d->baud ? write_behind_uart : write_association, ',',
                NULL);
    g_string_append(out, "    );\n");
    if (d->baud)
        g_string_append_printf(out, UART_INSTANCE, d->bit_cycles,
                               d->monitors > 0 ? " or triggered_o" : "");
    g_string_append(out, "end architecture;\n");
    return g_string_free(out, false);
}

char *texts_instance(const design *d)
{
    GString *out = g_string_new(NULL);
    if (d->language == DESIGN_VERILOG) {
        g_string_append(
            out, "// Paste this beside the CPU, and put your own signals' names in.\n" DESIGN_TOP
                 " observer (\n");
        write_ports(out, design_ports(d), write_verilog_use, ',', "//");
        g_string_append(out, ");\n");
    } else {
        g_string_append(out, "-- Paste this beside the CPU, and put your own signals' names in.\n"
                             "-- It needs \"library bystander;\".\n"
                             "observer : entity bystander." DESIGN_TOP "\n  port map (\n");
        write_ports(out, design_ports(d), write_vhdl_use, ',', "--");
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
    g_autofree char *link =
        g_strdup_printf("baud = %u\n\n"
                        "# How firmware gets into a board, unless it is there already.\n"
                        "#load = my-loader --halt {bin} {address}\n",
                        d->baud);
    return g_strdup_printf(
        "# Your SoC, as Bystander sees it. The manual's page on platforms describes each key.\n\n"
        "# These have no safe default. Correct each, and remove its '#'.\n"
        "#isa = %s\n"
        "#clock = 50MHz\n"
        "# The fewest and the most words that the CPU fetches past a jump. If you do not know,\n"
        "# start with 0..8: a span that is too wide only refuses more.\n"
        "#prefetch_words = 0..1\n\n"
        "# Caches between the CPU and the bus that is tapped. data_cache may be write-through or\n"
        "# write-back.\n"
        "code_cache = no\n"
        "data_cache = none\n\n"
        "# yes only if the bus shows which bytes of a word a load wants.\n"
        "sized_reads = no\n\n"
        "# no if a bus error never makes the CPU trap, or if a PicoRV32 halts on its faults.\n"
        "quiet_faults = yes\n\n"
        "# For a retire tap: yes if the CPU retires wfi as it wakes, or holds retire_busy_i high\n"
        "# until then.\n"
        "sleep_shows = no\n\n"
        "# Where a trap's handler starts, if the firmware takes traps.\n"
        "#trap_vector = 0x10\n\n"
        "# These match the observer.\n"
        "taps = %s\n"
        "marks_jumps = no\n%s%s",
        d->big_endian ? "sparcv8" : "rv32imc", taps[d->retire],
        d->bus == DESIGN_WISHBONE_PIPELINED ? "pipelined_wishbone = yes\n" : "",
        d->baud ? link : "");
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
