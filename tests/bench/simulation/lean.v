// SPDX-License-Identifier: Apache-2.0
// PicoRV32 at its fastest: RV32IMC with no interrupts, counters or checks, and 1 MiB of RAM on its
// look-ahead port, which never waits. Any write outside RAM ends the run.
module lean (
    input             clk_i,
    output reg        finished_o,
    output reg [31:0] status_o
);
    reg [31:0] ram[0:2**18-1];
    reg [31:0] rdata;
    reg [3:0] started;
    wire read, write;
    wire [31:0] address, wdata;
    wire [3:0] strobes;

    initial $readmemh("image.hex", ram);

    picorv32 #(
        .COMPRESSED_ISA(1),
        .BARREL_SHIFTER(1),
        .ENABLE_FAST_MUL(1),
        .ENABLE_DIV(1),
        .ENABLE_COUNTERS(0),
        .CATCH_MISALIGN(0),
        .CATCH_ILLINSN(0),
        .PROGADDR_RESET(32'h80000000)
    ) cpu (
        .clk(clk_i),
        .resetn(started[3]),
        .mem_ready(1'b1),
        .mem_rdata(rdata),
        .mem_la_read(read),
        .mem_la_write(write),
        .mem_la_addr(address),
        .mem_la_wdata(wdata),
        .mem_la_wstrb(strobes),
        .pcpi_wr(1'b0),
        .pcpi_rd(32'b0),
        .pcpi_wait(1'b0),
        .pcpi_ready(1'b0),
        .irq(32'b0)
    );

    wire [31:0] mask = {{8{strobes[3]}}, {8{strobes[2]}}, {8{strobes[1]}}, {8{strobes[0]}}};

    always @(posedge clk_i) begin
        started <= {started[2:0], 1'b1};
        if (read) rdata <= ram[address[19:2]];
        if (write) begin
            ram[address[19:2]] <= ram[address[19:2]] & ~mask | wdata & mask;
            finished_o <= !address[31];
            status_o <= wdata;
        end
    end
endmodule
