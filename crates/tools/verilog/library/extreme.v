// The greater operand, or with MAX = 0 the lesser. A NaN is passed over, and +0 ranks above -0.
module TOP_extreme #(parameter E = 8, M = 23, parameter [0:0] MAX = 1'b1) (
  input  wire [E+M:0] a, b,
  output wire [E+M:0] y
);
  localparam [E+M-1:0] INFINITY = {{E{1'b1}}, {M{1'b0}}};
  wire [E+M-1:0] a_size = a[E+M-1:0], b_size = b[E+M-1:0];
  wire a_is_above = a[E+M] != b[E+M] ? b[E+M] : (a_size > b_size) != a[E+M];
  assign y = a_size > INFINITY ? b : b_size > INFINITY || a_is_above == MAX ? a : b;
endmodule
