module TOP_multiply #(parameter E = 8, M = 23) (
  input  wire [E+M:0] a, b,
  output wire [E+M:0] y
);
  localparam X = E + 3;
  localparam [X-1:0] BIAS = {4'b0, {(E-1){1'b1}}};
  wire [X-1:0] a_e, b_e;
  wire [M:0] a_s, b_s;
  wire a_nan, a_inf, b_nan, b_inf;
  TOP_unpack #(E, M) unpack_a (a[E+M-1:0], a_e, a_s, a_nan, a_inf);
  TOP_unpack #(E, M) unpack_b (b[E+M-1:0], b_e, b_s, b_nan, b_inf);
  wire [2*M+1:0] product = a_s * b_s;
  TOP_round #(E, M, 2 * M + 2) round (
    .sign(a[E+M] != b[E+M]),
    .is_nan(a_nan || b_nan || (a_inf && b_s == 0) || (b_inf && a_s == 0)),
    .is_infinite(a_inf || b_inf),
    .exponent(a_e + b_e - BIAS + 1'b1), .significand(product), .y(y));
endmodule
