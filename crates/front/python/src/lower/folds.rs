//! A lowered loop as a fold, which has an exit only if a step can leave it; and what it does about
//! the faults of its steps.

use super::Lowering;
use super::branch::Flow;
use crate::shorthand::Shorthand;
use crate::tidy;
use foldwork_diagnostic::Span;
use foldwork_ir::{
    Block, ExprId, Fold, Formula, Parallel, Range, State, Stmt, Type, defined_in, each_stmt,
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
        let checked = |this: &mut Self, fold, fault| match (is_bounded && !is_seen, is_independent)
        {
            _ if this.arena.as_int(fault) == Some(0) => {
                this.block.push(Stmt::Fold(fold));
                fault
            }
            (true, true) => this.run_independently(fold, fault),
            (true, false) if !has_loops => this.run_on(fold, fault),
            _ => this.stop_at_fault(fold, fault, span),
        };
        let is_scatter =
            is_bounded && !written.is_empty() && !is_independent && !self.options.is_streamed;
        let plain = if has_loops { None } else { self.without_steady_checks(&fold, end.fault) };
        let plain = plain.or_else(|| is_scatter.then(|| self.without_checks(&fold, end.fault))?);
        let fault = match plain {
            Some(plain) => self.either(plain, fold, end.fault, checked),
            None => checked(self, fold, end.fault),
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

    /// Runs every step, and gives the code of the first fault. Where the steps can be looked at again,
    /// they first only say whether there is one.
    fn run_on(&mut self, mut fold: Fold, fault: ExprId) -> ExprId {
        let (inner, written) = (defined_in(&fold.body), Stmt::Fold(fold.clone()).writes());
        let Range { start, end, .. } = fold.range;
        let loads = self.arena.loads(&self.arena.nodes([fault, start, end]));
        if self.nesting.blocks > 0
            || self.options.is_streamed
            || self.arena.uses(fault, |var| inner.contains(&var) || fold.is_state(var))
            || loads.iter().any(|(buffer, _)| written.contains(buffer))
        {
            return self.first_fault(fold, fault);
        }
        let (yes, is_none) = (self.arena.constant(true), self.is_none(fault));
        let mut state = State::new(&mut self.arena, "whether all is well", yes);
        state.next = self.arena.and(state.next, is_none);
        let (again, fault) = self.again(&fold, fault);
        fold.states.push(state);
        self.block.push(Stmt::Fold(fold));

        let outer = std::mem::take(&mut self.block);
        let first = self.first_fault(again, fault);
        let search = std::mem::replace(&mut self.block, outer);
        let (is_well, none) = (self.arena.var(state.result), self.arena.zero_like(first));
        self.builder().branch(is_well, (Block::new(), vec![none]), (search, vec![first]))[0]
    }

    /// An empty fold over the same steps, and the fault in terms of its index.
    fn again(&mut self, fold: &Fold, fault: ExprId) -> (Fold, ExprId) {
        let again = Range { index: self.arena.new_var_like(fold.range.index), ..fold.range };
        let index = self.arena.var(again.index);
        let fault = self.arena.substitute(fault, &[(fold.range.index, index)]);
        (Fold::new(again, Vec::new(), Block::new(), fold.order), fault)
    }

    /// The same as a minimum, which needs no order.
    fn first_fault(&mut self, mut fold: Fold, fault: ExprId) -> ExprId {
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
    fn run_independently(&mut self, mut fold: Fold, mut fault: ExprId) -> ExprId {
        let (range, mut body) = (fold.range, std::mem::take(&mut fold.body));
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
        let (again, fault) = self.again(&fold, fault);
        self.run_on(again, fault)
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
