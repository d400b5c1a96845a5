//! Estimates of work, and the choices that rest on them. No result's correctness does, except where
//! a bound is said to be sure.

use super::Stager;
use super::grid::{Grid, count};
use foldwork_ir::{Arena, Block, Expr, ExprId, Fold, Formula, Range, Stmt, VarId};
use foldwork_passes::analysis::Work;
use foldwork_passes::analysis::constant_stride;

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
/// The steps that are assumed of a loop whose range the data decides.
const WINDOW_GUESS: u64 = 64;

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
            Stmt::Fold(fold) if self.is_endless(fold.range) => false,
            Stmt::Fold(fold) => {
                self.splits(grid, fold)
                    || self.goes_step_by_step(grid, fold)
                    || (is_long
                        && (self.is_host_range(fold.range) || self.bound(fold.range).is_some()))
            }
            Stmt::If { condition, then, otherwise, .. } => {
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
        let regroups = fold.regroups(&self.arena);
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
                if is_contiguous(&mut self.arena, place, last.index) {
                    return false;
                }
                along |= is_contiguous(&mut self.arena, place, index);
            }
        }
        along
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
        Work::of(block).steps(&mut |range| self.most_steps(grid, range) as f64 + 1.0) as u64
    }

    /// Whether only an exit ends the loop.
    fn is_endless(&self, range: Range) -> bool {
        self.arena.as_int(range.end) == Some(i64::MAX)
    }

    pub(super) fn is_host_range(&self, range: Range) -> bool {
        self.is_host(range.start) && self.is_host(range.end)
    }

    pub(super) fn most_steps(&mut self, grid: &Grid, range: Range) -> u64 {
        if self.is_endless(range) {
            return WINDOW_GUESS;
        }
        let steps = count(&Formula::new(&mut self.arena), range);
        if let Some(steps) = self.value(steps) {
            return steps.bits();
        }
        let (is_host, bound) = (self.is_host_range(range), self.bound(range));
        let guess = match bound {
            None if !is_host => WINDOW_GUESS,
            Some(_) if self.sized && (is_host || self.careful || self.follows_sizes(range)) => {
                u64::MAX
            }
            Some(_) if !is_host && !self.follows_sizes(range) => WINDOW_GUESS,
            _ if grid.is_whole() && is_host && bound.is_none() => WHOLE_GUESS,
            _ => GUESS,
        };
        guess.min(bound.unwrap_or(u64::MAX))
    }

    /// Whether a range is made of what the host has and of the indices of loops, as a triangle's is.
    fn follows_sizes(&self, range: Range) -> bool {
        self.arena.nodes([range.start, range.end]).into_iter().all(|id| match self.arena[id] {
            Expr::Var(var) => self.host.contains(&var) || self.indices.contains(&var),
            expr => !matches!(expr, Expr::Load(..)),
        })
    }

    /// A sure bound on the steps, if there is one that says more than the index's type does.
    pub(super) fn bound(&mut self, range: Range) -> Option<u64> {
        let useful = 1 << (self.arena[range.index].ty.bits() * 3 / 4);
        u64::try_from(self.ranges.most_steps(&self.arena, range))
            .ok()
            .filter(|&bound| bound <= useful)
    }
}

pub(super) fn is_contiguous(arena: &mut Arena, place: ExprId, var: VarId) -> bool {
    constant_stride(arena, place, var) == Some(1)
}
