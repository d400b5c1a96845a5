//! Integer recurrences that are linear with constant factors, also modulo a constant or under a
//! mask, as hashes and checksums are.
//!
//! What a segment adds to a state is then a sum of its data under a table of weights, which is a
//! plain reduction, often in a narrower type.

use super::runs::{self, Table};
use super::segments::{SEGMENT, first_index};
use super::step::stateful;
use crate::analysis::{Interval, Ranges};
use foldwork_ir::{
    Arena, BinaryOp, Builder, CompareOp, Expr, ExprId, Fold, Formula, Order, Part, Reduction,
    State, Stmt, Type, UnaryOp, Value,
};
use std::collections::{BTreeMap, HashMap};

/// The most states, and the most values that a step brings in. Each pair of them has a table.
const MOST: usize = 4;

/// A factor for each state, and for each expression that is free of them.
type Row = BTreeMap<ExprId, u128>;

pub(super) struct Weights {
    modulus: u128,
    /// For each state, how much of each state at a segment's start it holds at the end.
    carried: Vec<Vec<u128>>,
    /// For each state, and each value that a step brings in, the weight of each step.
    tables: Vec<Vec<(ExprId, Vec<u128>)>>,
    /// That of the sums.
    ty: Type,
}

impl Weights {
    pub(super) fn of(arena: &mut Arena, fold: &Fold) -> Option<Weights> {
        let ty = arena.ty(fold.states.first()?.seed);
        let held: Vec<ExprId> = fold.states.iter().map(|state| arena.var(state.var)).collect();
        let is_alike = held.iter().all(|&state| arena.ty(state) == ty);
        (ty.is_int() && is_alike && held.len() <= MOST && fold.body.is_empty()).then_some(())?;
        let modulus_of =
            |state: &State| reduced(arena, state.next).map_or(1 << ty.bits(), |it| it.1);
        let modulus = modulus_of(&fold.states[0]);
        fold.states.iter().all(|state| modulus_of(state) == modulus).then_some(())?;

        let mut ranges = Ranges::default();
        let rows = read(arena, fold, modulus, &mut ranges)?;
        let mut data: Vec<ExprId> = rows.iter().flat_map(Row::keys).copied().collect();
        data.sort_unstable();
        data.dedup();
        data.retain(|id| !held.contains(id));
        (data.len() <= MOST).then_some(())?;

        // A column, after no step, one step, and so on.
        let powers = |mut column: Vec<u128>| {
            Vec::from_iter((0..=SEGMENT).map(|_| {
                let times = |row: &Row| {
                    let terms = held
                        .iter()
                        .zip(&column)
                        .map(|(id, x)| row.get(id).unwrap_or(&0) * x % modulus);
                    terms.sum::<u128>() % modulus
                };
                let next = rows.iter().map(times).collect();
                std::mem::replace(&mut column, next)
            }))
        };
        let (mut carried, mut tables) =
            (vec![Vec::new(); held.len()], vec![Vec::new(); held.len()]);
        for state in &held {
            let last =
                powers(held.iter().map(|other| u128::from(other == state)).collect()).pop()?;
            carried.iter_mut().zip(last).for_each(|(row, factor)| row.push(factor));
        }
        for &id in &data {
            let columns = powers(rows.iter().map(|row| *row.get(&id).unwrap_or(&0)).collect());
            for (n, table) in tables.iter_mut().enumerate() {
                table.push((
                    id,
                    Vec::from_iter(columns.iter().rev().skip(1).map(|column| column[n])),
                ));
            }
        }

        let mut size = |(id, weights): &(ExprId, Vec<u128>)| {
            let (low, high) = ranges.of(arena, *id).ends();
            weights.iter().sum::<u128>().saturating_mul(low.unsigned_abs().max(high.unsigned_abs()))
        };
        let largest = tables
            .iter()
            .map(|all| all.iter().map(&mut size).fold(0, u128::saturating_add))
            .max()?;
        let ty = match modulus.is_power_of_two() {
            true if modulus <= 1 << 32 => Type::U32,
            true => Type::U64,
            false
                if (modulus * modulus)
                    .saturating_mul(held.len() as u128)
                    .saturating_add(largest)
                    >> 63
                    > 0 =>
            {
                return None;
            }
            false if largest >> 31 == 0 => Type::I32,
            false => Type::I64,
        };
        Some(Weights { modulus, carried, tables, ty })
    }

