module TOP_divide #(parameter E = 8, M = 23) (
  input  wire [E+M:0] a, b,
  output wire [E+M:0] y
);
  localparam X = E + 3;
  localparam [X-1:0] BIAS = {4'b0, {(E-1){1'b1}}};
  // Long division. The last bit says whether anything remains.
  function [M+4:0] quotient(input [M:0] dividend, input [M:0] divisor);
    reg [M+1:0] rest, less;
    integer k;
    begin
      rest = {1'b0, dividend};
      for (k = M + 4; k > 0; k = k - 1) begin
        less = rest - {1'b0, divisor};
        quotient[k] = !less[M+1];
        rest = (less[M+1] ? rest : less) << 1;
      end
      quotient[0] = |rest;
    end
  endfunction
  wire [X-1:0] a_e, b_e, a_lowered, b_lowered;
  wire [M:0] a_s, b_s, a_normal, b_normal;
  wire a_nan, a_inf, b_nan, b_inf;
  TOP_unpack #(E, M) unpack_a (a[E+M-1:0], a_e, a_s, a_nan, a_inf);
  TOP_unpack #(E, M) unpack_b (b[E+M-1:0], b_e, b_s, b_nan, b_inf);
  TOP_normalise #(M + 1, X) normalise_a (a_e, a_s, a_lowered, a_normal);
  TOP_normalise #(M + 1, X) normalise_b (b_e, b_s, b_lowered, b_normal);
  TOP_round #(E, M, M + 5) round (
    .sign(a[E+M] != b[E+M]),
    .is_nan(a_nan || b_nan || (a_inf && b_inf) || (a_s == 0 && b_s == 0)),
    .is_infinite(a_inf || b_s == 0),
    .exponent(a_lowered - b_lowered + BIAS),
    .significand(b_inf ? {(M+5){1'b0}} : quotient(a_normal, b_normal)), .y(y));
endmodule
