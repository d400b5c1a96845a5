// Gives `in` as it was LENGTH steps ago, from a ring of memory. LENGTH is at least 3.
module TOP_delay #(parameter WIDTH = 1, LENGTH = 3) (
  input  wire clk, rst, step,
  input  wire [WIDTH-1:0] in,
  output reg  [WIDTH-1:0] out
);
  localparam BITS = $clog2(LENGTH - 1);
  localparam integer LAST = LENGTH - 2;
  reg [WIDTH-1:0] ring [0:LAST];
  reg [BITS-1:0] at;
  always @(posedge clk) begin
    if (step) begin
      out <= ring[at];
      ring[at] <= in;
    end
    if (rst) at <= 0;
    else if (step) at <= at == LAST[BITS-1:0] ? {BITS{1'b0}} : at + 1'b1;
  end
endmodule
