// Rounds to nearest, ties to even, with subnormals. `exponent` is signed, and is the biased exponent
// of the top bit of `significand`, whose lowest bit stands for all that lay below it. S >= M + 3.
module TOP_round #(parameter E = 8, M = 23, S = 28, X = E + 3) (
  input  wire sign, is_nan, is_infinite,
  input  wire [X-1:0] exponent,
  input  wire [S-1:0] significand,
  output wire [E+M:0] y
);
  localparam [X-1:0] ONE = 1, TOO_LARGE = {{(X-E){1'b0}}, {E{1'b1}}};
  wire [X-1:0] lowered;
  wire [S-1:0] normal;
  TOP_normalise #(.S(S), .X(X)) normalise (exponent, significand, lowered, normal);
  wire is_tiny = lowered[X-1] || lowered == 0;
  wire [X-1:0] shift = is_tiny ? ONE - lowered : {X{1'b0}};
  wire [S-1:0] aligned = normal >> shift;
  wire sticky = |(normal & ~({S{1'b1}} << shift)) || |aligned[S-M-3:0];
  wire up = aligned[S-M-2] && (sticky || aligned[S-M-1]);
  wire [E-1:0] field = aligned[S-1] ? lowered[E-1:0] : {E{1'b0}};
  wire [E+M-1:0] rounded = {field, aligned[S-2 -: M]} + {{(E+M-1){1'b0}}, up};
  wire overflows = normal[S-1] && !is_tiny && lowered >= TOO_LARGE;
  assign y = is_nan ? {1'b0, {(E+1){1'b1}}, {(M-1){1'b0}}}
           : is_infinite || overflows ? {sign, {E{1'b1}}, {M{1'b0}}}
           : {sign, rounded};
endmodule
