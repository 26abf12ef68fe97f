/* SPDX-License-Identifier: Apache-2.0 */
/* The ports and generics of an observer for a user's own SoC. */
#include "host/rtl/design.h"

const char *const DESIGN_BUSES[] = {"ahb",      "ahb-lite", "wishbone", "wishbone-pipelined",
                                    "axi-lite", NULL};
const char *const DESIGN_RETIRES[] = {"none", "pc", "full", NULL};
const char *const DESIGN_LANGUAGES[] = {"vhdl", "vhdl93", "verilog", NULL};

/* A port exists if its `when` names the bus, and the design has every feature that it names. */
enum {
    AHB_2 = 1U << DESIGN_AHB,
    AHB_LITE = 1U << DESIGN_AHB_LITE,
    CLASSIC = 1U << DESIGN_WISHBONE,
    PIPELINED = 1U << DESIGN_WISHBONE_PIPELINED,
    AXI = 1U << DESIGN_AXI_LITE,
    AHB = AHB_2 | AHB_LITE,
    WISHBONE = CLASSIC | PIPELINED,
    ANY = AHB | WISHBONE | AXI,

    SHARED = 1U << 8,
    SEPARATE = 1U << 9,
    RETIRE = 1U << 10,
    FULL = 1U << 11,
    BYTES = 1U << 12,
    UART = 1U << 13,
    MONITORED = 1U << 14,
    SLAVE = 1U << 15,
};

#define PORT(when, name, bits, meaning) {name, bits, meaning, NULL, when}

static const design_port PORTS[] = {
    PORT(ANY, "clk_i", 1, "the bus's clock"),

    PORT(AHB, "haddr_i", 32, NULL),
    PORT(AHB, "htrans_i", 2, NULL),
    PORT(AHB, "hwrite_i", 1, NULL),
    PORT(AHB, "hsize_i", 3, NULL),
    PORT(AHB, "hprot_i", 4, "bit 0 is low for a fetch"),
    PORT(AHB, "hwdata_i", 32, NULL),
    PORT(AHB, "hrdata_i", 32, NULL),
    PORT(AHB, "hready_i", 1, "as the master sees it"),
    PORT(AHB_2, "hresp_i", 2, NULL),
    {"hresp_i", 1, NULL, "hresp_i(1) => '0', hresp_i(0)", AHB_LITE},
    PORT(AHB_2, "hmaster_i", 4, NULL),
    PORT(AHB | SEPARATE, "fetch_haddr_i", 32, "the instruction bus"),
    PORT(AHB | SEPARATE, "fetch_htrans_i", 2, NULL),
    PORT(AHB | SEPARATE, "fetch_hsize_i", 3, NULL),
    PORT(AHB | SEPARATE, "fetch_hready_i", 1, NULL),

    PORT(WISHBONE, "cyc_i", 1, NULL),
    PORT(WISHBONE, "stb_i", 1, NULL),
    PORT(WISHBONE, "we_i", 1, NULL),
    PORT(WISHBONE, "adr_i", 32, "in bytes: append two zeros to a word address"),
    PORT(WISHBONE, "sel_i", 4, NULL),
    PORT(WISHBONE, "dat_w_i", 32, "from the master"),
    PORT(WISHBONE, "dat_r_i", 32, "from the slave"),
    PORT(WISHBONE, "ack_i", 1, NULL),
    PORT(WISHBONE, "err_i", 1, "or 0"),
    PORT(WISHBONE, "rty_i", 1, "or 0"),
    PORT(PIPELINED, "stall_i", 1, NULL),
    PORT(WISHBONE, "master_i", 4, "0 for the CPU"),
    PORT(WISHBONE | SHARED, "instruction_i", 1, "this request is a fetch"),
    PORT(WISHBONE | SEPARATE, "fetch_cyc_i", 1, "the instruction bus"),
    PORT(WISHBONE | SEPARATE, "fetch_stb_i", 1, NULL),
    PORT(WISHBONE | SEPARATE, "fetch_adr_i", 32, "in bytes"),
    PORT(CLASSIC | SEPARATE, "fetch_ack_i", 1, NULL),
    PORT(CLASSIC | SEPARATE, "fetch_err_i", 1, "or 0"),
    PORT(PIPELINED | SEPARATE, "fetch_stall_i", 1, NULL),

    PORT(AXI, "aresetn_i", 1, "the bus's own reset"),
    PORT(AXI, "awvalid_i", 1, NULL),
    PORT(AXI, "awready_i", 1, NULL),
    PORT(AXI, "awaddr_i", 32, NULL),
    PORT(AXI, "wvalid_i", 1, NULL),
    PORT(AXI, "wready_i", 1, NULL),
    PORT(AXI, "wdata_i", 32, NULL),
    PORT(AXI, "wstrb_i", 4, NULL),
    PORT(AXI, "bvalid_i", 1, NULL),
    PORT(AXI, "bready_i", 1, NULL),
    PORT(AXI, "bresp_i", 2, "or 0"),
    PORT(AXI, "arvalid_i", 1, NULL),
    PORT(AXI, "arready_i", 1, NULL),
    PORT(AXI, "araddr_i", 32, NULL),
    PORT(AXI | SHARED, "arprot_i", 3, "bit 2 is high for a fetch"),
    PORT(AXI, "rvalid_i", 1, NULL),
    PORT(AXI, "rready_i", 1, NULL),
    PORT(AXI, "rdata_i", 32, NULL),
    PORT(AXI, "rresp_i", 2, "or 0"),
    PORT(AXI | SEPARATE, "fetch_arvalid_i", 1, "the instruction bus"),
    PORT(AXI | SEPARATE, "fetch_arready_i", 1, NULL),
    PORT(AXI | SEPARATE, "fetch_araddr_i", 32, NULL),

    PORT(ANY | RETIRE, "retire_valid_i", 1, "an instruction retires: rvfi_valid"),
    PORT(ANY | RETIRE, "retire_pc_i", 32, "rvfi_pc_rdata"),
    PORT(ANY | RETIRE, "retire_compressed_i", 1, "it is 16 bits long"),
    PORT(ANY | FULL, "retire_next_pc_i", 32, "rvfi_pc_wdata"),
    PORT(ANY | FULL, "retire_trap_i", 1, "rvfi_trap"),
    PORT(ANY | FULL, "retire_intr_i", 1, "rvfi_intr"),
    PORT(ANY | FULL, "retire_busy_i", 1, "the core sleeps, or waits within an instruction; or 0"),

    PORT(ANY | MONITORED, "soc_rst_i", 1, "high while the CPU is in reset"),
    PORT(ANY | SLAVE, "slave_select_i", 1, "an access to the observer's registers; or 0"),
    PORT(ANY | SLAVE, "slave_write_i", 1, NULL),
    PORT(ANY | SLAVE, "slave_index_i", 14, "bits 15 to 2 of the address"),
    PORT(ANY | SLAVE, "slave_wdata_i", 32, NULL),
    PORT(ANY | SLAVE, "slave_rdata_o", 32, "from the next cycle on"),
    PORT(ANY | MONITORED, "alarm_o", 1, "a rule has failed"),
    PORT(ANY | MONITORED, "irq_o", 1, "a failure awaits the firmware"),
    PORT(ANY | MONITORED, "triggered_o", 1, "a stop trigger has fired; may stay open"),

    PORT(ANY, "target_rst_o", 1, "hold the CPU in reset while this is high"),
    PORT(ANY, "stop_i", 1, "ends the capture; or 0"),
    PORT(ANY, "link_clk_i", 1, "may be clk_i"),
    PORT(ANY, "link_rst_i", 1, "high for 8 cycles of both clocks at power-up"),
    PORT(ANY | UART, "uart_rx_i", 1, "from the host"),
    PORT(ANY | UART, "uart_tx_o", 1, "to the host"),
    PORT(ANY | BYTES, "rx_data_i", 8, "from the host"),
    PORT(ANY | BYTES, "rx_valid_i", 1, NULL),
    PORT(ANY | BYTES, "rx_ready_o", 1, NULL),
    PORT(ANY | BYTES, "tx_data_o", 8, "to the host"),
    PORT(ANY | BYTES, "tx_valid_o", 1, NULL),
    PORT(ANY | BYTES, "tx_ready_i", 1, NULL),
    PORT(ANY | BYTES, "hold_o", 1, "for simulators; may stay open"),
    PORT(ANY | BYTES, "link_idle_o", 1, "for simulators; may stay open"),
};

