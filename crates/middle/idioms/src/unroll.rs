//! Folds: each is recognised as work on a histogram, or unrolled, or kept.

use crate::pass::Pass;
use foldwork_ir::{Arena, BufferId, Expr, ExprId, Fold, Order, Range, State, Stmt, Value, VarId};
use std::collections::BTreeSet;

/// When a loop is unrolled. The C compiler's time grows faster than the code does.
struct Budget {
    steps: usize,
    /// Of the loop, unrolled and before constants fold.
    nodes: usize,
    /// The nodes that the whole kernel may have gained.
    growth: usize,
}

const PLAIN: Budget = Budget { steps: 64, nodes: 1200, growth: 8000 };
/// A histogram can also be filled by a loop, at some cost. A network needs it unrolled.
const FOR_HISTOGRAM: Budget = Budget { steps: 64, nodes: 16_000, growth: 20_000 };
/// Cells need constant indices.
const FOR_CELLS: Budget = Budget { steps: 256, nodes: 60_000, growth: 20_000 };
/// The most that a pass evaluates before it stops unrolling.
const WORK: usize = 1_000_000;

/// What is known of an old fold before it is emitted.
#[derive(Clone)]
pub(crate) struct Shape {
    /// Of one step, with the short loops in it unrolled.
    nodes: usize,
    /// The buffers that it writes, or reads at an index that is not constant.
    indexed: BTreeSet<BufferId>,
}

impl Pass {
    pub(crate) fn fold(&mut self, fold: &Fold) {
        let ends = [fold.range.start, fold.range.end].map(|end| self.expr(end));
        let seeds: Vec<ExprId> = fold.states.iter().map(|state| self.expr(state.seed)).collect();
        let steps = constant_steps(&self.arena, ends).filter(|_| !self.may_follow_tree(fold));
        let Shape { nodes, indexed } = self.shape(fold);
        let counting = indexed.iter().any(|buffer| self.histograms.contains_key(buffer));
        let cells: Vec<BufferId> =
            indexed.into_iter().filter(|buffer| self.cells.contains_key(buffer)).collect();
        let budget = match (cells.is_empty(), counting) {
            (false, _) => FOR_CELLS,
            (_, true) => FOR_HISTOGRAM,
            _ => PLAIN,
        };
        let results = match steps {
            Some(_) if counting && let Some(results) = self.histogram_fold(fold, &seeds) => results,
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

    /// The tree order groups a float sum in its own way, which unrolling would lose.
    fn may_follow_tree(&self, fold: &Fold) -> bool {
        fold.order == Order::Tree
            && fold.states.iter().any(|state| self.arena[state.var].ty.is_float())
            && fold.body.iter().all(|stmt| stmt.writes().is_empty())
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

    /// Emits one step of an old fold, and returns the states after it.
    fn step(&mut self, fold: &Fold, index: ExprId, states: &[ExprId]) -> Vec<ExprId> {
        let nexts =
            |pass: &mut Pass| fold.states.iter().map(|state| pass.expr(state.next)).collect();
        self.scope(&bindings(fold, index, states), &fold.body, nexts)
    }

    fn keep(&mut self, fold: &Fold, seeds: Vec<ExprId>) -> Vec<ExprId> {
        let (range, index): (Range, _) = self.range(fold.range);
        let (vars, before): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| self.variable_like(state.var)).unzip();
        let (body, nexts) = self.nested(|pass| pass.step(fold, index, &before));
        let (results, after): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| self.variable_like(state.result)).unzip();
        let state =
            |n: usize| State { var: vars[n], seed: seeds[n], next: nexts[n], result: results[n] };
        let kept = Fold::new(range, (0..vars.len()).map(state).collect(), body, fold.order);
        self.emit_nest(Stmt::Fold(Fold { no_nans: fold.no_nans, ..kept }));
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
