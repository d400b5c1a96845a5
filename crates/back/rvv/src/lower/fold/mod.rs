//! Folds. One that splits, or only adds floats in order, runs on vectors; any other step by step.

mod columns;
mod notes;
mod pairing;
mod reduce;
mod selection;
mod total;
mod tree;

pub(super) use total::Total;

use super::{Lowering, expand};
use crate::machine::Reg;
use foldwork_ir::{BinaryOp, Fold, Order, Part, Reduction, Selection, Type};
use foldwork_passes::once_in_each_step;

/// Some of a fold's states, by position, which one pass over its range computes.
pub(super) enum Share {
    Totals(Vec<(usize, Total)>),
    /// Sums of one type, in tree order.
    Tree(Vec<(usize, Total)>),
    Selection(Selection),
}

impl Lowering {
    pub(super) fn fold(&mut self, fold: &Fold) {
        let mut fold = fold.clone();
        fold.range = self.pin_range(fold.range);
        self.note_peaks(&fold);
        let Some(shares) = self.shares(&fold) else {
            if !fold.states.is_empty() {
                self.note_in_order(&fold);
            }
            for (state, reg) in fold.states.iter().zip(self.in_order(&fold)) {
                self.bind(state.result, reg);
            }
            return;
        };
        for share in shares {
            let (positions, results): (Vec<usize>, _) = match share {
                Share::Totals(totals) => {
                    (totals.iter().map(|&(n, _)| n).collect(), self.fold_totals(&fold, &totals))
                }
                Share::Tree(sums) => {
                    (sums.iter().map(|&(n, _)| n).collect(), self.tree_sums(&fold, &sums))
                }
                Share::Selection(part) => (part.states.clone(), self.selection(&fold, &part)),
            };
            for (n, reg) in positions.into_iter().zip(results) {
                self.bind(fold.states[n].result, reg);
            }
        }
    }

    /// The passes that compute a fold on vectors, if all of it can be.
    pub(super) fn shares(&mut self, fold: &Fold) -> Option<Vec<Share>> {
        if fold.parts.is_empty() {
            let sums = (0..fold.states.len()).map(|n| Some((n, self.ordered_sum(fold, n)?)));
            let sums: Vec<_> = sums.collect::<Option<_>>()?;
            return (fold.body.is_empty() && fold.exit.is_none() && !sums.is_empty())
                .then(|| vec![Share::Totals(sums)]);
        }
        let mut shares = Vec::new();
        let (mut totals, mut singles, mut doubles) = (Vec::new(), Vec::new(), Vec::new());
        // A maximum that only a selection compares with is no part of the selection's own pass.
        let is_used = |n: &usize| self.used.contains(&fold.states[*n].result);
        let is_wanted = |part: &&Part| !matches!(part, Part::Reduction(it) if !is_used(&it.state));
        for part in fold.parts.iter().filter(is_wanted) {
            let reduction = match part {
                Part::Reduction(reduction) => reduction,
                Part::Selection(selection) => {
                    shares.push(Share::Selection(selection.clone()));
                    continue;
                }
            };
            let list = match self.arena.ty(reduction.term) {
                _ if fold.order != Order::Tree || !part.regroups(&self.arena) => &mut totals,
                Type::F32 => &mut singles,
                _ => &mut doubles,
            };
            let op = if fold.no_nans { expand::ignoring_nans(reduction.op) } else { reduction.op };
            let seed = fold.states[reduction.state].seed;
            list.push((reduction.state, Total { op, term: reduction.term, seed, ordered: false }));
        }
        shares.extend((!totals.is_empty()).then_some(Share::Totals(totals)));
        shares.extend(
            [singles, doubles].into_iter().filter(|sums| !sums.is_empty()).map(Share::Tree),
        );
        Some(shares)
    }

    /// Runs the steps as written, and gives the states' registers.
    fn in_order(&mut self, fold: &Fold) -> Vec<Reg> {
        let states: Vec<Reg> = fold.states.iter().map(|state| self.variable(state.seed)).collect();
        let left = fold.exit.map(|exit| (exit, self.label("left")));
        self.count(fold.range, |this| {
            fold.states.iter().zip(&states).for_each(|(state, &reg)| this.bind(state.var, reg));
            this.block(&fold.body);
            let nexts = fold.states.iter().map(|state| this.scalar(state.next)).collect();
            // The exit may be one of the states, which are about to change.
            let leaves = left.map(|(exit, label)| (this.variable(exit), label));
            this.assign(&states, nexts);
            leaves
                .into_iter()
                .for_each(|(leaves, label)| this.jump_if("bne", leaves, Reg::ZERO, label));
        });
        left.into_iter().for_each(|(_, label)| self.place(label));
        states
    }

    /// The state at `position` as a sum, if each step adds at most one float to it.
    fn ordered_sum(&mut self, fold: &Fold, position: usize) -> Option<Total> {
        let Reduction { op, term, .. } = once_in_each_step(&mut self.arena, fold, position)?;
        let total = Total { op, term, seed: fold.states[position].seed, ordered: true };
        (op == BinaryOp::Add && self.arena.ty(term).is_float()).then_some(total)
    }
}
