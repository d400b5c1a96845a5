//! Changes to the program. One that makes it give the kernel's wrong results is the likely cause.

use crate::Kind;
use crate::formats::Format;
use crate::frame::is_unwritten;
use crate::reference::Results;
use crate::roundoff::rounds;
use foldwork_ir::{
    Arena, Fold, Formula, Kernel, Stmt, Stored, Type, Value, each_stmt, each_stmt_mut,
};

/// Faults are sought in the first few folds only, since each costs dozens of trials.
const MOST_FOLDS: usize = 6;
/// As a power of two: eight registers of 1024 bits hold 2^10 bytes.
const WIDEST_STRIP: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mutation {
    /// Counted in the order of the program's text.
    fold: usize,
    change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Change {
    Seed {
        state: usize,
        value: Value,
    },
    SeedTimes {
        state: usize,
        times: i64,
    },
    LastStrip(i64),
    FirstStrip(i64),
    WholeStrips(i64),
    /// Each step errs upwards by as much as its term can cost in the worst order; with `underflow`,
    /// also by what is lost while the whole fold is subnormal.
    Disturb {
        state: usize,
        underflow: bool,
    },
}

fn folds(program: &Kernel) -> Vec<&Fold> {
    let mut folds = Vec::new();
    each_stmt(&program.body, &mut |stmt| {
        if let Stmt::Fold(fold) = stmt {
            folds.push(fold);
        }
    });
    folds
}

/// One for each float state that is rounded as it is carried.
pub(crate) fn disturbances(program: &Kernel, underflow: bool) -> Vec<Mutation> {
    let arena = &program.arena;
    let mut found = Vec::new();
    for (fold, own) in folds(program).into_iter().enumerate() {
        for (state, carried) in own.states.iter().enumerate() {
            let nodes = arena.nodes([carried.next]);
            let moved = arena.dependents(&nodes, |var| var == carried.var);
            let rounded = moved.iter().any(|id| arena.ty(*id).is_float() && rounds(arena[*id]));
            if arena[carried.var].ty.is_float() && (rounded || !own.body.is_empty()) {
                found.push(Mutation { fold, change: Change::Disturb { state, underflow } });
            }
        }
    }
    found
}

/// Wrong seeds that kernels often have, and those that would turn `wanted` into `found`.
pub(crate) fn wrong_seeds(
    program: &Kernel,
    wanted: &Results,
    found: &Results,
) -> Vec<Vec<Mutation>> {
    let mut pairs = wanted.iter().flatten().zip(found.iter().flatten());
    let differing = pairs.find(|(wanted, found)| !wanted.same(**found));
    let mut suspects = Vec::new();
    // A huge seed gives an unwritten output's poison by accident.
    if differing.is_some_and(|(_, found)| is_unwritten(*found)) {
        return suspects;
    }
    let found_nan = differing.is_some_and(|(_, found)| found.is_nan());
    for (fold, own) in folds(program).into_iter().enumerate().take(MOST_FOLDS) {
        for (state, carried) in own.states.iter().enumerate().take(MOST_FOLDS) {
            let (ty, right) = (program.arena[carried.var].ty, program.arena.as_const(carried.seed));
            // Many a seed gives NaN. The likely one is 0 for a maximum that shifts an `exp`.
            if found_nan {
                let change = Change::Seed { state, value: Value::float(ty, 0.0) };
                let is_extreme = right.is_some_and(|right| right.as_f64().is_infinite());
                suspects.extend(is_extreme.then(|| vec![Mutation { fold, change }]));
                continue;
            }
            let largest = if ty == Type::F32 { f32::MAX.into() } else { f64::MAX };
            let usual = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, largest, -largest];
            let mut values = Vec::from(usual.map(|x| Value::float(ty, x)));
            if let Some((wanted, found)) = differing {
                let shift = found.as_f64() - wanted.as_f64() + right.map_or(0.0, Value::as_f64);
                values.extend([found.cast(ty), Value::float(ty, shift)]);
            }
            values.retain(|value| Some(*value) != right && !value.is_nan());
            let mut changes: Vec<Change> =
                values.into_iter().map(|value| Change::Seed { state, value }).collect();
            if ty != Type::Bool && right.is_none_or(|right| right.as_f64().is_normal()) {
                changes.extend((1..=8).map(|k| Change::SeedTimes { state, times: 1 << k }));
            }
            suspects.extend(changes.into_iter().map(|change| vec![Mutation { fold, change }]));
        }
    }
    suspects
}

