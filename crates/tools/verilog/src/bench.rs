//! The test bench: a memory for each tensor, stalls at random, and a count of all that moves.

use crate::{Port, Verilog};

/// What came of a simulation.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The steps that the array took.
    pub cycles: u64,
    /// The cycles in which it was stalled, besides.
    pub stalls: u64,
    /// For each of [`Verilog::ports`].
    pub moved: Vec<Moved>,
}

#[derive(Clone, Debug)]
pub struct Moved {
    pub words: u64,
    /// The most in one step.
    pub peak: u64,
    /// An output's elements, little-endian. Those that were not written are 0.
    pub bytes: Vec<u8>,
}

/// The bench takes its clock from outside, since a simulator need not have delays.
pub(crate) const ICARUS_CLOCK: &str = "\
module bench_clock;
  reg clk = 0;
  always #1 clk = !clk;
  bench bench (clk);
endmodule
";

pub(crate) const VERILATOR_CLOCK: &str = "\
#include \"Vbench.h\"
double sc_time_stamp() { return 0; }
int main() {
    Vbench bench;
    for (bench.clk = 0; !Verilated::gotFinish(); bench.clk = !bench.clk) bench.eval();
}
";

/// The file of the elements of a port's tensor, in hexadecimal.
pub(crate) fn file(port: usize) -> String {
    format!("tensor{port}.hex")
}

/// Prints a line that starts with `counted`: the steps, the stalls, and each port's words and peak.
pub(crate) fn text(verilog: &Verilog) -> String {
    let each = |part: &dyn Fn(usize, &Port) -> String| {
        verilog.ports.iter().enumerate().map(|(n, port)| part(n, port)).collect::<String>()
    };
    let connections = each(&|n, Port { name, .. }| {
        format!(",\n    .{name}_en(en{n}), .{name}_addr(addr{n}), .{name}_data(data{n})")
    });
    let saves = each(&|n, port| {
        if port.is_input {
            String::new()
        } else {
            format!("      $writememh(\"{}\", memory{n});\n", file(n))
        }
    });
    format!(
        "module bench (input wire clk);
  reg rst = 1, start = 0;
  reg [63:0] noise = 64'h9e3779b97f4a7c15, steps = 0, stalls = 0;
  wire busy, done;
  wire stall = noise[62:60] == 0;
  wire step = !rst && busy && !stall;
{memories}
  {top} array (.clk(clk), .rst(rst), .start(start), .stall(stall), .busy(busy), .done(done){connections});

  always @(posedge clk) begin
    noise <= noise * 64'd6364136223846793005 + 64'd1442695040888963407;
    rst <= 0;
    start <= rst;
    if (step) steps <= steps + 1;
    if (!rst && busy && stall) stalls <= stalls + 1;
    if (!rst && (done !== 1'b0 || steps > 64'd{cycles})) begin
      $display(\"counted %0d %0d{formats}\", steps, stalls{counts});
{saves}      $finish;
    end
  end
endmodule
",
        memories = each(&memory),
        top = verilog.top,
        cycles = verilog.cycles,
        formats = " %0d %0d".repeat(verilog.ports.len()),
        counts = each(&|n, _| format!(", words{n}, peak{n}")),
    )
}

/// A lane that is not enabled, or is stalled, gets other bits than the element's.
fn memory(n: usize, port: &Port) -> String {
    let Port { lanes, address_bits, elements, .. } = port;
    let (width, file) = (port.ty.bits(), file(n));
    let lane = |name: &str| {
        (
            format!("memory{n}[addr{n}[{name} * {address_bits} +: {address_bits}]]"),
            format!("data{n}[{name} * {width} +: {width}]"),
        )
    };
    let ((element, data), (target, result)) = (lane(&format!("lane{n}")), lane(&format!("k{n}")));
    let (start, store) = match port.is_input {
        true => (
            format!(
                "initial $readmemh(\"{file}\", memory{n});
  genvar lane{n};
  for (lane{n} = 0; lane{n} < {lanes}; lane{n} = lane{n} + 1) begin : read{n}
    assign {data} = en{n}[lane{n}] && !stall ? {element} : {{{}{{8'h5a}}}};
  end",
                width / 8
            ),
            String::new(),
        ),
        false => (
            format!(
                "initial for (k{n} = 0; k{n} < {elements}; k{n} = k{n} + 1) memory{n}[k{n}] = 0;"
            ),
            format!("{target} = {result};"),
        ),
    };
    format!(
        "
  wire [{lanes}-1:0] en{n};
  wire [{lanes}*{address_bits}-1:0] addr{n};
  wire [{lanes}*{width}-1:0] data{n};
  reg [{width}-1:0] memory{n} [0:{elements}-1];
  reg [63:0] words{n} = 0, peak{n} = 0, now{n};
  integer k{n};
  {start}
  always @(posedge clk) if (step) begin
    now{n} = 0;
    for (k{n} = 0; k{n} < {lanes}; k{n} = k{n} + 1) if (en{n}[k{n}] !== 1'b0) begin
      now{n} = now{n} + 1;
      {store}
    end
    words{n} <= words{n} + now{n};
    if (now{n} > peak{n}) peak{n} <= now{n};
  end
"
    )
}
