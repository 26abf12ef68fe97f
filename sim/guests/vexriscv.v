// SPDX-License-Identifier: Apache-2.0
// VexRiscv as a guest core. It has no retirement port, so the observer takes two signals from its
// last stage, and the witness log works out the rest from its state.
module guest_core (
`include "ports.vh"
);
    wire cyc, stb, fetch_cyc, fetch_stb;
    wire [29:0] word, fetch_word;

    VexRiscv cpu (
        .clk(clk_i),
        .reset(rst_i),
        .externalResetVector(boot_address_i),
        .softwareInterrupt(software_irq_i),
        .timerInterrupt(timer_irq_i),
        .externalInterruptArray({31'b0, external_irq_i}),
        .iBusWishbone_CYC(fetch_cyc),
        .iBusWishbone_STB(fetch_stb),
        .iBusWishbone_ADR(fetch_word),
        .iBusWishbone_ACK(fetch_ack_i),
        .iBusWishbone_ERR(1'b0),
        .iBusWishbone_DAT_MISO(dat_r_i),
        .dBusWishbone_CYC(cyc),
        .dBusWishbone_STB(stb),
        .dBusWishbone_WE(we_o),
        .dBusWishbone_ADR(word),
        .dBusWishbone_SEL(sel_o),
        .dBusWishbone_ACK(ack_i),
        .dBusWishbone_ERR(1'b0),
        .dBusWishbone_DAT_MOSI(dat_w_o),
        .dBusWishbone_DAT_MISO(dat_r_i)
    );

    assign stb_o = cyc && stb;
    assign adr_o = {word, 2'b0};
    assign instruction_o = 0;
    assign fetch_stb_o = fetch_cyc && fetch_stb;
    assign fetch_adr_o = {fetch_word, 2'b0};

    assign retired_o = cpu.lastStageIsFiring;
    assign pc_o = cpu.lastStagePc;
    assign compressed_o = 0;

    wire [31:0] insn = cpu.lastStageInstruction;
    wire [31:0] rs1 = cpu.RegFilePlugin_regFile[insn[19:15]];
    wire [31:0] rs2 = cpu.RegFilePlugin_regFile[insn[24:20]];
    wire [31:0] vector = {cpu.CsrPlugin_mtvec_base, 2'b0};
    wire [31:0] to_register = rs1 + {{20{insn[31]}}, insn[31:20]};
    wire [31:0] to_jump = pc_o + {{12{insn[31]}}, insn[19:12], insn[20], insn[30:21], 1'b0};
    wire [31:0] to_branch = pc_o + {{20{insn[31]}}, insn[7], insn[30:25], insn[11:8], 1'b0};
    wire holds = !insn[14] ? rs1 == rs2 : insn[13] ? rs1 < rs2 : $signed(rs1) < $signed(rs2);

    assign trap_o = cpu.CsrPlugin_hadException;
    assign valid_o = retired_o || trap_o;
    assign next_pc_o = trap_o ? vector :
                       insn == 32'h30200073 ? cpu.CsrPlugin_mepc :
                       insn[6:0] == 7'h6F ? to_jump :
                       insn[6:0] == 7'h67 ? to_register & ~32'b1 :
                       insn[6:0] == 7'h63 && holds != insn[12] ? to_branch :
                       pc_o + 4;
    assign rd_addr_o = cpu.lastStageRegFileWrite_valid ? insn[11:7] : 0;
    assign rd_wdata_o = rd_addr_o != 0 ? cpu.lastStageRegFileWrite_payload_data : 0;

    wire trapping = cpu.CsrPlugin_interruptJump || trap_o;
    reg entering, halted;
    always @(posedge clk_i) begin
        entering <= !rst_i && (trapping || (entering && !valid_o));
        halted <= !rst_i && trapping && vector[31:27] != 5'b10000;  // The vector is not in RAM.
    end

    assign intr_o = entering;
    assign halted_o = halted;
    assign cause_o = {cpu.CsrPlugin_mcause_interrupt, 27'b0, cpu.CsrPlugin_mcause_exceptionCode};
    assign halt_pc_o = cpu.CsrPlugin_mepc;
    assign halt_value_o = cpu.CsrPlugin_mtval;
endmodule
