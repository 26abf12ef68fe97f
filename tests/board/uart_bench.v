// SPDX-License-Identifier: Apache-2.0
// The top from `bystander rtl --uart`, on an idle AHB-Lite and two unrelated clocks. It sends
// commands.hex, pausing after each command, and prints the bytes that come back.
module uart_bench;
  parameter COUNT = 1;
  localparam BIT = 8 * 14;
  reg clk = 0, link_clk = 0, link_rst = 1, rx = 1;
  reg [7:0] commands[0:COUNT-1];
  reg [7:0] heard;
  wire tx;
  integer n, i, j;
  always #11 clk = !clk;
  always #7 link_clk = !link_clk;

  bystander_observer observer (
      .clk_i(clk), .haddr_i(32'd0), .htrans_i(2'd0), .hwrite_i(1'b0), .hsize_i(3'd0),
      .hprot_i(4'd0), .hwdata_i(32'd0), .hrdata_i(32'd0), .hready_i(1'b1), .hresp_i(1'b0),
      .target_rst_o(), .stop_i(1'b0), .link_clk_i(link_clk), .link_rst_i(link_rst),
      .uart_rx_i(rx), .uart_tx_o(tx));

  initial begin
    $readmemh("commands.hex", commands);
    #500 link_rst = 0;
    for (n = 0; n < COUNT; n = n + 1) begin
      #BIT rx = 0;
      for (i = 0; i < 8; i = i + 1) #BIT rx = commands[n][i];
      #BIT rx = 1;
      if (commands[n][7]) #(200 * BIT);
    end
    #(700 * BIT) $finish;
  end

  always @(negedge tx) begin
    #(BIT / 2);
    for (j = 0; j < 8; j = j + 1) #BIT heard[j] = tx;
    $write("%h ", heard);
  end
endmodule
