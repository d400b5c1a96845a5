//! A lowered loop as a fold, which has an exit only if a step can leave it; and what it does about
//! the faults of its steps.

use super::Lowering;
use super::branch::Flow;
use crate::shorthand::Shorthand;
use crate::tidy;
use foldwork_diagnostic::Span;
use foldwork_ir::{
    Block, ExprId, Fold, Formula, Join, Parallel, Range, Rewritten, State, Stmt, Type, defined_in,
    each_stmt,
};

/// A loop of at most this many steps may run on to its end after a fault.
const SHORT_LOOP: i64 = 1 << 36;
/// The low bits of a number that holds both a step and a fault's code.
const CODE_BITS: i64 = 24;

/// One pass over a loop's body.
pub(super) struct Step {
    pub(super) range: Range,
    pub(super) body: Block,
    pub(super) end: Flow,
}

/// An index that is checked as the kernel runs.
#[derive(Clone, Copy)]
pub(super) struct Checked {
    pub(super) given: ExprId,
    pub(super) length: ExprId,
    /// It, counted from the start; and whether that is in range.
    pub(super) from_start: ExprId,
    pub(super) holds: ExprId,
}

impl Lowering<'_> {
    pub(super) fn emit_loop(
        &mut self,
        Step { mut range, body, end }: Step,
        states: Vec<State>,
        span: Span,
    ) {
        let unmasked = range;
        let is_faultless = self.is_faultless();
        if range.is_open(&self.arena) {
            range.start = self.arena.select(is_faultless, range.start, range.end);
        } else {
            range.end = self.arena.select(is_faultless, range.end, range.start);
        }
        let exit = Some(end.breaks).filter(|&breaks| self.arena.truth(breaks) != Some(false));
        let mut fold = Fold { exit, ..Fold::new(range, states, body, self.options.order) };
        if self.arena.truth(end.returns) != Some(false) {
            let returns = self.add_state(&mut fold, "whether it returns", end.returns, span);
            self.flow.jumps_mut().into_iter().for_each(|jump| *jump = returns);
        }
        let stmt = Stmt::Fold(fold.clone());
        self.forget_written(&stmt);
        if self.arena.as_int(end.fault) == Some(0) {
            return self.block.push(stmt);
        }
        let (written, mut has_loops) = (stmt.writes(), false);
        each_stmt(&fold.body, &mut |inner| {
            has_loops |= inner.range().is_some() || matches!(inner, Stmt::Alloc(_))
        });
        let is_seen = written.iter().any(|&buffer| self.arguments.owner(buffer).is_some());
        let is_bounded = exit.is_none() && self.is_short(unmasked);
        let is_independent = !is_seen && tidy::is_independent(&mut self.arena, &fold);
        let checked = |this: &mut Self, fold| match (is_bounded && !is_seen, is_independent) {
            (true, true) => this.run_independently(fold, end.fault),
            (true, false) if !has_loops => this.run_on(fold, end.fault),
            _ => this.stop_at_fault(fold, end.fault, span),
        };
        let is_scatter = is_bounded && !written.is_empty() && !is_independent;
        let fault = match is_scatter.then(|| self.without_checks(&fold, end.fault)).flatten() {
            Some(plain) => self.either(plain, fold, checked),
            None => checked(self, fold),
        };
        self.add_fault(fault);
    }

    fn is_short(&mut self, range: Range) -> bool {
        let limit = self.arena.offset(range.start, SHORT_LOOP);
        let is_moderate =
            self.bounds.prover(&mut self.arena).interval(range.start).size() < 1 << 62;
        is_moderate && self.bounds.ensure(&mut self.arena, range.end, 0, limit).is_some()
    }

    /// A state that holds what the last step gave, or else zero. Its result is returned.
    fn add_state(&mut self, fold: &mut Fold, name: &str, next: ExprId, span: Span) -> ExprId {
        let [var, result] = [(); 2].map(|()| self.named_var(name, self.arena.ty(next), span));
        fold.states.push(State { var, seed: self.arena.zero_like(next), next, result });
        self.arena.var(result)
    }

    /// Runs every step, and gives the code of the first fault. As a minimum, that needs no order.
    fn run_on(&mut self, mut fold: Fold, fault: ExprId) -> ExprId {
        let none = self.arena.i64(1 << 62);
        let mut state = State::new(&mut self.arena, "the first fault", none);
        let formula = Formula::new(&mut self.arena);
        let (step, code) = (formula.var(fold.range.index) - fold.range.start, formula.term(fault));
        let key = (step << CODE_BITS | code.cast(Type::I64)).unless(code.equals(0), none);
        state.next = formula.term(state.next).min(key).id;
        let first = (formula.var(state.result) & ((1 << CODE_BITS) - 1)).cast(Type::I32).id;
        fold.states.push(state);
        self.block.push(Stmt::Fold(fold));
        first
    }

    /// Keeps the steps independent, by looking for faults in a loop of its own.
    fn run_independently(
        &mut self,
        Fold { range, mut body, order, .. }: Fold,
        mut fault: ExprId,
    ) -> ExprId {
        let defined = defined_in(&body);
        if self.arena.uses(fault, |var| defined.contains(&var)) {
            let (count, index) = (range.length(&mut self.arena), self.arena.var(range.index));
            let (codes, step) = (
                self.builder().alloc("faults", Type::I32, vec![count]),
                self.arena.sub(index, range.start),
            );
            body.push(Stmt::Store { buffer: codes, index: step, value: fault });
            fault = self.arena.load(codes, step);
        }
        self.block.push(Stmt::Parallel(Parallel { range, body }));
        let again = Range { index: self.arena.new_var_like(range.index), ..range };
        let index = self.arena.var(again.index);
        let fault = self.arena.substitute(fault, &[(range.index, index)]);
        self.run_on(Fold::new(again, Vec::new(), Block::new(), order), fault)
    }

    /// For a loop that stores at places which come from the data: tests all its indices first, and
    /// gives the loop as it is where none is bad or negative.
    fn without_checks(&mut self, fold: &Fold, fault: ExprId) -> Option<(ExprId, Fold)> {
        let (inner, nodes) = (defined_in(&fold.body), self.arena.nodes([fault]));
        let is_carried = |id| self.arena.uses(id, |var| inner.contains(&var) || fold.is_state(var));
        let checks: Vec<Checked> = nodes
            .iter()
            .filter_map(|id| self.checked.get(id))
            .copied()
            .filter(|it| !is_carried(it.holds))
            .collect();
        let (yes, mut done) = (self.arena.constant(true), Rewritten::new());
        checks
            .iter()
            .for_each(|check| done.extend([(check.holds, yes), (check.from_start, check.given)]));
        let left = self.arena.replace(fault, &mut done.clone());
        if self.arena.as_int(left) != Some(0) {
            return None;
        }
        let mut plain = [Stmt::Fold(fold.clone())];
        self.arena.replace_in(&mut plain, &mut done);
        let Some(Stmt::Fold(plain)) = self.arena.copy(&plain, &mut Rewritten::new()).pop() else {
            return None;
        };
        Some((self.are_all_good(fold.range, &checks), plain))
    }

    fn are_all_good(&mut self, range: Range, checks: &[Checked]) -> ExprId {
        let (zero, index) = (self.arena.i64(0), self.arena.new_var("step", Type::I64));
        let mut signs = State::new(&mut self.arena, "the test of the indices", zero);
        let formula = Formula::new(&mut self.arena);
        // An index is good if neither it nor the room after it is negative.
        let terms =
            checks.iter().map(|check| (formula.term(check.length) - 1 - check.given) | check.given);
        let (next, are_good) = (
            terms.fold(formula.term(signs.next), |all, term| all | term).id,
            formula.var(signs.result).ge(0).id,
        );
        let step = self.arena.var(index);
        signs.next = self.arena.substitute(next, &[(range.index, step)]);
        self.block.push(Stmt::Fold(Fold::new(
            Range { index, ..range },
            vec![signs],
            Block::new(),
            self.options.order,
        )));
        are_good
    }

    /// Runs the `plain` loop where it can, and else the one that `checked` writes for the fold.
    fn either(
        &mut self,
        (condition, plain): (ExprId, Fold),
        mut fold: Fold,
        checked: impl FnOnce(&mut Self, Fold) -> ExprId,
    ) -> ExprId {
        let mut results = Vec::new();
        for (state, fast) in fold.states.iter_mut().zip(&plain.states) {
            let var = std::mem::replace(&mut state.result, self.arena.new_var_like(fast.result));
            results.push(Join {
                var,
                then: self.arena.var(fast.result),
                otherwise: self.arena.var(state.result),
            });
        }
        let outer = std::mem::take(&mut self.block);
        let (fault, var) = (checked(self, fold), self.arena.new_var("fault", Type::I32));
        results.push(Join { var, then: self.arena.zero_like(fault), otherwise: fault });
        let otherwise = std::mem::replace(&mut self.block, outer);
        self.block.push(Stmt::If { condition, then: vec![Stmt::Fold(plain)], otherwise, results });
        self.arena.var(var)
    }

    fn stop_at_fault(&mut self, mut fold: Fold, fault: ExprId, span: Span) -> ExprId {
        let (first, has_fault) = (
            self.add_state(&mut fold, "the first fault", fault, span),
            self.arena.cast(Type::Bool, fault),
        );
        fold.exit = Some(fold.exit.map_or(has_fault, |exit| self.arena.or(exit, has_fault)));
        self.block.push(Stmt::Fold(fold));
        first
    }
}
