// Shifts a significand left until its top bit is set, and lowers the exponent to match.
module TOP_normalise #(parameter S = 24, X = 11) (
  input  wire [X-1:0] exponent,
  input  wire [S-1:0] significand,
  output wire [X-1:0] lowered,
  output wire [S-1:0] shifted
);
  function [X+S-1:0] count_and_shift(input [S-1:0] unshifted);
    reg [X-1:0] zeros;
    reg [S-1:0] bits;
    integer k;
    begin
      zeros = 0;
      bits = unshifted;
      for (k = $clog2(S) - 1; k >= 0; k = k - 1)
        if (bits >> (S - (1 << k)) == 0) begin
          zeros[k] = 1'b1;
          bits = bits << (1 << k);
        end
      count_and_shift = {zeros, bits};
    end
  endfunction
  wire [X-1:0] count;
  assign {count, shifted} = count_and_shift(significand);
  assign lowered = exponent - count;
endmodule
