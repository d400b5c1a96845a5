//! Splits a fold whose steps do not commute, or a scan, into segments of consecutive steps.
//!
//! Each segment is summarised on its own, in parallel. The summaries are then applied to the seeds
//! in order, and a scan runs each segment again from the state that it really starts in. If a summary
//! overflowed or met a NaN, nothing of this is used, and all steps run in order.

use crate::linear::{self, Linear, Row, Semiring, signed};
use crate::step::{Effects, stateful, states_read};
use crate::{reduction, selection};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Extreme, Fold, Formula, OnNan, Parallel, Part,
    Range, Role, State, Stmt, Type, VarId,
};
use std::collections::HashMap;

/// Steps in a segment: an odd number of cache lines, so that the segments that share a vector do not
/// share a cache set.
pub(crate) const SEGMENT: i64 = 1040;

/// How a run of steps is summarised, and what the summary does to a state.
pub(crate) struct Merge {
    /// `None` where each state merges with itself alone.
    pub(crate) semiring: Option<Semiring>,
    /// A fold over the steps, with the original's index.
    summary: Vec<State>,
    /// The states after the run, from their variables and the summary's results.
    applied: Vec<ExprId>,
    /// Made of the same. The summary holds only if these are finite.
    witnesses: Vec<ExprId>,
}

pub(crate) fn derive(arena: &mut Arena, fold: &Fold) -> Option<Merge> {
    let length = arena.binary(BinaryOp::Sub, fold.range.end, fold.range.start);
    let is_short = arena.as_int(length).is_some_and(|length| length < 2 * SEGMENT);
    if is_short || arena.ty(length) != Type::I64 || !is_plain_scan(arena, fold) {
        return None;
    }
    separately(arena, fold)
        .or_else(|| linear::recognise(arena, fold).map(|linear| by_matrix(arena, fold, &linear)))
}

/// Whether the body only stores, each step to elements of its own that no step reads.
fn is_plain_scan(arena: &mut Arena, fold: &Fold) -> bool {
    let effects = Effects::of(&fold.body);
    let is_own = |arena: &mut Arena, stmt: &Stmt| match *stmt {
        Stmt::Store { index, .. } if states_read(arena, fold, index).is_empty() => arena
            .stride(index, fold.range.index)
            .and_then(|stride| arena.as_int(stride))
            .is_some_and(|stride| stride != 0),
        _ => false,
    };
    let whole = Stmt::Fold(fold.clone());
    let mut roots = fold.body.iter().chain([&whole]).flat_map(Stmt::exprs);
    !roots.any(|root| effects.reach(arena, root))
        && effects.written.len() == fold.body.len()
        && fold.body.iter().all(|stmt| is_own(arena, stmt))
}

fn new_state(arena: &mut Arena, name: &str, seed: ExprId) -> State {
    let ty = arena.ty(seed);
    let (var, result) = (arena.new_var(name, ty), arena.new_var(name, ty));
    State { var, seed, next: arena.var(var), result }
}

/// Where each state is a reduction, or the best key so far, a segment's summary is its own result.
fn separately(arena: &mut Arena, fold: &Fold) -> Option<Merge> {
    let mut merge =
        Merge { semiring: None, summary: Vec::new(), applied: Vec::new(), witnesses: Vec::new() };
    for &state in &fold.states {
        if states_read(arena, fold, state.next).iter().any(|&n| fold.states[n].var != state.var) {
            return None;
        }
        let alone = Fold::new(fold.range, vec![state], Vec::new(), fold.order);
        let mut parts: Vec<Part> =
            reduction::recognise(arena, &alone, 0).map(Part::Reduction).into_iter().collect();
        selection::recognise(arena, &alone, &mut parts);
        let (ty, current) = (arena.ty(state.next), arena.var(state.var));
        let start = match parts.first()? {
            Part::Reduction(reduction) => arena.constant(reduction.op.identity(ty)?),
            Part::Selection(best) => {
                let is_key = matches!(arena[state.next], Expr::Select(c, a, b) if [(a, b), (b, a)].contains(&(best.key, current))
                    && arena[c].operands().all(|side| side == best.key || side == current));
                if !is_key || best.on_nan != OnNan::Skip {
                    return None;
                }
                arena.float(
                    ty,
                    if best.extreme == Extreme::Greatest {
                        f64::NEG_INFINITY
                    } else {
                        f64::INFINITY
                    },
                )
            }
        };
        let mut part = new_state(arena, "part", start);
        let result = arena.var(part.result);
        let (next, applied) = match &parts[0] {
            Part::Reduction(reduction) => (
                arena.binary(reduction.op, part.next, reduction.term),
                arena.binary(reduction.op, current, result),
            ),
            Part::Selection(best) => (
                arena.substitute(state.next, &[(state.var, part.next)]),
                arena.rewrite(state.next, &mut HashMap::from([(best.key, result)]), &mut |_, _| {
                    None
                }),
            ),
        };
        part.next = next;
        merge.summary.push(part);
        merge.applied.push(applied);
        merge.witnesses.extend(parts[0].regroups(arena).then_some(result));
    }
    Some(merge)
}

