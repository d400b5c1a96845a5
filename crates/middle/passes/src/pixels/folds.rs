//! Folds: each is recognised as work on a histogram, or unrolled, or kept.

use crate::clean::unroll::{Budget, FOR_CELLS, FOR_HISTOGRAM, PLAIN};
use crate::pixels::evaluator::Evaluator;
use foldwork_ir::{Arena, BufferId, Expr, ExprId, Fold, Order, Range, State, Stmt, Value, VarId};
use std::collections::BTreeSet;

/// The most that a pass evaluates before it stops unrolling.
const WORK: usize = 1_000_000;

const CHANNELS: usize = 4;

/// What is known of an old fold before it is emitted.
#[derive(Clone)]
pub(crate) struct Shape {
    /// Of one step, with the short loops in it unrolled.
    nodes: usize,
    /// The buffers that it writes, or reads at an index that is not constant.
    indexed: BTreeSet<BufferId>,
}

impl Evaluator {
    pub(crate) fn fold(&mut self, fold: &Fold) {
        let ends = [fold.range.start, fold.range.end].map(|end| self.expr(end));
        let seeds: Vec<ExprId> = fold.states.iter().map(|state| self.expr(state.seed)).collect();
        let steps = constant_steps(&self.arena, ends)
            .filter(|_| !self.may_follow_tree(fold) && fold.exit.is_none());
        let Shape { nodes, indexed } = self.shape(fold);
        let counting = indexed.iter().any(|buffer| self.histograms.contains_key(buffer));
        let fills =
            indexed.iter().filter_map(|it| self.histograms.get(it)).any(|it| it.awaits_fill());
        let cells: Vec<BufferId> =
            indexed.into_iter().filter(|buffer| self.cells.contains_key(buffer)).collect();
        let budget = match (cells.is_empty(), counting) {
            (false, _) => FOR_CELLS,
            (_, true) => FOR_HISTOGRAM,
            _ => PLAIN,
        };
        let results = match steps {
            Some(_) if counting && let Some(results) = self.histogram_fold(fold, &seeds) => results,
            // A window that slides must stay a loop, unlike one over a pixel's channels.
            Some(steps) if fills && steps > CHANNELS => self.keep(fold, seeds),
            Some(steps)
                if steps <= 1
                    || steps <= budget.steps
                        && steps.saturating_mul(nodes) <= budget.nodes
                        && self.affords(&budget) =>
            {
                let results = self.unroll(fold, ends[0], steps, seeds);
                if !self.affords_cells() {
                    cells.into_iter().for_each(|buffer| {
                        self.refuse(buffer, "its loops would unroll to too much code")
                    });
                }
                results
            }
            _ => self.keep(fold, seeds),
        };
        for (state, result) in fold.states.iter().zip(results) {
            let result = self.settle("total", result);
            self.define(state.result, result);
        }
    }

    /// The tree order groups a float sum in its own way, which unrolling would lose. A state that
    /// a body with stores reads is no sum.
    fn may_follow_tree(&self, fold: &Fold) -> bool {
        let stores = fold.body.iter().any(|stmt| !stmt.writes().is_empty());
        let read = if stores { self.arena.nodes_in(&fold.body) } else { Vec::new() };
        let may_be_sum = |state: &State| {
            self.arena[state.var].ty.is_float()
                && !read.iter().any(|&id| self.arena.as_var(id) == Some(state.var))
        };
        fold.order == Order::Tree && fold.states.iter().any(may_be_sum)
    }

    pub(crate) fn affords_cells(&self) -> bool {
        self.affords(&FOR_CELLS)
    }

    fn affords(&self, budget: &Budget) -> bool {
        self.arena.expr_count() - self.old_nodes <= budget.growth && self.work <= WORK
    }

    fn shape(&mut self, fold: &Fold) -> Shape {
        if let Some(shape) = self.shapes.get(&fold.range.index) {
            return shape.clone();
        }
        let nexts = fold.states.iter().map(|state| state.next);
        let plain = fold.body.iter().filter(|stmt| !matches!(stmt, Stmt::Fold(_)));
        let mut nodes = self.arena.nodes(nexts);
        let mut indexed = BTreeSet::new();
        let own: Vec<Stmt> = plain.cloned().collect();
        nodes.extend(self.arena.nodes_in(&own));
        indexed.extend(own.iter().flat_map(Stmt::writes));
        let nodes: BTreeSet<ExprId> = nodes.into_iter().collect();
        indexed.extend(nodes.iter().filter_map(|&id| match self.arena[id] {
            Expr::Load(buffer, index) if self.arena.as_const(index).is_none() => Some(buffer),
            _ => None,
        }));
        let mut shape = Shape { nodes: nodes.len(), indexed };
        for stmt in &fold.body {
            let Stmt::Fold(inner) = stmt else { continue };
            let steps = constant_steps(&self.arena, [inner.range.start, inner.range.end]);
            let Shape { nodes, indexed } = self.shape(inner);
            let copies = steps.filter(|&steps| steps <= PLAIN.steps).unwrap_or(1);
            shape.nodes = shape.nodes.saturating_add(nodes.saturating_mul(copies));
            shape.indexed.extend(indexed);
        }
        self.shapes.insert(fold.range.index, shape.clone());
        shape
    }

    fn unroll(
        &mut self,
        fold: &Fold,
        start: ExprId,
        steps: usize,
        mut values: Vec<ExprId>,
    ) -> Vec<ExprId> {
        let start = self.arena.as_const(start).expect("the ends are constant");
        for step in 0..steps {
            self.work += 1;
            let index = self
                .arena
                .constant(Value::from_bits(start.ty(), start.bits().wrapping_add(step as u64)));
            values = values.into_iter().map(|value| self.settle("acc", value)).collect();
            values = self.step(fold, index, &values);
        }
        values
    }

    /// Emits one step of an old fold, and returns the states after it, and then its exit if it has one.
    fn step(&mut self, fold: &Fold, index: ExprId, states: &[ExprId]) -> Vec<ExprId> {
        let last = fold.states.iter().map(|state| state.next).chain(fold.exit);
        let nexts = |this: &mut Evaluator| last.map(|id| this.expr(id)).collect();
        self.scope(&bindings(fold, index, states), &fold.body, nexts)
    }

    fn keep(&mut self, fold: &Fold, seeds: Vec<ExprId>) -> Vec<ExprId> {
        let (range, index): (Range, _) = self.range(fold.range);
        let (vars, before): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| self.variable_like(state.var)).unzip();
        let (body, nexts) = self.nested(|this| this.step(fold, index, &before));
        let (results, after): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| self.variable_like(state.result)).unzip();
        let state =
            |n: usize| State { var: vars[n], seed: seeds[n], next: nexts[n], result: results[n] };
        let kept = Fold::new(range, (0..vars.len()).map(state).collect(), body, fold.order);
        self.emit_nest(Stmt::Fold(Fold {
            no_nans: fold.no_nans,
            exit: nexts.get(vars.len()).copied(),
            ..kept
        }));
        after
    }
}

/// The variables of a fold's step, with their values.
pub(crate) fn bindings(fold: &Fold, index: ExprId, states: &[ExprId]) -> Vec<(VarId, ExprId)> {
    let states = fold.states.iter().map(|state| state.var).zip(states.iter().copied());
    states.chain([(fold.range.index, index)]).collect()
}

pub(crate) fn constant_steps(arena: &Arena, [start, end]: [ExprId; 2]) -> Option<usize> {
    usize::try_from(arena.as_int(end)?.checked_sub(arena.as_int(start)?)?.max(0)).ok()
}
