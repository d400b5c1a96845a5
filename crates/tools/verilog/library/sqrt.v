module TOP_sqrt #(parameter E = 8, M = 23) (
  input  wire [E+M:0] a,
  output wire [E+M:0] y
);
  localparam X = E + 3, R = M + 3;
  localparam [X-1:0] BIAS = {4'b0, {(E-1){1'b1}}};
  // Digit by digit. The last bit says whether anything remains.
  function [R:0] root(input [2*R-1:0] radicand);
    reg [R+2:0] rest, less;
    reg [R-1:0] digits;
    integer k;
    begin
      rest = 0;
      digits = 0;
      for (k = R - 1; k >= 0; k = k - 1) begin
        rest = {rest[R:0], radicand[2*k +: 2]};
        less = rest - {1'b0, digits, 2'b01};
        digits = {digits[R-2:0], !less[R+2]};
        if (!less[R+2]) rest = less;
      end
      root = {digits, |rest};
    end
  endfunction
  wire [X-1:0] a_e, lowered;
  wire [M:0] a_s, normal;
  wire a_nan, a_inf;
  TOP_unpack #(E, M) unpack (a[E+M-1:0], a_e, a_s, a_nan, a_inf);
  TOP_normalise #(M + 1, X) normalise (a_e, a_s, lowered, normal);
  wire [X-1:0] doubled = lowered + BIAS;
  wire [M+1:0] scaled = doubled[0] ? {normal, 1'b0} : {1'b0, normal};
  TOP_round #(E, M, R + 1) round (
    .sign(a[E+M]), .is_nan(a_nan || (a[E+M] && a_s != 0)), .is_infinite(a_inf),
    .exponent(doubled >> 1), .significand(root({scaled, {(M+4){1'b0}}})), .y(y));
endmodule
