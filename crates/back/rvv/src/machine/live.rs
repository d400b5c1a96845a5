//! When each virtual register holds a value. Instruction `n` reads at time `2n` and writes at `2n + 1`.

use super::{Arg, Inst, Kind, Reg};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub(super) reg: Reg,
    pub(super) start: usize,
    pub(super) end: usize,
    /// How often it is named, with a guess at the trips of each loop.
    pub(super) uses: f64,
}

/// In order of their starts.
pub(super) fn intervals(code: &[Inst]) -> Vec<Interval> {
    let loops = loops(code);
    let mut trips = vec![1.0; code.len()];
    for &(head, back) in &loops {
        trips[head..=back].iter_mut().for_each(|count| *count *= 8.0);
    }
    let mut found: HashMap<Reg, Interval> = HashMap::new();
    for (at, inst) in code.iter().enumerate() {
        for arg in &inst.args {
            let Some(reg) = arg.reg().filter(|reg| reg.is_virtual()) else { continue };
            let start = 2 * at + usize::from(matches!(arg, Arg::Def(_)));
            let interval = found.entry(reg).or_insert(Interval { reg, start, end: 0, uses: 0.0 });
            interval.end = interval.end.max(2 * at + usize::from(arg.writes()));
            interval.uses += trips[at];
        }
    }
    let mut intervals: Vec<Interval> = found.into_values().collect();
    for interval in &mut intervals {
        // A value that enters a loop is needed on every trip.
        let (start, end) = (interval.start, interval.end);
        let entered = loops[loops.partition_point(|&(head, _)| 2 * head <= start)..].iter();
        let ends = entered.take_while(|&&(head, _)| 2 * head <= end).map(|&(_, back)| 2 * back + 1);
        interval.end = ends.fold(end, usize::max);
    }
    intervals.sort_by_key(|interval| (interval.start, interval.reg));
    intervals
}

/// The positions of each loop's head and of its branch back, in order.
fn loops(code: &[Inst]) -> Vec<(usize, usize)> {
    let mut heads = HashMap::new();
    let mut loops = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        if let Kind::Label(label) = inst.kind {
            heads.insert(label, at);
        }
        loops.extend(inst.target().and_then(|label| heads.get(&label)).map(|&head| (head, at)));
    }
    loops.sort_unstable();
    loops
}
