//! Sums over the additions to a histogram.

use super::{Line, Tap};
use crate::affine::Affine;
use crate::facts::Interval;
use crate::pass::Pass;
use crate::plan::Reason;
use foldwork_ir::{BinaryOp, BufferId, Expr, ExprId, Fold, Range, State, Stmt, Type, VarId};
use std::collections::HashMap;

/// Where an index falls on a line.
pub(super) struct Place {
    /// It counts bins from the line's start, and means nothing off the line.
    pub position: ExprId,
    pub on_line: ExprId,
}

type Summand<'t> = &'t dyn Fn(&mut Pass, Tap) -> ExprId;

impl Pass {
    /// The value of a bin, as an i32.
    pub(super) fn count_bin(&mut self, buffer: BufferId, index: ExprId) -> Result<ExprId, Reason> {
        let mut found = None;
        for line in self.histograms[&buffer].summed.clone() {
            let Some(place) = self.place(index, line) else { continue };
            if self.arena.as_const(place.on_line).is_none() {
                return Err("it is read at an index whose line is not known");
            }
            found = Some((line, place.position));
        }
        let total = self.total(buffer, found.map(|(line, _)| line));
        if self.histograms[&buffer].capacity.is_some() {
            total?;
        }
        let count = match found {
            Some((line, position)) => self.count_up_to(buffer, line, position),
            None => self.sum(buffer, &|pass, tap| {
                pass.build(|f| f.term(tap.index).equals(index).select(f.term(tap.weight), 0).id)
            }),
        };
        if let (Ok(total), Expr::Var(_)) = (total, self.arena[count]) {
            let known = self.interval(count);
            self.facts.assume(count, Interval::new(known.low.max(0), known.high.min(total)));
        }
        Ok(count)
    }

    /// The running sum at a position on a line.
    pub(super) fn count_up_to(&mut self, buffer: BufferId, line: Line, position: ExprId) -> ExprId {
        self.sum(buffer, &|pass, tap| match pass.place(tap.index, line) {
            Some(place) => pass.build(|f| {
                (f.term(place.position).le(position) & place.on_line)
                    .select(f.term(tap.weight), 0)
                    .id
            }),
            None => pass.i32(0),
        })
    }

    /// `None` if `index` is surely off the line.
    pub(super) fn place(&mut self, index: ExprId, line: Line) -> Option<Place> {
        let interval = self.interval(index);
        if !interval.meets(Interval::new(line.start, line.last())) {
            return None;
        }
        let affine = Affine::of(&self.arena, index);
        let exact =
            affine.interval(&self.arena, &mut self.facts).is_within(Interval::of(Type::I32));
        let offset = affine.constant - line.start;
        let aligned = exact && affine.terms.values().all(|multiple| multiple % line.stride == 0);
        if aligned && offset % line.stride != 0 {
            return None;
        }
        let (start, stride) = (line.start as i64, line.stride as i64);
        let position = self.build(|f| {
            if !aligned {
                return ((f.term(index) - start) / stride).id;
            }
            let terms = affine
                .terms
                .iter()
                .map(|(&atom, multiple)| f.term(atom) * (multiple / line.stride) as i64);
            terms.fold(f.constant((offset / line.stride) as i32), |sum, term| sum + term).id
        });
        let on_line = self.build(|f| {
            let index = f.term(index);
            let between = index.ge(start) & index.le(line.last() as i64);
            if aligned || stride == 1 {
                between
            } else {
                between & ((index - start) % stride).equals(0)
            }
            .id
        });
        (self.arena.as_const(on_line) != Some(false.into())).then_some(Place { position, on_line })
    }

    /// A bound on the whole weight on a line, or on all lines. It fails unless no weight there is
    /// negative and no count can overflow, which together make running sums ascend.
    pub(super) fn total(&mut self, buffer: BufferId, line: Option<Line>) -> Result<i128, Reason> {
        let histogram = &self.histograms[&buffer];
        let (loops, marker, capacity) =
            (histogram.loops.clone(), histogram.marker, histogram.capacity);
        let mut taps: Vec<(Tap, i128)> = histogram.taps.iter().map(|&tap| (tap, 1)).collect();
        self.looped_taps(&loops, marker, 1, &mut taps);
        let mut total: i128 = 0;
        for (tap, times) in taps {
            if line.is_some_and(|line| self.place(tap.index, line).is_none()) {
                continue;
            }
            let weight = self.interval(tap.weight);
            if weight.low < 0 {
                return Err("a weight may be negative");
            }
            total = total.saturating_add(weight.high.saturating_mul(times));
        }
        let fits = total <= capacity.unwrap_or(i128::MAX).min(i32::MAX.into());
        if fits { Ok(total) } else { Err("its counts may overflow") }
    }

