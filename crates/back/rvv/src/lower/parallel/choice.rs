//! Which loop of a nest gets the lanes: the one along which the fewest accesses are scattered.

use crate::lower::Lowering;
use foldwork_ir::{Expr, ExprId, Parallel, Range, Stmt, each_stmt};
use foldwork_passes::analysis::{Varying, constant_stride};

/// Costs: of reducing lanes to a scalar, of a scattered access, of a loop with too few steps to
/// fill its lanes, and of one that stays scalar.
const REDUCTION: usize = 1;
const SCATTERED: usize = 2;
const SHORT: usize = 10_000;
const SCALAR: usize = 1_000_000;

const FEWEST_LANES: i64 = 3;

impl Lowering {
    pub(super) fn takes_lanes(&mut self, each: &Parallel) -> bool {
        self.cost_with_lanes(each).is_some_and(|cost| cost < self.cost_without_lanes(&each.body))
    }

    /// Whether lanes can run the body side by side.
    pub(super) fn runs_in_lockstep(&self, each: &Parallel) -> bool {
        let varying = Varying::with_states(&self.arena, each.range.index, &each.body);
        let mut possible = true;
        each_stmt(&each.body, &mut |stmt| {
            possible &= !matches!(stmt, Stmt::Alloc(_) | Stmt::Sort { .. } | Stmt::Require(_))
                && !matches!(stmt, Stmt::Fold(fold) if fold.exit.is_some())
                && !stmt.range().is_some_and(|range| varying.has_range(range));
        });
        possible
    }

    fn cost_with_lanes(&mut self, each: &Parallel) -> Option<usize> {
        if !self.runs_in_lockstep(each) {
            return None;
        }
        // Where there are inner loops, what lies outside them matters little.
        let loops: Vec<Stmt> = each.body.iter().filter(|stmt| has_loop(stmt)).cloned().collect();
        Some(self.cost_along(each.range, if loops.is_empty() { &each.body } else { &loops }))
    }

    /// The cost of a loop's `body` if the loop itself stays scalar.
    fn cost_without_lanes(&mut self, body: &[Stmt]) -> usize {
        let loops = body.iter().filter(|stmt| has_loop(stmt));
        loops.map(|stmt| self.least_cost(stmt)).reduce(|a, b| a + b).unwrap_or(SCALAR)
    }

    fn least_cost(&mut self, stmt: &Stmt) -> usize {
        match stmt {
            Stmt::Parallel(each) => {
                let without = self.cost_without_lanes(&each.body);
                self.cost_with_lanes(each).map_or(without, |with| with.min(without))
            }
            Stmt::Fold(fold) if self.shares(fold).is_some() => {
                self.cost_along(fold.range, std::slice::from_ref(stmt)) + REDUCTION
            }
            _ => {
                let blocks = stmt.blocks().into_iter();
                let costs = blocks.filter(|block| block.iter().any(has_loop));
                costs.map(|block| self.cost_without_lanes(block)).max().unwrap_or(SCALAR)
            }
        }
    }

    fn cost_along(&mut self, range: Range, block: &[Stmt]) -> usize {
        let (mut roots, mut indices): (Vec<ExprId>, Vec<ExprId>) = Default::default();
        each_stmt(block, &mut |stmt| match stmt {
            Stmt::Store { index, value, .. } => {
                indices.push(*index);
                roots.push(*value);
            }
            Stmt::Fold(fold) => roots.extend(fold.states.iter().map(|state| state.next)),
            _ => roots.extend(stmt.exprs()),
        });
        indices.extend(self.arena.nodes(roots).into_iter().filter_map(|id| match self.arena[id] {
            Expr::Load(_, index) => Some(index),
            _ => None,
        }));
        let is_short = self.trips(range).is_some_and(|trips| trips < FEWEST_LANES);
        let scattered = indices.into_iter().filter(|&index| {
            !matches!(constant_stride(&mut self.arena, index, range.index), Some(0 | 1))
        });
        SCATTERED * scattered.count() + if is_short && self.lmul.is_none() { SHORT } else { 0 }
    }
}

fn has_loop(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Parallel(_) | Stmt::Fold(_))
        || stmt.blocks().into_iter().flatten().any(has_loop)
}
