module TOP_add #(parameter E = 8, M = 23) (
  input  wire [E+M:0] a, b,
  output wire [E+M:0] y
);
  localparam X = E + 3;
  wire swap = b[E+M-1:0] > a[E+M-1:0];
  wire [E+M:0] major = swap ? b : a;
  wire [E+M-1:0] minor = swap ? a[E+M-1:0] : b[E+M-1:0];
  wire [X-1:0] major_e, minor_e;
  wire [M:0] major_s, minor_s;
  wire major_nan, major_inf, minor_nan, minor_inf;
  TOP_unpack #(E, M) unpack_major (major[E+M-1:0], major_e, major_s, major_nan, major_inf);
  TOP_unpack #(E, M) unpack_minor (minor, minor_e, minor_s, minor_nan, minor_inf);
  wire subtracts = a[E+M] != b[E+M];
  wire [X-1:0] gap = major_e - minor_e;
  // One bit above for the carry; guard, round and sticky bits below.
  wire [M+4:0] upper = {1'b0, major_s, 3'b0}, unaligned = {1'b0, minor_s, 3'b0};
  wire sticky = |(unaligned & ~({(M+5){1'b1}} << gap));
  wire [M+4:0] lower = unaligned >> gap | {{(M+4){1'b0}}, sticky};
  wire [M+4:0] sum = subtracts ? upper - lower : upper + lower;
  TOP_round #(E, M, M + 5) round (
    .sign(major[E+M] && !(subtracts && sum == 0)),
    .is_nan(major_nan || minor_nan || (minor_inf && subtracts)), .is_infinite(major_inf),
    .exponent(major_e + 1'b1), .significand(sum), .y(y));
endmodule
