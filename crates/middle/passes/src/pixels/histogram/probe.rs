//! One step of a fold as plain expressions, to be matched, and the match for a running sum.

use super::{Line, unmasked};
use crate::analysis::Affine;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::folds::{bindings, constant_steps};
use foldwork_ir::{Arena, BinaryOp, BufferId, ExprId, Fold, Stmt, Type, VarId};

/// While it is set, a read of a histogram that varies with the step stays a load of the old buffer.
pub(crate) struct Probe {
    vars: Vec<VarId>,
    pub failed: bool,
}

impl Probe {
    pub(super) fn varies(&self, arena: &Arena, id: ExprId) -> bool {
        arena.uses(id, |var| self.vars.contains(&var))
    }
}

pub(super) struct Step {
    pub first: i128,
    pub count: i128,
    /// Variables, as are `states`.
    pub index: ExprId,
    pub states: Vec<ExprId>,
    pub nexts: Vec<ExprId>,
    /// An old buffer, an index and a value.
    pub store: Option<(BufferId, ExprId, ExprId)>,
}

impl Evaluator {
    /// The step of a fold that has constant ends and states, and only `Let`s before at most one store.
    pub(super) fn probe(&mut self, fold: &Fold) -> Option<Step> {
        let (lets, store) = match fold.body[..] {
            [ref lets @ .., Stmt::Store { buffer, index, value }] => {
                (lets, Some((buffer, index, value)))
            }
            ref lets => (lets, None),
        };
        let as_let = |stmt: &Stmt| {
            if let Stmt::Let { var, value } = *stmt { Some((var, value)) } else { None }
        };
        let lets: Vec<(VarId, ExprId)> = lets.iter().map(as_let).collect::<Option<_>>()?;
        let (range, index) = self.range(fold.range);
        let count = constant_steps(&self.arena, [range.start, range.end])? as i128;
        let first = self.arena.as_int(range.start)?.into();
        if fold.states.is_empty() || count < 2 || self.arena.ty(index) != Type::I32 {
            return None;
        }
        let (mut vars, states): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| self.variable_like(state.var)).unzip();
        vars.push(range.index);
        self.probe = Some(Probe { vars, failed: false });
        let (nexts, store) = self.scope(&bindings(fold, index, &states), &[], |this| {
            for (var, value) in lets {
                let value = this.expr(value);
                this.define(var, value);
            }
            let store =
                store.map(|(buffer, index, value)| (buffer, this.expr(index), this.expr(value)));
            (fold.states.iter().map(|state| this.expr(state.next)).collect(), store)
        });
        (!self.probe.take()?.failed).then_some(Step { first, count, index, states, nexts, store })
    }

    /// The bins that `index` names as the fold runs, with `earlier` more before them.
    pub(super) fn line_of(&self, step: &Step, index: ExprId, earlier: i128) -> Option<Line> {
        let index = Affine::of(&self.arena, index);
        let stride = index.only(step.index).filter(|&stride| stride > 0)?;
        Some(Line {
            start: index.constant + stride * (step.first - earlier),
            stride,
            count: step.count + earlier,
        })
    }

    /// Matches a fold that starts from a line's first bin, and adds each later bin to its state and
    /// stores that in the bin. Returns the last state.
    pub(super) fn running_sum(&mut self, step: &Step, seeds: &[ExprId]) -> Option<ExprId> {
        let (buffer, index, value) = step.store?;
        let (&[state], &[seed]) = (&step.states[..], seeds) else { return None };
        let line = self.line_of(step, index, 1)?;
        let histogram =
            self.histograms.get(&buffer).filter(|histogram| histogram.depth == self.depth)?;
        let is_new = histogram.summed.iter().all(|other| line.is_apart_from(*other));
        let inside = line.start >= 0 && line.last() < histogram.length as i128;
        let (sum, capacity) = unmasked(&self.arena, value);
        let (bin, start) = (self.arena.load(buffer, index), self.i32(line.start));
        let adds = step.nexts == [value] && sum == self.arena.binary(BinaryOp::Add, bin, state);
        let histogram = self.histogram(buffer);
        if !(is_new && inside && adds && histogram.bins.get(&start) == Some(&seed)) {
            return None;
        }
        histogram.summed.push(line);
        histogram.change(capacity);
        let last = self.i32(line.last());
        Some(self.read_bin(buffer, last))
    }
}
