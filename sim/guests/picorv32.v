// SPDX-License-Identifier: Apache-2.0
// PicoRV32 as a guest core. Its own memory port is a classic Wishbone bus in all but name.
module guest_core (
`include "ports.vh"
);
    localparam LINES = 32'h888;  // As in mie. They are levels, and all others stay masked.

    wire [3:0] strobes;
    wire [31:0] insn;

    picorv32 #(
        .COMPRESSED_ISA(1),
        .BARREL_SHIFTER(1),
        .ENABLE_MUL(1),
        .ENABLE_DIV(1),
        .ENABLE_IRQ(1),
        .ENABLE_IRQ_TIMER(0),
        .MASKED_IRQ(~LINES),
        .LATCHED_IRQ(~LINES),
        .PROGADDR_RESET(32'h80000000),
        .PROGADDR_IRQ(32'h80000010)
    ) cpu (
        .clk(clk_i),
        .resetn(!rst_i),
        .mem_valid(stb_o),
        .mem_instr(instruction_o),
        .mem_ready(ack_i),
        .mem_addr(adr_o),
        .mem_wdata(dat_w_o),
        .mem_wstrb(strobes),
        .mem_rdata(dat_r_i),
        .pcpi_wr(1'b0),
        .pcpi_rd(32'b0),
        .pcpi_wait(1'b0),
        .pcpi_ready(1'b0),
        .irq({20'b0, external_irq_i, 3'b0, timer_irq_i, 3'b0, software_irq_i, 3'b0}),
        .rvfi_valid(valid_o),
        .rvfi_insn(insn),
        .rvfi_trap(trap_o),
        .rvfi_halt(halted_o),
        .rvfi_intr(intr_o),
        .rvfi_pc_rdata(pc_o),
        .rvfi_pc_wdata(next_pc_o),
        .rvfi_rd_addr(rd_addr_o),
        .rvfi_rd_wdata(rd_wdata_o)
    );

    assign we_o = strobes != 0;
    assign sel_o = we_o ? strobes : 4'b1111;
    assign fetch_stb_o = 0;
    assign fetch_adr_o = 0;
    assign retired_o = valid_o;
    assign compressed_o = insn[1:0] != 2'b11;

    // The core does not say why it halted, but the instruction does, in mcause's terms.
    wire is_break = insn == 32'h00100073 || insn == 32'h9002;
    wire is_load = compressed_o ? insn[15:13] == 3'b010 : insn[6:0] == 7'h03;
    wire is_store = compressed_o ? insn[15:13] == 3'b110 : insn[6:0] == 7'h23;
    assign cause_o = is_break ? 3 : insn == 32'h73 ? 11 : is_load ? 4 : is_store ? 6 : 2;
    assign halt_pc_o = pc_o;
    assign halt_value_o = 0;
endmodule