    /// Lists the additions in `block`, each with the most times that it is made.
    fn looped_taps(
        &mut self,
        block: &[Stmt],
        marker: BufferId,
        times: i128,
        taps: &mut Vec<(Tap, i128)>,
    ) {
        for stmt in block {
            match *stmt {
                Stmt::Store { buffer, index, value } if buffer == marker => {
                    taps.push((Tap { index, weight: value }, times))
                }
                Stmt::Fold(ref fold) => {
                    let times = times.saturating_mul(self.most_steps(fold.range));
                    self.looped_taps(&fold.body, marker, times, taps);
                }
                _ => {}
            }
        }
    }

    fn most_steps(&mut self, Range { start, end, .. }: Range) -> i128 {
        let length = self.arena.binary(BinaryOp::Sub, end, start);
        let mut most = self.interval(end).high - self.interval(start).low;
        // In `x - r..<x + r` the intervals of the ends say little, but `x` cancels.
        let cancelled = Affine::of(&self.arena, length).interval(&self.arena, &mut self.facts);
        if !self.facts.may_wrap(&self.arena, length)
            && cancelled.is_within(Interval::of(self.arena.ty(length)))
        {
            most = most.min(cancelled.high);
        }
        most.max(0)
    }

    /// Adds up `summand` over all additions. It emits a copy of each loop that makes some.
    fn sum(&mut self, buffer: BufferId, summand: Summand) -> ExprId {
        let histogram = &self.histograms[&buffer];
        let (taps, loops, marker) =
            (histogram.taps.clone(), histogram.loops.clone(), histogram.marker);
        let zero = self.i32(0);
        let sum = taps.into_iter().fold(zero, |sum, tap| {
            let term = summand(self, tap);
            self.build(|f| (f.term(sum) + term).id)
        });
        Replay { pass: self, marker, summand, copies: HashMap::new() }.block(&loops, sum)
    }
}

/// Copies loops with fresh variables, carrying a sum through them in place of their stores.
struct Replay<'p> {
    pass: &'p mut Pass,
    marker: BufferId,
    summand: Summand<'p>,
    copies: HashMap<ExprId, ExprId>,
}

impl Replay<'_> {
    fn block(&mut self, block: &[Stmt], mut sum: ExprId) -> ExprId {
        for stmt in block {
            match *stmt {
                Stmt::Let { var, value } => {
                    let stmt = Stmt::Let { value: self.copy(value), var: self.fresh(var) };
                    self.pass.block.push(stmt);
                }
                Stmt::Store { buffer, index, value } if buffer == self.marker => {
                    let term = (self.summand)(self.pass, Tap { index, weight: value });
                    let term = self.copy(term);
                    sum = self.pass.arena.binary(BinaryOp::Add, sum, term);
                }
                Stmt::Fold(ref fold) => sum = self.fold(fold, sum),
                _ => {}
            }
        }
        sum
    }

    fn fold(&mut self, fold: &Fold, seed: ExprId) -> ExprId {
        let Range { index, start, end } = fold.range;
        let range =
            Range { start: self.copy(start), end: self.copy(end), index: self.fresh(index) };
        let begin = |state: &State| State {
            seed: self.copy(state.seed),
            var: self.fresh(state.var),
            ..*state
        };
        let mut states: Vec<State> = fold.states.iter().map(begin).collect();
        let [(var, before), (result, after)] =
            ["count"; 2].map(|name| self.pass.variable(name, Type::I32, Interval::of(Type::I32)));
        let outer = std::mem::take(&mut self.pass.block);
        let next = self.block(&fold.body, before);
        let body = std::mem::replace(&mut self.pass.block, outer);
        for state in &mut states {
            (state.next, state.result) = (self.copy(state.next), self.fresh(state.result));
        }
        states.push(State { var, seed, next, result });
        self.pass.block.push(Stmt::Fold(Fold::new(range, states, body, fold.order)));
        // A loop that adds nothing here is left to be pruned.
        if next == before { seed } else { after }
    }

    fn copy(&mut self, id: ExprId) -> ExprId {
        self.pass.arena.rewrite(id, &mut self.copies, &mut |_, _| None)
    }

    fn fresh(&mut self, var: VarId) -> VarId {
        let (fresh, id) = self.pass.variable_like(var);
        self.copies.insert(self.pass.arena.var(var), id);
        fresh
    }
}