static bool is_on(const design *d, unsigned buses)
{
    return (buses & 1U << d->bus) != 0;
}

const char *design_entity(const design *d)
{
    if (is_on(d, AHB))
        return "observer_ahb";
    return is_on(d, AXI) ? "observer_axi_lite" : "observer_wishbone";
}

static GArray *ports_with(const design *d, unsigned link)
{
    unsigned has =
        ANY | (d->monitors > 0 ? MONITORED | SLAVE : 0) | (d->firmware_points ? SLAVE : 0) | link |
        (d->separate_fetch ? SEPARATE : SHARED) | (d->retire != DESIGN_RETIRE_NONE ? RETIRE : 0) |
        (d->retire == DESIGN_RETIRE_FULL ? FULL : 0);
    GArray *ports = g_array_new(false, false, sizeof(design_port));
    for (size_t i = 0; i < G_N_ELEMENTS(PORTS); i++) {
        if (is_on(d, PORTS[i].when) && (PORTS[i].when & ~has) == 0)
            g_array_append_val(ports, PORTS[i]);
    }
    return ports;
}

GArray *design_ports(const design *d)
{
    return ports_with(d, d->baud ? UART : BYTES);
}

GArray *design_inner_ports(const design *d)
{
    return ports_with(d, BYTES);
}

static void add_number(GPtrArray *generics, const char *name, uint32_t value)
{
    g_ptr_array_add(generics, g_strdup_printf("%s => %u", name, value));
}

static void add_switch(GPtrArray *generics, const char *name, bool value)
{
    g_ptr_array_add(generics, g_strdup_printf("%s => %s", name, value ? "true" : "false"));
}

GPtrArray *design_generics(const design *d)
{
    GPtrArray *generics = g_ptr_array_new_with_free_func(g_free);
    add_number(generics, "POINTS", d->points);
    add_number(generics, "RANGES", d->ranges);
    add_number(generics, "BUFFER_RECORDS", d->buffer_records);
    if (d->monitors > 0)
        add_number(generics, "MONITORS", d->monitors);
    if (d->firmware_points)
        add_switch(generics, "FIRMWARE_POINTS", true);
    if (is_on(d, AHB_2))
        add_number(generics, "CPU_MASTER", d->cpu_master);
    if (is_on(d, WISHBONE))
        add_switch(generics, "PIPELINED", is_on(d, PIPELINED));
    if (is_on(d, PIPELINED | AXI))
        add_number(generics, "OUTSTANDING", d->outstanding);
    add_switch(generics, "SEPARATE_FETCH", d->separate_fetch);
    add_switch(generics, "BIG_ENDIAN", d->big_endian);
    add_switch(generics, "WITH_RETIRE_TAP", d->retire != DESIGN_RETIRE_NONE);
    add_switch(generics, "RETIRE_PC_ONLY", d->retire == DESIGN_RETIRE_PC);
    return generics;
}

bool design_is_output(const design_port *port)
{
    return g_str_has_suffix(port->name, "_o");
}
