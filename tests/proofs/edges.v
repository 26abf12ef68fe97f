// SPDX-License-Identifier: Apache-2.0
// A Yosys map that puts every register on the prover's step. A clock that is high in a step has an
// edge at its end, so the clocks come in any order, or together.
module \$dff (CLK, D, Q);
  parameter WIDTH = 1;
  parameter CLK_POLARITY = 1;
  input CLK;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;
  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK ? D : Q), .Q(Q));
endmodule
