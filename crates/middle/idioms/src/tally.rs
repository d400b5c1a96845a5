//! Weighted sums over a list of values, some of which are made within loops.

use crate::affine::Affine;
use crate::facts::Interval;
use crate::pass::Pass;
use foldwork_ir::{BinaryOp, ExprId, Fold, Range, State, Stmt, VarId};
use std::collections::{BTreeMap, HashMap};

/// The greatest sum that a byte holds.
pub(crate) const BYTE: i128 = 255;

#[derive(Clone, Default)]
pub(crate) struct List {
    pub items: Vec<Item>,
    /// New loops, which can be run again.
    pub loops: Vec<Stmt>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Item {
    /// The index of the innermost loop, each step of which has this item.
    pub within: Option<VarId>,
    pub value: ExprId,
    /// An i32.
    pub weight: ExprId,
}

/// Work that emits loops. The channels of a pixel often ask for the very same.
#[derive(PartialEq)]
pub(crate) enum Asked {
    Sum(Vec<Item>),
    /// With the test, of [`Pass::any_count`].
    Search(Vec<Item>, ExprId),
}

impl Pass {
    /// The answer that is in scope, or else the one that `emit` gives.
    pub(crate) fn once(&mut self, asked: Asked, emit: impl FnOnce(&mut Pass) -> ExprId) -> ExprId {
        if let Some((.., answer)) = self.answers.iter().find(|(_, other, _)| *other == asked) {
            return *answer;
        }
        let answer = emit(self);
        self.answers.push((self.depth, asked, answer));
        answer
    }

    /// Adds each value times its weight to one sum. Or to two, if the values are words whose bytes
    /// are 0 or 1: the first sum has bytes 0 and 2 in its halves, and the second bytes 1 and 3.
    pub(crate) fn tally(&mut self, list: &List, sums: Vec<ExprId>) -> Vec<ExprId> {
        let mut tally = Tally { pass: self, items: &list.items, copies: HashMap::new() };
        let sums = tally.add_items(None, sums);
        tally.block(&list.loops, sums)
    }

    /// A bound on the sum of the weights, none of which is negative.
    pub(crate) fn most_weight(&mut self, list: &List) -> i128 {
        self.weight_within(&list.items, None, &list.loops)
    }

    fn weight_within(&mut self, items: &[Item], within: Option<VarId>, block: &[Stmt]) -> i128 {
        let own = items.iter().filter(|item| item.within == within);
        let own: i128 = own.map(|item| self.interval(item.weight).high).sum();
        block.iter().fold(own, |sum, stmt| match stmt {
            Stmt::Fold(fold) => sum.saturating_add(self.weight_of(items, fold)),
            _ => sum,
        })
    }

    fn weight_of(&mut self, items: &[Item], fold: &Fold) -> i128 {
        let step = self.weight_within(items, Some(fold.range.index), &fold.body);
        step.saturating_mul(self.most_steps(fold.range))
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
}

/// Copies loops with fresh variables, and carries the sums through them.
struct Tally<'p> {
    pass: &'p mut Pass,
    items: &'p [Item],
    copies: HashMap<ExprId, ExprId>,
}

impl Tally<'_> {
    fn block(&mut self, block: &[Stmt], mut sums: Vec<ExprId>) -> Vec<ExprId> {
        for stmt in block {
            match *stmt {
                Stmt::Let { var, value } => {
                    let stmt = Stmt::Let { value: self.copy(value), var: self.fresh(var) };
                    self.pass.block.push(stmt);
                }
                // Bytes are spread into halves as late as they can be.
                Stmt::Fold(ref fold)
                    if sums.len() == 2 && self.pass.weight_of(self.items, fold) <= BYTE =>
                {
                    let (zero, one) =
                        (self.pass.arena.constant(0_u32), self.pass.arena.constant(1));
                    let bytes = self.fold(fold, vec![zero])[0];
                    self.add(&mut sums, bytes, one);
                }
                Stmt::Fold(ref fold) => sums = self.fold(fold, sums),
                _ => {}
            }
        }
        sums
    }

    /// Values of equal weight are added first, and in pairs, which keeps the chain of sums short.
    fn add_items(&mut self, within: Option<VarId>, mut sums: Vec<ExprId>) -> Vec<ExprId> {
        let mut groups: BTreeMap<ExprId, Vec<ExprId>> = BTreeMap::new();
        for item in self.items.iter().filter(|item| item.within == within) {
            groups.entry(self.copy(item.weight)).or_default().push(self.copy(item.value));
        }
        for (weight, values) in groups {
            for chunk in values.chunks(BYTE as usize) {
                let sum = self.pairwise(chunk);
                self.add(&mut sums, sum, weight);
            }
        }
        sums
    }

    fn pairwise(&mut self, values: &[ExprId]) -> ExprId {
        let (left, right) = match values {
            [only] => return *only,
            _ => values.split_at(values.len() / 2),
        };
        let (left, right) = (self.pairwise(left), self.pairwise(right));
        self.pass.arena.binary(BinaryOp::Add, left, right)
    }

    fn add(&mut self, sums: &mut [ExprId], value: ExprId, weight: ExprId) {
        let spreads = sums.len() == 2;
        for (shift, sum) in [0, 8].into_iter().zip(sums) {
            *sum = self.pass.build(|f| {
                let value = f.term(value);
                let part = if spreads { value >> shift & 0x00ff_00ff } else { value };
                (part * f.term(weight).cast(value.ty()) + *sum).id
            });
        }
    }

    fn fold(&mut self, fold: &Fold, seeds: Vec<ExprId>) -> Vec<ExprId> {
        let Range { index, start, end } = fold.range;
        let range =
            Range { start: self.copy(start), end: self.copy(end), index: self.fresh(index) };
        let begin = |state: &State| State {
            seed: self.copy(state.seed),
            var: self.fresh(state.var),
            ..*state
        };
        let mut states: Vec<State> = fold.states.iter().map(begin).collect();
        let ty = self.pass.arena.ty(seeds[0]);
        let mut variables = || -> (Vec<VarId>, Vec<ExprId>) {
            seeds.iter().map(|_| self.pass.variable("count", ty, Interval::of(ty))).unzip()
        };
        let ((vars, before), (results, after)) = (variables(), variables());
        let outer = std::mem::take(&mut self.pass.block);
        let nexts = self.block(&fold.body, before.clone());
        let nexts = self.add_items(Some(index), nexts);
        let body = std::mem::replace(&mut self.pass.block, outer);
        for state in &mut states {
            (state.next, state.result) = (self.copy(state.next), self.fresh(state.result));
        }
        let sum =
            |n: usize| State { var: vars[n], seed: seeds[n], next: nexts[n], result: results[n] };
        states.extend((0..seeds.len()).map(sum));
        self.pass.block.push(Stmt::Fold(Fold::new(range, states, body, fold.order)));
        // A loop that adds nothing here is left to be pruned.
        if nexts == before { seeds } else { after }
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