    /// Runs the whole segments, and leaves the other steps to `fold`.
    pub(super) fn write(&self, out: &mut Builder, fold: &mut Fold) {
        let (length, is_mask) = (fold.range.length(out), self.modulus.is_power_of_two());
        let f = Formula::new(out);
        // It is for such seeds that `read` has ruled out an overflow.
        let is_reduced = |state: &State| f.term(state.seed).cast(Type::U64).lt(self.modulus as i64);
        let serves = fold.states.iter().filter(|_| !is_mask).map(is_reduced);
        let count =
            serves.fold(f.term(length) / SEGMENT, |count, serves| serves.select(count, 0)).id;

        let (zero, index_type) = (out.int(self.ty, 0), out.ty(fold.range.start));
        let mut sums: Vec<State> =
            self.tables.iter().map(|_| State::new(out, "sum", zero)).collect();
        let summaries = Table::new(out, "sum", &sums, count);
        out.parallel("segment", count, |out, segment| {
            let (first, steps) = (first_index(out, fold, segment), out.int(index_type, SEGMENT));
            let (range, step) = out.counter("step", steps);
            let index = out.binary(BinaryOp::Add, first, step);
            let mut parts = Vec::new();
            for (state, (sum, tables)) in sums.iter_mut().zip(&self.tables).enumerate() {
                let mut term = zero;
                for (value, weights) in tables {
                    let value = out.substitute(*value, &[(fold.range.index, index)]);
                    let weight = self.weight(out, weights, step);
                    term = (Formula::new(out).term(value).cast(self.ty) * weight + term).id;
                }
                sum.next = out.binary(BinaryOp::Add, sum.next, term);
                parts.push(Part::Reduction(Reduction { state, op: BinaryOp::Add, term }));
            }
            out.push(Stmt::Fold(Fold {
                parts,
                ..Fold::new(range, sums.clone(), Vec::new(), Order::Sequential)
            }));
            let results: Vec<ExprId> = sums.iter().map(|sum| out.var(sum.result)).collect();
            summaries.store(out, segment, &results);
        });

        let seeds = runs::named("merged", &runs::seeds(&fold.states));
        let merged = out.fold("segment", count, Order::Sequential, &seeds, |out, segment, held| {
            let sums = summaries.load(out, segment);
            let f = Formula::new(out);
            let next = |(sum, factors): (ExprId, &Vec<u128>)| {
                let terms =
                    held.iter().zip(factors).map(|(&x, &by)| f.term(x).cast(Type::I64) * by as i64);
                let (total, m) = (
                    terms.fold(f.term(sum).cast(Type::I64), |sum, x| sum + x),
                    self.modulus as i64,
                );
                let rest = total.binary(BinaryOp::Rem, m);
                let rest = if is_mask {
                    total & m.wrapping_sub(1)
                } else {
                    rest.lt(0).select(rest + m, rest)
                };
                rest.cast(f.term(held[0]).ty()).id
            };
            sums.into_iter().zip(&self.carried).map(next).collect()
        });
        fold.range.start = first_index(out, fold, count);
        fold.states.iter_mut().zip(merged).for_each(|(state, seed)| state.seed = seed);
        fold.merges.clear();
    }

    fn weight(&self, arena: &mut Arena, weights: &[u128], step: ExprId) -> ExprId {
        let values: Vec<Value> = weights.iter().map(|&it| Value::int(self.ty, it as i64)).collect();
        if values.iter().all(|&value| value == values[0]) {
            return arena.constant(values[0]);
        }
        Formula::new(arena).term(step).look_up("weights", values).id
    }
}

