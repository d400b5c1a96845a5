// From a signed integer of N bits.
module TOP_from_integer #(parameter E = 8, M = 23, N = 32) (
  input  wire [N-1:0] a,
  output wire [E+M:0] y
);
  localparam integer HIGHEST = (1 << (E - 1)) - 1 + N - 1;
  wire [N-1:0] size = a[N-1] ? -a : a;
  TOP_round #(E, M, N + M + 2) round (
    .sign(a[N-1]), .is_nan(1'b0), .is_infinite(1'b0),
    .exponent(HIGHEST[E+2:0]), .significand({size, {(M+2){1'b0}}}), .y(y));
endmodule
