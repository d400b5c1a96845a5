// The parts of an IEEE 754 number with E bits of exponent and M of fraction. The exponent is biased.
module TOP_unpack #(parameter E = 8, M = 23, X = E + 3) (
  input  wire [E+M-1:0] magnitude,
  output wire [X-1:0] exponent,
  output wire [M:0] significand,
  output wire is_nan, is_infinite
);
  wire [E-1:0] field = magnitude[E+M-1:M];
  wire is_normal = |field;
  assign exponent = {{(X-E){1'b0}}, field[E-1:1], field[0] | !is_normal};
  assign significand = {is_normal, magnitude[M-1:0]};
  assign is_nan = &field && |magnitude[M-1:0];
  assign is_infinite = &field && !is_nan;
endmodule
