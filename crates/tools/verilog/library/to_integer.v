// To an integer of N bits: towards zero, and to the nearer end if it does not fit. A NaN gives 0.
module TOP_to_integer #(parameter E = 8, M = 23, N = 32, parameter [0:0] SIGNED = 1'b1) (
  input  wire [E+M:0] a,
  output wire [N-1:0] y
);
  localparam X = E + 3;
  localparam integer HIGHEST = (1 << (E - 1)) - 1 + N - 1;
  localparam [N-1:0] GREATEST = {!SIGNED, {(N-1){1'b1}}};
  wire [X-1:0] a_e;
  wire [M:0] a_s;
  wire a_nan, a_inf;
  TOP_unpack #(E, M) unpack (a[E+M-1:0], a_e, a_s, a_nan, a_inf);
  wire [X-1:0] shift = HIGHEST[X-1:0] - a_e;
  wire [N-1:0] size;
  wire [M:0] unused_fraction;
  assign {size, unused_fraction} = {a_s, {N{1'b0}}} >> shift;
  wire saturates = a_inf || shift[X-1] || (SIGNED && size[N-1]) || (!SIGNED && a[E+M]);
  assign y = a_nan ? {N{1'b0}} : saturates ? (a[E+M] ? ~GREATEST : GREATEST) : a[E+M] ? -size : size;
endmodule