/// Ways to lose strips, or cache blocks, of a fold of up to `steps` steps.
pub(crate) fn lost_strips(program: &Kernel, steps: usize) -> Vec<Vec<Mutation>> {
    let mut suspects = Vec::new();
    for (fold, own) in folds(program).into_iter().enumerate().take(MOST_FOLDS) {
        let Some(first) = own.states.first() else { continue };
        let zero = Change::Seed { state: 0, value: Value::int(program.arena[first.var].ty, 0) };
        for width in (0..=WIDEST_STRIP.max(steps.max(1).ilog2())).rev().map(|k| 1 << k) {
            let (is_strip, is_passed) = (width <= 1 << WIDEST_STRIP, (width as usize) < steps);
            let (mut lists, last) = (Vec::new(), Change::LastStrip(width));
            lists.extend(is_strip.then(|| vec![Change::WholeStrips(width)]));
            if is_passed {
                lists.extend([vec![last], vec![zero, last]]);
                lists.extend(is_strip.then(|| vec![Change::FirstStrip(width)]));
            }
            let mutations = |list: Vec<Change>| {
                list.into_iter().map(|change| Mutation { fold, change }).collect()
            };
            suspects.extend(lists.into_iter().map(mutations));
        }
    }
    suspects
}

impl Mutation {
    pub(crate) fn apply(self, program: &mut Kernel) {
        let mut seen = 0;
        each_stmt_mut(&mut program.body, &mut |stmt| {
            let Stmt::Fold(fold) = stmt else { return };
            if seen == self.fold {
                self.change.apply(&mut program.arena, fold);
            }
            seen += 1;
        });
    }

    /// The kind of fault that it is, and its description.
    pub(crate) fn cause(self, program: &Kernel) -> (Kind, String) {
        let fold = folds(program)[self.fold];
        let subject = |state: usize| {
            let own = fold.states[state];
            let right = program
                .arena
                .as_const(own.seed)
                .map_or_else(|| format!("`{}`", program.arena.show(own.seed)), |x| x.to_string());
            (&program.arena[own.result].name, right)
        };
        match self.change {
            Change::Seed { state, value } => {
                let (name, right) = subject(state);
                (
                    Kind::Seed,
                    format!(
                        "The fold `{name}` starts from {value}, where the program's seed is {right}."
                    ),
                )
            }
            Change::SeedTimes { state, times } => {
                let (name, right) = subject(state);
                (
                    Kind::Seed,
                    format!(
                        "The seed of `{name}`, {right}, is counted {times} times, as if each lane started from it. Start the lanes from the identity, and fold the seed in once."
                    ),
                )
            }
            Change::LastStrip(width) if width > 1 << WIDEST_STRIP => (
                Kind::SeedReset,
                format!(
                    "Only the last block of up to {width} elements counts: the seed is reset in each block. Carry the running result from one block to the next."
                ),
            ),
            Change::LastStrip(width) => (
                Kind::SeedReset,
                format!(
                    "Only the last strip of up to {width} elements counts: the seed is reset in each strip. Feed the running result back as the next seed."
                ),
            ),
            Change::FirstStrip(width) => (
                Kind::Value,
                format!(
                    "Only the first {width} elements count: nothing loops over what `vsetvli` leaves."
                ),
            ),
            Change::WholeStrips(width) => (
                Kind::Value,
                format!("The elements after the last whole strip of {width} are left out."),
            ),
            Change::Disturb { .. } => unreachable!("a disturbance is no suspect"),
        }
    }
}

impl Change {
    fn apply(self, arena: &mut Arena, fold: &mut Fold) {
        let formula = Formula::new(arena);
        let (start, end) = (formula.term(fold.range.start), formula.term(fold.range.end));
        let count = (end - start).max(0);
        match self {
            Change::Seed { state, value } => fold.states[state].seed = formula.constant(value).id,
            Change::SeedTimes { state, times } => {
                fold.states[state].seed = (formula.term(fold.states[state].seed) * times).id;
            }
            Change::LastStrip(width) => {
                fold.range.start = (start + (count - 1).max(0) / width * width).id
            }
            Change::FirstStrip(width) => fold.range.end = (start + count.min(width)).id,
            Change::WholeStrips(width) => fold.range.end = (start + count / width * width).id,
            Change::Disturb { state, underflow } => {
                let nexts = fold.states.iter().map(|state| formula.term(state.next));
                let subnormal = nexts
                    .filter(|next| next.ty().is_float())
                    .map(|next| next.abs().lt(Stored::As(next.ty()).least_normal()));
                let lossy = subnormal.fold(formula.constant(underflow), |all, one| all & one);
                let own = &mut fold.states[state];
                let (before, after) = (formula.var(own.var), formula.term(own.next));
                let (ty, unit) = (after.ty(), Stored::As(after.ty()).unit_roundoff());
                let least = lossy.select(formula.constant(Value::from_bits(ty, 2)), 0);
                let term = (after - before).abs() * unit * (count + 4).cast(ty) * 2.0;
                let error = term + after.abs() * (2.0 * unit) + least;
                own.next = error.lt(f64::INFINITY).select(after + error, after).id;
            }
        }
    }
}
