//! The module that counts out a run: its cycles, and the slots of each tile in turn.

use crate::module::{literal, range};
use crate::shape::bits_for;
use foldwork_schedule::design::Layout;

/// A column of a site that has more than one value, and that the control counts.
#[derive(Clone)]
pub(crate) struct Counter {
    pub(crate) name: String,
    pub(crate) column: usize,
    pub(crate) count: i64,
}

impl Counter {
    pub(crate) fn width(&self) -> u32 {
        bits_for(self.count as u128 - 1)
    }

    fn is_last(&self) -> String {
        format!("{} == {}", self.name, literal((self.count - 1).into(), self.width()))
    }
}

/// Where the count stands at some time.
pub(crate) struct Position {
    /// The next site's tile and slot, by column.
    pub(crate) site: Vec<i64>,
    /// The steps until then; `None` after the last.
    pub(crate) wait: Option<i64>,
}

/// Time 0 is that of the first slot of the first tile.
pub(crate) fn position(layout: &Layout, time: i64) -> Position {
    let mut turn = time.max(0) / layout.interval;
    let mut slot = (time.max(0) % layout.interval + layout.period - 1) / layout.period;
    if slot >= layout.slots {
        (turn, slot) = (turn + 1, 0);
    }
    let wait = turn * layout.interval + slot * layout.period - time;
    let mut site = vec![0; layout.slot_column()];
    site.push(slot);
    for &axis in layout.order.iter().rev() {
        (turn, site[axis]) = (turn / layout.axes[axis].tiles, turn % layout.axes[axis].tiles);
    }
    Position { site, wait: (turn == 0).then_some(wait) }
}

/// Outermost first.
pub(crate) fn counters(layout: &Layout) -> Vec<Counter> {
    let tiles = layout.order.iter().map(|&axis| Counter {
        name: format!("tile{axis}"),
        column: axis,
        count: layout.axes[axis].tiles,
    });
    let slot =
        Counter { name: "slot".to_owned(), column: layout.slot_column(), count: layout.slots };
    tiles.chain([slot]).filter(|counter| counter.count > 1).collect()
}

/// The statements that move some nested counters on by one.
pub(crate) fn advance(counters: &[Counter], indent: &str) -> String {
    let statement = |(n, counter): (usize, &Counter)| {
        let inner: Vec<String> = counters[n + 1..].iter().map(Counter::is_last).collect();
        let carry =
            if inner.is_empty() { String::new() } else { format!("if ({}) ", inner.join(" && ")) };
        let (name, width) = (&counter.name, counter.width());
        format!(
            "{indent}{carry}{name} <= {} ? {width}'d0 : {name} + {width}'d1;\n",
            counter.is_last()
        )
    };
    counters.iter().enumerate().rev().map(statement).collect()
}

/// `start` is the time at which the count stands in the first cycle.
pub(crate) fn module(prefix: &str, layout: &Layout, start: i64, cycles: u64) -> String {
    let (counters, Position { site, wait }) = (counters(layout), position(layout, start));
    let (cycle_bits, between_tiles) =
        (bits_for(cycles.into()), layout.interval - layout.period * (layout.slots - 1) - 1);
    let pause_bits = bits_for(between_tiles.max(wait.unwrap_or(0)) as u128);
    let pause = |steps: i64| literal(steps.into(), pause_bits);
    let next_pause = match counters
        .last()
        .filter(|_| layout.slots > 1 && between_tiles >= layout.period)
    {
        Some(slot) => {
            format!("{} ? {} : {}", slot.is_last(), pause(between_tiles), pause(layout.period - 1))
        }
        None => pause(between_tiles),
    };
    let ports: String = counters
        .iter()
        .map(|each| format!(",\n  output reg  {}{}", range(each.width()), each.name))
        .collect();
    let starts = counters.iter().map(|each| {
        format!("      {} <= {};\n", each.name, literal(site[each.column].into(), each.width()))
    });
    let more = if counters.is_empty() {
        "1'b0".to_owned()
    } else {
        format!("!({})", counters.iter().map(Counter::is_last).collect::<Vec<_>>().join(" && "))
    };
    format!(
        "// Counts the cycles of a run, and the slots of each tile in turn. `live` is high in a step that
// starts a slot.
module {prefix}_control (
  input  wire clk, rst, start, stall,
  output reg  busy, done,
  output wire live,
  output reg  {cycle_range}cycle{ports}
);
  reg has_more;
  reg {pause_range}pause;
  assign live = has_more && pause == {no_pause};

  always @(posedge clk)
    if (rst) {{busy, done}} <= 2'b00;
    else if (!busy && start) {{busy, done}} <= {started};
    else if (busy && !stall && cycle == {last_cycle}) {{busy, done}} <= 2'b01;

  always @(posedge clk)
    if (!busy) begin
      cycle <= {cycle_bits}'d0;
      has_more <= 1'b{has_more};
      pause <= {first_pause};
{starts}    end else if (!stall) begin
      cycle <= cycle + {cycle_bits}'d1;
      if (live) begin
        has_more <= {more};
        pause <= {next_pause};
{advance}      end else pause <= pause - {pause_bits}'d1;
    end
endmodule
",
        cycle_range = range(cycle_bits),
        pause_range = range(pause_bits),
        no_pause = pause(0),
        started = if cycles == 0 { "2'b01" } else { "2'b10" },
        last_cycle = literal(cycles.saturating_sub(1).into(), cycle_bits),
        has_more = u8::from(wait.is_some()),
        first_pause = pause(wait.unwrap_or(0)),
        starts = starts.collect::<String>(),
        advance = advance(&counters, "        "),
    )
}
