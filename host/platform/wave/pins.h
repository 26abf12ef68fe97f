/* SPDX-License-Identifier: Apache-2.0 */
/* The observer's inputs that a waveform drives. The host sends a replayer one row for each cycle:
 * a 32-bit PINS_CYCLE, then a 32-bit value for each of the bus's pins, in the order given here. A
 * row that starts with PINS_END follows the last.
 *
 * X(the port without _i, its bits, its role, the pin that must be active for it to count, and its
 * usual names) */
#pragma once

#define PINS_CYCLE 1U
#define PINS_END 2U

#define PINS_RETIRE(X)                                                                             \
    X(retire_valid, 1, NEEDED, "", "valid isfiring")                                               \
    X(retire_pc, 32, NEEDED, "retire_valid", "pc_rdata pc")                                        \
    X(retire_compressed, 1, OPTIONAL, "retire_valid", "compressed")

#define PINS_AHB(X)                                                                                \
    X(htrans, 2, NEEDED, "", "htrans")                                                             \
    X(haddr, 32, NEEDED, "htrans", "haddr")                                                        \
    X(hready, 1, NEEDED, "", "hready hreadyin")                                                    \
    X(hsize, 3, NEEDED, "htrans", "hsize")                                                         \
    X(hwrite, 1, FOR_DATA, "htrans", "hwrite")                                                     \
    X(hburst, 3, OPTIONAL, "htrans", "hburst")                                                     \
    X(hprot, 4, TELLS_FETCH, "htrans", "hprot")                                                    \
    X(hwdata, 32, VALUE, "", "hwdata")                                                             \
    X(hrdata, 32, VALUE, "", "hrdata")                                                             \
    X(hresp, 2, OPTIONAL, "", "hresp")                                                             \
    X(hmaster, 4, OPTIONAL, "htrans", "hmaster")                                                   \
    X(fetch_htrans, 2, NEEDED, "", "htrans")                                                       \
    X(fetch_haddr, 32, NEEDED, "fetch_htrans", "haddr")                                            \
    X(fetch_hsize, 3, NEEDED, "fetch_htrans", "hsize")                                             \
    X(fetch_hready, 1, NEEDED, "", "hready hreadyin")                                              \
    PINS_RETIRE(X)

#define PINS_WISHBONE(X)                                                                           \
    X(cyc, 1, NEEDED, "", "cyc")                                                                   \
    X(stb, 1, NEEDED, "cyc", "stb")                                                                \
    X(adr, 32, NEEDED, "stb", "adr addr")                                                          \
    X(ack, 1, NEEDED, "cyc", "ack")                                                                \
    X(we, 1, FOR_DATA, "stb", "we")                                                                \
    X(sel, 4, FOR_DATA, "stb", "sel")                                                              \
    X(dat_w, 32, VALUE, "", "dat_w dat_mosi dat_m2s wdata wdat")                                   \
    X(dat_r, 32, VALUE, "", "dat_r dat_miso dat_s2m rdata rdat rdt")                               \
    X(err, 1, OPTIONAL, "cyc", "err")                                                              \
    X(rty, 1, OPTIONAL, "cyc", "rty")                                                              \
    X(stall, 1, OPTIONAL, "stb", "stall")                                                          \
    X(instruction, 1, TELLS_FETCH, "stb", "instruction instr")                                     \
    X(master, 4, OPTIONAL, "stb", "master")                                                        \
    X(fetch_cyc, 1, NEEDED, "", "cyc")                                                             \
    X(fetch_stb, 1, NEEDED, "fetch_cyc", "stb")                                                    \
    X(fetch_adr, 32, NEEDED, "fetch_stb", "adr addr")                                              \
    X(fetch_ack, 1, NEEDED, "fetch_cyc", "ack")                                                    \
    X(fetch_err, 1, OPTIONAL, "fetch_cyc", "err")                                                  \
    X(fetch_stall, 1, OPTIONAL, "fetch_stb", "stall")                                              \
    PINS_RETIRE(X)

#define PINS_AXI_LITE(X)                                                                           \
    X(arvalid, 1, NEEDED, "", "arvalid ar_valid")                                                  \
    X(arready, 1, NEEDED, "arvalid", "arready ar_ready")                                           \
    X(araddr, 32, NEEDED, "arvalid", "araddr ar_addr ar_payload_addr")                             \
    X(arprot, 3, TELLS_FETCH, "arvalid", "arprot ar_prot ar_payload_prot")                         \
    X(rvalid, 1, FOR_DATA, "", "rvalid r_valid")                                                   \
    X(rready, 1, FOR_DATA, "rvalid", "rready r_ready")                                             \
    X(rdata, 32, VALUE, "", "rdata r_data r_payload_data")                                         \
    X(rresp, 2, OPTIONAL, "rvalid", "rresp r_resp r_payload_resp")                                 \
    X(awvalid, 1, FOR_DATA, "", "awvalid aw_valid")                                                \
    X(awready, 1, FOR_DATA, "awvalid", "awready aw_ready")                                         \
    X(awaddr, 32, FOR_DATA, "awvalid", "awaddr aw_addr aw_payload_addr")                           \
    X(wvalid, 1, FOR_DATA, "", "wvalid w_valid")                                                   \
    X(wready, 1, FOR_DATA, "wvalid", "wready w_ready")                                             \
    X(wdata, 32, VALUE, "", "wdata w_data w_payload_data")                                         \
    X(wstrb, 4, FOR_DATA, "wvalid", "wstrb w_strb w_payload_strb")                                 \
    X(bvalid, 1, FOR_DATA, "", "bvalid b_valid")                                                   \
    X(bready, 1, FOR_DATA, "bvalid", "bready b_ready")                                             \
    X(bresp, 2, OPTIONAL, "bvalid", "bresp b_resp b_payload_resp")                                 \
    X(aresetn, 1, TIED_HIGH, "", "")                                                               \
    X(fetch_arvalid, 1, NEEDED, "", "arvalid ar_valid")                                            \
    X(fetch_arready, 1, NEEDED, "fetch_arvalid", "arready ar_ready")                               \
    X(fetch_araddr, 32, NEEDED, "fetch_arvalid", "araddr ar_addr ar_payload_addr")                 \
    PINS_RETIRE(X)