/// The operand and the modulus of a remainder or a mask, and whether the result is never negative.
fn reduced(arena: &Arena, id: ExprId) -> Option<(ExprId, u128, bool)> {
    let positive = |id| arena.as_int(id).filter(|&n| n > 0).map(|n| n as u128);
    match arena[id] {
        Expr::Binary(BinaryOp::And, x, mask) => {
            Some((x, Some(positive(mask)? + 1).filter(|m| m.is_power_of_two())?, true))
        }
        Expr::Binary(BinaryOp::Rem, x, m) => Some((x, positive(m)?, false)),
        Expr::Select(c, raised, rest) => {
            let Expr::Binary(BinaryOp::Rem, x, m) = arena[rest] else { return None };
            let is_sign = matches!(arena[c], Expr::Compare(CompareOp::Lt, a, b) if a == rest && arena.as_int(b) == Some(0));
            (is_sign && arena[raised] == Expr::Binary(BinaryOp::Add, rest, m)).then_some((
                x,
                positive(m)?,
                true,
            ))
        }
        _ => None,
    }
}

/// Each state's next value, modulo `modulus`. It must also be the least such that is not negative.
fn read(arena: &mut Arena, fold: &Fold, modulus: u128, ranges: &mut Ranges) -> Option<Vec<Row>> {
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
    let (stateful, ty) = (stateful(arena, fold, &nodes), arena.ty(fold.states[0].seed));
    let residues = Interval::ints(ty, 0, modulus as i128 - 1);
    let wraps_freely = modulus.is_power_of_two();
    let mut rows: HashMap<ExprId, Row> = HashMap::new();
    let sum = |parts: &[(&Row, i128)]| {
        let mut sum = Row::new();
        for (&id, factor, by) in
            parts.iter().flat_map(|&(row, by)| row.iter().map(move |(id, x)| (id, x, by)))
        {
            let entry = sum.entry(id).or_default();
            *entry = (*entry + factor * by.rem_euclid(modulus as i128) as u128 % modulus) % modulus;
        }
        sum
    };
    for &id in nodes.iter().filter(|&&id| arena.ty(id) == ty) {
        let constant = |id| arena.as_const(id).map(|value| value.as_int());
        let row = || match (reduced(arena, id), arena[id]) {
            _ if !stateful.contains(&id) || arena.as_var(id).is_some() => {
                Some(Row::from([(id, 1)]))
            }
            (Some((x, m, _)), _) if m % modulus == 0 => rows.get(&x).cloned(),
            (_, Expr::Unary(UnaryOp::Neg, a)) => Some(sum(&[(rows.get(&a)?, -1)])),
            (_, Expr::Binary(BinaryOp::Add, a, b)) => {
                Some(sum(&[(rows.get(&a)?, 1), (rows.get(&b)?, 1)]))
            }
            (_, Expr::Binary(BinaryOp::Sub, a, b)) => {
                Some(sum(&[(rows.get(&a)?, 1), (rows.get(&b)?, -1)]))
            }
            (_, Expr::Binary(BinaryOp::Mul, a, b)) => Some(sum(&[(rows.get(&a)?, constant(b)?)])),
            (_, Expr::Binary(BinaryOp::Shl, a, b)) => {
                Some(sum(&[(rows.get(&a)?, 1 << (constant(b)? & (ty.bits() as i128 - 1)))]))
            }
            _ => None,
        };
        let Some(row) = row() else { continue };
        let is_residue = arena.as_var(id).is_some_and(|var| fold.is_state(var))
            || reduced(arena, id).is_some_and(|(_, m, is_floored)| m == modulus && is_floored);
        if is_residue && !wraps_freely {
            ranges.assume(id, residues);
        }
        if wraps_freely || !stateful.contains(&id) || ranges.of(arena, id).is_bounded() {
            rows.insert(id, row);
        }
    }
    let row = |state: &State| {
        let is_least = reduced(arena, state.next).is_none_or(|(x, _, is_floored)| {
            is_floored
                || (!wraps_freely && ranges.of(arena, x).ends().0 >= 0)
                || ty == ty.unsigned()
        });
        rows.get(&state.next).cloned().filter(|_| is_least)
    };
    fold.states.iter().map(row).collect()
}