/// The summary is the product of the steps' matrices, without the entries that are always zero.
fn by_matrix(arena: &mut Arena, fold: &Fold, linear: &Linear) -> Merge {
    let count = fold.states.len();
    let (zero, one) = (linear.zero(arena), linear.one(arena));
    let mut summary = Vec::new();
    let mut product: Vec<Row> = vec![Vec::new(); count];
    for column in 0..=count {
        let mut entries: Vec<Option<State>> = (0..count)
            .map(|row| (row == column).then(|| new_state(arena, "factor", one)))
            .collect();
        let present = |entries: &[Option<State>], k: usize| {
            if k == count { column == count } else { entries[k].is_some() }
        };
        while let Some(row) = (0..count).find(|&row| {
            entries[row].is_none()
                && (0..=count).any(|k| linear.rows[row][k].is_some() && present(&entries, k))
        }) {
            entries[row] = Some(new_state(arena, "factor", zero));
        }
        let current: Row = entries
            .iter()
            .map(|entry| entry.map(|state| state.next))
            .chain([(column == count).then_some(one)])
            .collect();
        for (row, entry) in entries.into_iter().enumerate() {
            product[row].push(entry.map(|state| arena.var(state.result)));
            let Some(state) = entry else { continue };
            summary.push(State {
                next: linear.dot(arena, &linear.rows[row], &current).unwrap_or(zero),
                ..state
            });
        }
    }

    let mut before: Row = Vec::new();
    for (state, &negated) in fold.states.iter().zip(&linear.negated) {
        let current = arena.var(state.var);
        before.push(Some(signed(arena, current, negated)));
    }
    before.push(Some(one));
    let mut applied = Vec::new();
    for (row, &negated) in product.iter().zip(&linear.negated) {
        let after = linear.dot(arena, row, &before).unwrap_or(zero);
        applied.push(signed(arena, after, negated));
    }
    // A step that resets a state multiplies it by the semiring's zero, which not every value obeys.
    let witnesses = match linear.semiring {
        Semiring::SumProduct => applied.clone(),
        Semiring::MaxPlus => {
            let sum = sum_of_operands(arena, fold, linear.ty);
            summary.push(sum);
            let formula = Formula::new(arena);
            let states = before[..count].iter().flatten().map(|&state| formula.term(state));
            let raised = states.map(|state| state.unless(state.lt(0.0), 0.0).id);
            raised.chain([formula.var(sum.result).id]).collect()
        }
    };
    Merge { semiring: Some(linear.semiring), summary, applied, witnesses }
}

/// A maximum may hide a NaN or an infinity. This sum of all that the steps bring in does not.
fn sum_of_operands(arena: &mut Arena, fold: &Fold, ty: Type) -> State {
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
    let stateful = stateful(arena, fold, &nodes);
    let mut operands: Vec<ExprId> = nodes
        .iter()
        .filter(|id| stateful.contains(id))
        .flat_map(|&id| arena[id].operands())
        .collect();
    operands.retain(|id| {
        !stateful.contains(id)
            && arena.ty(*id) == ty
            && !arena.as_const(*id).is_some_and(|value| value.as_f64().is_finite())
    });
    operands.sort_unstable();
    operands.dedup();
    let zero = arena.float(ty, 0.0);
    let mut sum = new_state(arena, "witness", zero);
    sum.next = operands
        .into_iter()
        .fold(sum.next, |sum, operand| arena.binary(BinaryOp::Add, sum, operand));
    sum
}

/// Appends the statements that compute `fold` by segments.
pub(crate) fn cut(arena: &mut Arena, fold: &Fold, merge: &Merge, out: &mut Block) {
    let formula = Formula::new(arena);
    let count = ((formula.term(fold.range.end) - fold.range.start).max(0) / SEGMENT).id;
    let mut cutter = Cutter { arena, fold, count, out };
    let summaries = cutter.summarise(merge);
    let entries =
        if fold.body.is_empty() { Vec::new() } else { cutter.tables("entry", &fold.states) };
    let (merged, holds) = cutter.apply(merge, &summaries, &entries);
    let done = Formula::new(cutter.arena);
    let done = done.term(holds).select(done.term(count), 0).id;
    if !entries.is_empty() {
        cutter.rescan(&entries, done);
    }

    let mut tail = fold.clone();
    let formula = Formula::new(arena);
    tail.range.start = (formula.term(done) * SEGMENT + fold.range.start).id;
    for (state, merged) in tail.states.iter_mut().zip(merged) {
        state.seed = formula.term(holds).select(formula.var(merged), state.seed).id;
    }
    out.push(Stmt::Fold(tail));
}

