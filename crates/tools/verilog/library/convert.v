// From a float with FROM_E bits of exponent and FROM_M of fraction.
module TOP_convert #(parameter E = 8, M = 23, FROM_E = 11, FROM_M = 52) (
  input  wire [FROM_E+FROM_M:0] a,
  output wire [E+M:0] y
);
  localparam X = 14;
  localparam integer REBIAS = (1 << (E - 1)) - (1 << (FROM_E - 1));
  wire [X-1:0] a_e;
  wire [FROM_M:0] a_s;
  wire a_nan, a_inf;
  TOP_unpack #(FROM_E, FROM_M, X) unpack (a[FROM_E+FROM_M-1:0], a_e, a_s, a_nan, a_inf);
  TOP_round #(E, M, FROM_M + M + 3, X) round (
    .sign(a[FROM_E+FROM_M]), .is_nan(a_nan), .is_infinite(a_inf),
    .exponent(a_e + REBIAS[X-1:0]), .significand({a_s, {(M+2){1'b0}}}), .y(y));
endmodule
