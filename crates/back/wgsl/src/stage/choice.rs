//! Estimates of work, and the choices that rest on them. No result's correctness does, except where
//! a bound is said to be sure.

use super::Stager;
use super::grid::{Grid, count};
use foldwork_ir::{Block, Expr, ExprId, Fold, Formula, Range, Stmt, Type, VarId};

/// With this many rows, a thread for each keeps a large device busy.
const MANY_ROWS: u64 = 1 << 16;
/// With fewer, neighbouring rows cannot fill one memory transaction.
const FEW_ROWS: u64 = 32;
/// The most terms that one thread adds up in order, where it need not.
const PLAIN_SUM: u64 = 256;
/// A loop of fewer steps than this, all told, costs less than the dispatches that would share it.
const SMALL_NEST: u64 = 4096;

/// The steps that are assumed with no call: of a fold over everything, and of any other loop.
const WHOLE_GUESS: u64 = 1 << 26;
const GUESS: u64 = 1 << 12;
/// The steps that are assumed of a loop around a pixel, whose range differs between threads.
const WINDOW_GUESS: u64 = 64;
/// A bound beyond this says only that the data decides.
const USEFUL_BOUND: u64 = 1 << 24;

impl Stager<'_> {
    /// Whether the block needs more than one dispatch.
    pub(super) fn divides(&mut self, grid: &Grid, block: &Block) -> bool {
        self.cost(grid, block) > self.limits.steps || self.any_leaves(grid, block)
    }

    fn any_leaves(&mut self, grid: &Grid, block: &Block) -> bool {
        block.iter().any(|stmt| self.leaves_thread(grid, stmt, block.len() == 1))
    }

    /// `alone` says that its block holds nothing else.
    pub(super) fn leaves_thread(&mut self, grid: &Grid, stmt: &Stmt, alone: bool) -> bool {
        let cost = self.cost(grid, std::slice::from_ref(stmt));
        let is_long = cost > self.limits.steps;
        match stmt {
            Stmt::Parallel(each) if self.is_host_range(each.range) => {
                is_long || alone || grid.is_whole() || cost >= FEW_ROWS
            }
            Stmt::Parallel(each) => is_long && self.bound(each.range).is_some(),
            Stmt::Fold(fold) => {
                self.splits(grid, fold)
                    || self.goes_step_by_step(grid, fold)
                    || (is_long
                        && (self.is_host_range(fold.range) || self.bound(fold.range).is_some()))
            }
            Stmt::If { condition, then, otherwise } => {
                self.is_host(*condition)
                    && (self.divides(grid, then) || self.divides(grid, otherwise))
            }
            _ => false,
        }
    }

    /// Whether several threads should share each row's fold.
    pub(super) fn splits(&mut self, grid: &Grid, fold: &Fold) -> bool {
        if fold.parts.is_empty() || !self.is_host_range(fold.range) {
            return false;
        }
        let steps = self.most_steps(grid, fold.range);
        let regroups = fold.parts.iter().any(|part| part.regroups(&self.arena));
        let operands: Vec<ExprId> = fold.parts.iter().map(|part| part.operand()).collect();
        steps > self.limits.steps
            || (steps > PLAIN_SUM && (regroups || grid.size < MANY_ROWS))
            || (steps >= FEW_ROWS && self.runs_along(grid, fold.range.index, &operands))
    }

    /// Whether neighbouring threads should take neighbouring steps, and not neighbouring rows.
    pub(super) fn runs_along(&mut self, grid: &Grid, index: VarId, operands: &[ExprId]) -> bool {
        let Some(last) = grid.ranges.last().filter(|_| grid.size >= FEW_ROWS) else { return true };
        let mut along = false;
        for id in self.arena.nodes(operands.iter().copied()) {
            let Expr::Load(_, place) = self.arena[id] else { continue };
            if self.arena.uses(place, |var| var == index) {
                if self.is_contiguous(place, last.index) {
                    return false;
                }
                along |= self.is_contiguous(place, index);
            }
        }
        along
    }

    pub(super) fn is_contiguous(&mut self, place: ExprId, var: VarId) -> bool {
        self.arena.stride(place, var).and_then(|stride| self.arena.as_int(stride)) == Some(1)
    }

    /// Whether the host should take the fold's steps, and stage its body.
    pub(super) fn goes_step_by_step(&mut self, grid: &Grid, fold: &Fold) -> bool {
        if !self.is_host_range(fold.range) {
            return false;
        }
        let body = self.cost(grid, &fold.body);
        let all = body.saturating_mul(self.most_steps(grid, fold.range));
        if body > self.limits.steps {
            return true;
        }
        if grid.size >= SMALL_NEST || all < SMALL_NEST || body < PLAIN_SUM {
            return false;
        }
        // The host would have the index, and so the ranges that depend on it.
        let is_new = self.host.insert(fold.range.index);
        let is_wide = self.any_leaves(grid, &fold.body);
        if is_new {
            self.host.remove(&fold.range.index);
        }
        is_wide
    }

    /// The loop steps that one thread would take.
    pub(super) fn cost(&mut self, grid: &Grid, block: &[Stmt]) -> u64 {
        let mut total = 0_u64;
        for stmt in block {
            let inner = stmt.blocks().into_iter().map(|inner| self.cost(grid, inner));
            let inner = inner.fold(0, u64::saturating_add);
            let mut steps = |range| self.most_steps(grid, range).saturating_add(1);
            total = total.saturating_add(match stmt {
                Stmt::Parallel(each) => steps(each.range).saturating_mul(inner.saturating_add(1)),
                Stmt::Fold(fold) => steps(fold.range).saturating_mul(inner.saturating_add(1)),
                Stmt::Sort { count, .. } => u64::from(*count) * u64::from((count + 1).ilog2() + 4),
                _ => inner,
            });
        }
        total
    }

    pub(super) fn is_host_range(&self, range: Range) -> bool {
        self.is_host(range.start) && self.is_host(range.end)
    }

    pub(super) fn most_steps(&mut self, grid: &Grid, range: Range) -> u64 {
        let steps = count(&Formula::new(&mut self.arena), range);
        if let Some(steps) = self.value(steps) {
            return steps.bits();
        }
        let (is_host, bound) = (self.is_host_range(range), self.bound(range));
        let is_window = self.arena[range.index].ty == Type::I32 && !is_host;
        let guess = match (is_window, self.sized) {
            (true, _) if !self.careful || bound.is_none() => WINDOW_GUESS,
            (_, true) if bound.is_some() => u64::MAX,
            _ if grid.is_whole() && is_host && self.arena[range.index].ty == Type::I64 => {
                WHOLE_GUESS
            }
            _ => GUESS,
        };
        guess.min(bound.unwrap_or(u64::MAX))
    }

    /// A sure bound on the steps, if there is one that says something.
    pub(super) fn bound(&mut self, range: Range) -> Option<u64> {
        let [start, end] =
            [range.start, range.end].map(|id| self.ranges.of(&self.arena, id).ends());
        let useful = if self.arena[range.index].ty == Type::I32 { USEFUL_BOUND } else { 1 << 48 };
        u64::try_from((end.1 - start.0).max(0)).ok().filter(|&bound| bound <= useful)
    }
}
