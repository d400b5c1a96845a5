//! Weighted sums over a list of values, some of which are made within loops.

use crate::pixels::evaluator::Evaluator;
use foldwork_ir::{Arena, BinaryOp, Block, ExprId, Fold, Rewritten, State, Stmt, VarId};
use std::collections::BTreeMap;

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
    /// With the test, of [`Evaluator::any_count`].
    Search(Vec<Item>, ExprId),
}

impl Evaluator {
    /// The answer that is in scope, or else the one that `emit` gives.
    pub(crate) fn once(
        &mut self,
        asked: Asked,
        emit: impl FnOnce(&mut Evaluator) -> ExprId,
    ) -> ExprId {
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
        let mut copies = Rewritten::new();
        let loops = self.arena.copy(&list.loops, &mut copies);
        for (&old, &new) in copies.iter().filter(|(old, _)| self.arena.as_var(**old).is_some()) {
            let interval = self.ranges.of(&self.arena, old);
            self.ranges.assume(new, interval);
        }
        let mut copy = |arena: &mut Arena, id| arena.replace(id, &mut copies);
        let mut items = list.items.clone();
        for item in &mut items {
            let index = item.within.map(|index| self.arena.var(index));
            item.within = index
                .map(|index| copy(&mut self.arena, index))
                .and_then(|id| self.arena.as_var(id));
            [item.value, item.weight] =
                [item.value, item.weight].map(|id| copy(&mut self.arena, id));
        }
        let mut tally = Tally { evaluator: self, items: &items };
        let sums = tally.add_items(None, sums);
        tally.block(loops, sums)
    }

    /// A bound on the sum of the weights, none of which is negative.
    pub(crate) fn most_weight(&mut self, list: &List) -> i128 {
        self.weight_within(&list.items, None, &list.loops)
    }

    fn weight_within(&mut self, items: &[Item], within: Option<VarId>, block: &[Stmt]) -> i128 {
        let own = items.iter().filter(|item| item.within == within);
        let own: i128 = own.map(|item| self.interval(item.weight).high()).sum();
        block.iter().fold(own, |sum, stmt| match stmt {
            Stmt::Fold(fold) => sum.saturating_add(self.weight_of(items, fold)),
            _ => sum,
        })
    }

    fn weight_of(&mut self, items: &[Item], fold: &Fold) -> i128 {
        let step = self.weight_within(items, Some(fold.range.index), &fold.body);
        step.saturating_mul(self.ranges.most_steps(&self.arena, fold.range))
    }
}

/// Emits copied loops, and carries the sums through them.
struct Tally<'p> {
    evaluator: &'p mut Evaluator,
    items: &'p [Item],
}

impl Tally<'_> {
    fn block(&mut self, block: Block, mut sums: Vec<ExprId>) -> Vec<ExprId> {
        for stmt in block {
            match stmt {
                Stmt::Let { .. } => self.evaluator.block.push(stmt),
                // Bytes are spread into halves as late as they can be.
                Stmt::Fold(fold)
                    if sums.len() == 2 && self.evaluator.weight_of(self.items, &fold) <= BYTE =>
                {
                    let (zero, one) =
                        (self.evaluator.arena.constant(0_u32), self.evaluator.arena.constant(1));
                    let bytes = self.fold(fold, vec![zero])[0];
                    self.add(&mut sums, bytes, one);
                }
                Stmt::Fold(fold) => sums = self.fold(fold, sums),
                _ => {}
            }
        }
        sums
    }

    /// Values of equal weight are added first, and in pairs, which keeps the chain of sums short.
    fn add_items(&mut self, within: Option<VarId>, mut sums: Vec<ExprId>) -> Vec<ExprId> {
        let mut groups: BTreeMap<ExprId, Vec<ExprId>> = BTreeMap::new();
        for item in self.items.iter().filter(|item| item.within == within) {
            groups.entry(item.weight).or_default().push(item.value);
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
        self.evaluator.arena.binary(BinaryOp::Add, left, right)
    }

    fn add(&mut self, sums: &mut [ExprId], value: ExprId, weight: ExprId) {
        let spreads = sums.len() == 2;
        for (shift, sum) in [0, 8].into_iter().zip(sums) {
            *sum = self.evaluator.build(|f| {
                let value = f.term(value);
                let part = if spreads { value >> shift & 0x00ff_00ff } else { value };
                (part * f.term(weight).cast(value.ty()) + *sum).id
            });
        }
    }

    fn fold(&mut self, mut fold: Fold, seeds: Vec<ExprId>) -> Vec<ExprId> {
        let sums: Vec<State> = seeds
            .iter()
            .map(|&seed| State::new(&mut self.evaluator.arena, "count", seed))
            .collect();
        let before: Vec<ExprId> = sums.iter().map(|sum| sum.next).collect();
        let outer = std::mem::take(&mut self.evaluator.block);
        let nexts = self.block(std::mem::take(&mut fold.body), before.clone());
        let nexts = self.add_items(Some(fold.range.index), nexts);
        fold.body = std::mem::replace(&mut self.evaluator.block, outer);
        fold.states.extend(sums.iter().zip(&nexts).map(|(&sum, &next)| State { next, ..sum }));
        self.evaluator.block.push(Stmt::Fold(fold));
        // A loop that adds nothing here is left to be pruned.
        if nexts == before {
            seeds
        } else {
            sums.iter().map(|sum| self.evaluator.arena.var(sum.result)).collect()
        }
    }
}