struct Cutter<'a> {
    arena: &'a mut Arena,
    fold: &'a Fold,
    /// The number of whole segments.
    count: ExprId,
    out: &'a mut Block,
}

impl Cutter<'_> {
    /// For each of `states`, a buffer with an element for each segment.
    fn tables(&mut self, name: &str, states: &[State]) -> Vec<BufferId> {
        let table = |state: &State| {
            self.arena.new_buffer(name, self.arena.ty(state.seed), vec![self.count], Role::Temp)
        };
        let tables: Vec<BufferId> = states.iter().map(table).collect();
        self.out.extend(tables.iter().copied().map(Stmt::Alloc));
        tables
    }

    fn range(&mut self, name: &str, end: ExprId) -> (Range, ExprId) {
        let index = self.arena.new_var(name, Type::I64);
        (Range { index, start: self.arena.constant(0i64), end }, self.arena.var(index))
    }

    /// A fold over the steps of one segment. `states` and `body` use the original's index.
    fn steps(
        &mut self,
        segment: ExprId,
        states: Vec<State>,
        body: Block,
        renamed: &[(VarId, ExprId)],
    ) -> Stmt {
        let length = self.arena.constant(SEGMENT);
        let (range, step) = self.range("step", length);
        let formula = Formula::new(self.arena);
        let index = (formula.term(segment) * SEGMENT + self.fold.range.start + step).id;
        let values = renamed.iter().copied().chain([(self.fold.range.index, index)]);
        let mut done = values.map(|(var, value)| (self.arena.var(var), value)).collect();
        let mut stmt = Stmt::Fold(Fold::new(range, states, body, self.fold.order));
        self.arena.rewrite_block(std::slice::from_mut(&mut stmt), &mut done, &mut |_, _| None);
        stmt
    }

    fn summarise(&mut self, merge: &Merge) -> Vec<BufferId> {
        let tables = self.tables("summary", &merge.summary);
        let (range, segment) = self.range("segment", self.count);
        let mut body = vec![self.steps(segment, merge.summary.clone(), Vec::new(), &[])];
        for (state, &buffer) in merge.summary.iter().zip(&tables) {
            body.push(Stmt::Store { buffer, index: segment, value: self.arena.var(state.result) });
        }
        self.out.push(Stmt::Parallel(Parallel { range, body }));
        tables
    }

    /// The original's states under new names, and the renaming.
    fn fresh_states(&mut self) -> (Vec<State>, Vec<(VarId, ExprId)>) {
        let fresh = |state: &State| {
            let name = self.arena[state.var].name.clone();
            let new = new_state(self.arena, &name, state.seed);
            (State { next: state.next, ..new }, (state.var, new.next))
        };
        self.fold.states.iter().map(fresh).unzip()
    }

    /// Gives the states after the last whole segment, and whether they can be trusted.
    fn apply(
        &mut self,
        merge: &Merge,
        summaries: &[BufferId],
        entries: &[BufferId],
    ) -> (Vec<VarId>, ExprId) {
        let (range, segment) = self.range("segment", self.count);
        let (mut states, mut values) = self.fresh_states();
        let body = entries
            .iter()
            .zip(&values)
            .map(|(&buffer, &(_, value))| Stmt::Store { buffer, index: segment, value })
            .collect();
        for (state, &buffer) in merge.summary.iter().zip(summaries) {
            values.push((state.result, self.arena.load(buffer, segment)));
        }
        for (state, &applied) in states.iter_mut().zip(&merge.applied) {
            state.next = self.arena.substitute(applied, &values);
        }
        let merged = states.iter().map(|state| state.result).collect();

        let sound = self.arena.constant(true);
        let mut holds = new_state(self.arena, "holds", sound);
        let witnesses: Vec<ExprId> = merge
            .witnesses
            .iter()
            .map(|&witness| self.arena.substitute(witness, &values))
            .collect();
        let formula = Formula::new(self.arena);
        holds.next = witnesses
            .iter()
            .fold(formula.term(holds.next), |all, &w| all & formula.term(w).abs().lt(f64::INFINITY))
            .id;
        states.push(holds);
        self.out.push(Stmt::Fold(Fold::new(range, states, body, self.fold.order)));
        (merged, self.arena.var(holds.result))
    }

    fn rescan(&mut self, entries: &[BufferId], count: ExprId) {
        let (range, segment) = self.range("segment", count);
        let (mut states, renamed) = self.fresh_states();
        for (state, &buffer) in states.iter_mut().zip(entries) {
            state.seed = self.arena.load(buffer, segment);
        }
        let body = vec![self.steps(segment, states, self.fold.body.clone(), &renamed)];
        self.out.push(Stmt::Parallel(Parallel { range, body }));
    }
}
