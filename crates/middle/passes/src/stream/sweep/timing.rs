//! When each statement runs, and how far each loop stays behind the data.

use super::facts::{Facts, Place};
use super::{Axis, Outcome};
use foldwork_ir::{BufferId, Kernel, Role, VarId};
use std::collections::HashMap;

/// More positions than this are not kept from piece to piece.
const MOST_HISTORY: i64 = 1 << 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time {
    pub(super) pass: usize,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    First,
    Along,
    Last,
}

pub(super) struct Timing {
    /// For each of the facts: its time, and for a loop how many positions past an index must have come.
    pub(super) steps: Vec<(Time, i64)>,
    pub(super) passes: usize,
    pub(super) history: i64,
    pub(super) lead: i64,
    pub(super) delays: HashMap<BufferId, i64>,
}

impl Time {
    /// The first time from this on that is in the phase.
    fn in_phase(self, phase: Phase) -> Time {
        Time { pass: self.pass + usize::from(self.phase > phase), phase }
    }

    /// From when on all that was done at this time can be used.
    fn ended(self) -> Time {
        if self.phase == Phase::Along { self.in_phase(Phase::Last) } else { self }
    }
}

pub(super) fn of(
    kernel: &Kernel,
    axis: &Axis,
    all: &[Facts],
    length_is_known: bool,
) -> Outcome<Timing> {
    let times = times(kernel, all, length_is_known)?;
    let (mut lags, mut head, mut history) = (Vec::new(), 0, 0);
    // For each buffer: how far behind the data the statements so far may still read it, and write it.
    let mut open: HashMap<BufferId, [Option<i64>; 2]> = HashMap::new();
    for facts in all {
        let mut lag = facts.along.map_or(0, |along| axis.excess - along.end);
        for touch in &facts.touches {
            let Some(Place::Index([_, most])) = touch.place else { continue };
            let [read, written] = open.get(&touch.buffer).copied().unwrap_or_default();
            lag = lag.max(most + written.max(read.filter(|_| touch.writes)).unwrap_or(0).max(0));
        }
        for &place in &facts.limited {
            match place {
                Place::Index([_, most]) => lag = lag.max(most + axis.excess),
                Place::Start([_, most]) | Place::Size([_, most]) => {
                    head = head.max(most + axis.excess + 1)
                }
            }
        }
        for touch in &facts.touches {
            let behind = match touch.place {
                Some(Place::Index([least, _])) => lag - least,
                Some(Place::Size([least, _])) => axis.excess - least,
                Some(Place::Start([_, most])) => {
                    head = head.max(most + 1);
                    continue;
                }
                None => continue,
            };
            let held = &mut open.entry(touch.buffer).or_default()[usize::from(touch.writes)];
            (*held, history) = ((*held).max(Some(behind)), history.max(behind));
        }
        head = facts.along.map_or(head, |along| head.max(along.start + lag));
        lags.push(lag);
    }
    let delay = |buffer| {
        let written = open.get(&buffer).and_then(|[_, written]| *written).unwrap_or(0);
        Some((buffer, written.max(axis.excess - axis.cut.get(&buffer)?.1).max(0)))
    };
    let delays: HashMap<BufferId, i64> = kernel.outputs().filter_map(delay).collect();
    let history = delays.values().copied().fold(history, i64::max);
    if history + head > MOST_HISTORY {
        return Err(format!("it needs more than {MOST_HISTORY} positions at once"));
    }
    let passes = times.iter().map(|time| time.pass + 1).max().unwrap_or(1);
    Ok(Timing {
        steps: times.into_iter().zip(lags).collect(),
        passes,
        history,
        lead: history + head.max(1),
        delays,
    })
}

/// A buffer that has the axis and is written lives for one pass, and an output for the last.
fn times(kernel: &Kernel, all: &[Facts], length_is_known: bool) -> Outcome<Vec<Time>> {
    let mut passes: HashMap<BufferId, usize> = HashMap::new();
    loop {
        let times = earliest(all, &passes, length_is_known)?;
        let (last, known) = (times.iter().map(|time| time.pass).max().unwrap_or(0), passes.clone());
        for (facts, time) in all.iter().zip(&times) {
            for touch in facts.touches.iter().filter(|touch| touch.place.is_some()) {
                let own = match kernel.arena[touch.buffer].role {
                    Role::Output => last,
                    Role::Temp => time.pass,
                    _ => continue,
                };
                let pass = passes.entry(touch.buffer).or_default();
                *pass = own.max(*pass);
                if own > all.len() {
                    let name = &kernel.arena[touch.buffer].name;
                    return Err(format!(
                        "it needs `{name}` again, after it has been over all of the axis"
                    ));
                }
            }
        }
        if passes == known {
            return Ok(times);
        }
    }
}

fn earliest(
    all: &[Facts],
    passes: &HashMap<BufferId, usize>,
    length_is_known: bool,
) -> Outcome<Vec<Time>> {
    let (mut given, mut required): (HashMap<VarId, Time>, Time) = Default::default();
    // For each buffer without the axis: when the statements so far have read it, and written it.
    let mut used: HashMap<BufferId, [Time; 2]> = HashMap::new();
    let mut times = Vec::new();
    for facts in all {
        let mut time =
            facts.needs.iter().filter_map(|var| given.get(var)).copied().fold(required, Time::max);
        if facts.needs_length && !length_is_known {
            time = time.max(Time::default().in_phase(Phase::Last));
        }
        let mut phases = Vec::from_iter(facts.along.map(|_| Phase::Along));
        for touch in &facts.touches {
            let [read, written] = used.get(&touch.buffer).copied().unwrap_or_default();
            let pass = passes.get(&touch.buffer).copied().unwrap_or(0);
            time = time
                .max(written)
                .max(if touch.writes { read } else { written })
                .max(Time { pass, phase: Phase::First });
            phases.extend(match touch.place {
                Some(Place::Start(_)) => Some(Phase::First),
                Some(Place::Size(_)) => Some(Phase::Last),
                _ => None,
            });
        }
        phases.dedup();
        time = match phases[..] {
            [] => time,
            [phase] => time.in_phase(phase),
            _ => return Err("one step of it uses both ends of the axis".into()),
        };
        for touch in facts.touches.iter().filter(|touch| touch.place.is_none()) {
            let held = &mut used.entry(touch.buffer).or_default()[usize::from(touch.writes)];
            *held = time.ended().max(*held);
        }
        given.extend(facts.gives.iter().map(|&var| (var, time.ended())));
        required = if facts.is_requirement { time } else { required };
        times.push(time);
    }
    Ok(times)
}
