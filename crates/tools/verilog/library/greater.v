// False with a NaN, and for two zeros.
module TOP_greater #(parameter E = 8, M = 23) (
  input  wire [E+M:0] a, b,
  output wire y
);
  localparam [E+M-1:0] INFINITY = {{E{1'b1}}, {M{1'b0}}};
  wire [E+M-1:0] a_size = a[E+M-1:0], b_size = b[E+M-1:0];
  wire is_ordered = a_size <= INFINITY && b_size <= INFINITY && |(a_size | b_size);
  assign y = is_ordered && (a[E+M] != b[E+M] ? b[E+M] : a[E+M] ? a_size < b_size : a_size > b_size);
endmodule
