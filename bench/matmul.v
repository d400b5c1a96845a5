// An output-stationary int8 matrix product, written directly in Verilog: the peer for the gate count
// of the generated array, with the same ports and the same cycles. Both sizes are powers of two.

module direct_cell (
  input  wire clk, step, first,
  input  wire signed [7:0] a, b,
  output reg  signed [7:0] a_out, b_out,
  output wire signed [31:0] sum
);
  reg signed [31:0] total;
  wire signed [15:0] product = a * b;
  assign sum = (first ? 32'sd0 : total) + {{16{product[15]}}, product};
  always @(posedge clk) if (step) {a_out, b_out, total} <= {a, b, sum};
endmodule

module direct_array #(parameter SIZE = 256, SIDE = 16, K = $clog2(SIZE), X = $clog2(SIDE)) (
  input  wire clk, rst, start, stall,
  output wire busy,
  output reg  done,
  output wire [SIDE-1:0] A_en, B_en, C_en,
  output wire [SIDE*2*K-1:0] A_addr, B_addr, C_addr,
  input  wire [SIDE*8-1:0] A_data, B_data,
  output wire [SIDE*32-1:0] C_data
);
  localparam T = K - X, COUNT = 2 * T + K, DIAGONALS = 2 * SIDE - 1;
  wire step = !stall;
  // For each diagonal: whether it works, and whether on the first or the last term of its sums.
  reg [DIAGONALS-1:0] live;
  reg [DIAGONALS-1:0] first;
  reg [DIAGONALS-1:0] last;
  // {tile row, tile column, k}, as each of the first SIDE diagonals sees it.
  reg [SIDE*COUNT-1:0] counts;
  wire [COUNT-1:0] next = counts[COUNT-1:0] + 1'b1;
  assign busy = |live;

  always @(posedge clk)
    if (rst || !busy) begin
      {live, first, last, counts} <= 0;
      {live[0], first[0]} <= {!rst && start, 1'b1};
      if (rst || start) done <= 0;
    end else if (step) begin
      live <= {live[DIAGONALS-2:0], live[0] && next != 0};
      first <= {first[DIAGONALS-2:0], last[0]};
      last <= {last[DIAGONALS-2:0], live[0] && &next[K-1:0]};
      counts <= {counts[(SIDE-1)*COUNT-1:0], next};
      done <= live[DIAGONALS-2:0] == 0;
    end

  wire [7:0] a [0:SIDE-1][0:SIDE], b [0:SIDE][0:SIDE-1];
  genvar i, j;
  for (j = 0; j < SIDE; j = j + 1) begin : column
    wire [T-1:0] tile_row, tile_column;
    wire [K-1:0] k;
    wire [X-1:0] lane = j;
    assign {tile_row, tile_column, k} = counts[j*COUNT +: COUNT];
    assign {A_en[j], A_addr[j*2*K +: 2*K], a[j][0]} = {live[j], tile_row, lane, k, A_data[j*8 +: 8]};
    assign {B_en[j], B_addr[j*2*K +: 2*K], b[0][j]} = {live[j], k, tile_column, lane, B_data[j*8 +: 8]};

    wire [SIDE*32-1:0] sums;
    for (i = 0; i < SIDE; i = i + 1) begin : row
      direct_cell mac (clk, step, first[i+j], a[i][j], b[i][j], a[i][j+1], b[i+1][j], sums[i*32 +: 32]);
    end

    // A column's cells finish one after another, while its count has gone on into the next tile.
    wire [X-1:0] finishing = k[X-1:0] + 1'b1;
    wire [2*T-1:0] tile = {tile_row, tile_column} - !last[j];
    assign C_en[j] = |last[j +: SIDE];
    assign C_addr[j*2*K +: 2*K] = {tile[2*T-1:T], finishing, tile[T-1:0], lane};
    assign C_data[j*32 +: 32] = sums[finishing*32 +: 32];
  end
endmodule

`ifndef SYNTHESIS
// Prints how many elements of a small product are right, and the steps that it took.
module direct_bench;
  localparam SIZE = 16, SIDE = 4;
  reg clk = 0, rst = 1, start = 0, stall = 0;
  reg signed [7:0] A [0:SIZE*SIZE-1], B [0:SIZE*SIZE-1];
  wire busy, done;
  wire [SIDE-1:0] A_en, B_en, C_en;
  wire [SIDE*8-1:0] A_addr, B_addr, C_addr, A_data, B_data;
  wire [SIDE*32-1:0] C_data;
  direct_array #(SIZE, SIDE) array (clk, rst, start, stall, busy, done, A_en, B_en, C_en, A_addr, B_addr, C_addr, A_data, B_data, C_data);
  genvar lane;
  for (lane = 0; lane < SIDE; lane = lane + 1)
    assign {A_data[lane*8 +: 8], B_data[lane*8 +: 8]} = {A[A_addr[lane*8 +: 8]], B[B_addr[lane*8 +: 8]]};

  integer n, k, wanted, right = 0, steps = 0;
  initial for (n = 0; n < SIZE * SIZE; n = n + 1) {A[n], B[n]} = $random;
  always #1 clk = !clk;
  always @(posedge clk) begin
    {rst, start, stall} <= {1'b0, rst, $random % 4 == 0};
    if (busy === 1'b1 && !stall) begin
      steps = steps + 1;
      for (n = 0; n < SIDE; n = n + 1) if (C_en[n]) begin
        wanted = 0;
        for (k = 0; k < SIZE; k = k + 1) wanted = wanted + A[C_addr[n*8+4 +: 4] * SIZE + k] * B[k * SIZE + C_addr[n*8 +: 4]];
        right = right + (C_data[n*32 +: 32] === wanted);
      end
    end
    if (done) begin
      $display("%0d %0d", right, steps);
      $finish;
    end
  end
endmodule
`endif
