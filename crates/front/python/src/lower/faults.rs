//! Exceptions.
//!
//! A check that fails records its code in [`Flow::fault`](super::Flow), if it is the first, and the
//! code runs on with a harmless value in hand. What could do harm waits on there being no fault:
//! a store to an argument, and a loop. Back in the kernel's own block, the code becomes a `Require`.

use super::Lowering;
use crate::Fault;
use crate::shorthand::Shorthand;
use crate::syntax::Exception;
use foldwork_diagnostic::Span;
use foldwork_ir::{Expr, ExprId, Requirement, Stmt, Type};
use std::sync::Arc;

impl Lowering<'_> {
    /// One of the checks that Python makes of its own accord.
    pub(super) fn check(&mut self, holds: ExprId, class: &str, message: &str, span: Span) {
        self.record(
            holds,
            &Exception { class: class.into(), message: message.into() },
            false,
            span,
        );
    }

    pub(super) fn record(
        &mut self,
        holds: ExprId,
        exception: &Exception,
        is_explicit: bool,
        span: Span,
    ) {
        if self.arena.truth(holds) == Some(true) {
            return;
        }
        let (Exception { class, message }, source) = (exception, &self.function().scope.source);
        let (line, column) = (
            source.line_of(span),
            span.start - source.text()[..span.start].rfind('\n').map_or(0, |at| at + 1),
        );
        let requirement = format!(
            "no {class} in {}, at line {line}, column {}: {message}",
            self.function().name,
            column + 1
        );
        let fault = Fault {
            requirement,
            class: class.clone(),
            message: message.clone(),
            is_explicit,
            function: self.frame().function,
            source: Arc::clone(source),
            span,
        };
        if self.nesting.blocks == 0 {
            self.block.push(Stmt::Require(Requirement {
                condition: holds,
                text: fault.requirement.clone(),
            }));
            self.bounds.prover(&mut self.arena).suppose(holds, true, false);
            self.bounds.settle();
            self.faults.push(fault);
            self.required = self.faults.len();
        } else {
            self.faults.push(fault);
            let [none, code] =
                [0, self.faults.len()].map(|code| self.arena.int(Type::I32, code as i64));
            let new = self.arena.select(holds, none, code);
            self.add_fault(new);
        }
    }

    /// Takes on a code, or 0, unless there has been a fault already.
    pub(super) fn add_fault(&mut self, new: ExprId) {
        let is_first = self.is_faultless();
        self.flow.fault = match self.arena.as_int(new) {
            Some(0) => self.flow.fault,
            _ => self.arena.select(is_first, new, self.flow.fault),
        };
    }

    pub(super) fn is_faultless(&mut self) -> ExprId {
        // Each check is a `select` of a constant, and their conditions are cheaper than their codes.
        let (mut fault, mut all) = (self.flow.fault, self.arena.constant(true));
        while let Expr::Select(holds, then, otherwise) = self.arena[fault] {
            let is_code = |id| self.arena.as_int(id).is_some_and(|code| code != 0);
            let (passes, rest) = match (is_code(then), is_code(otherwise)) {
                (_, true) => (holds, then),
                (true, _) => (self.arena.not(holds), otherwise),
                _ => break,
            };
            (fault, all) = (rest, self.arena.and(all, passes));
        }
        let is_zero = self.arena.is_zero(fault);
        self.arena.and(all, is_zero)
    }

    /// After a loop or a branch of the kernel's own block, ends the call if it had a fault.
    pub(super) fn raise_at_top(&mut self) {
        if self.nesting.blocks > 0 {
            return;
        }
        let fault = std::mem::replace(&mut self.flow.fault, self.arena.int(Type::I32, 0));
        for n in self.required..self.faults.len() {
            let code = self.arena.int(Type::I32, n as i64 + 1);
            let is_raised = self.arena.equal(fault, code);
            let (condition, text) = (self.arena.not(is_raised), self.faults[n].requirement.clone());
            self.block.push(Stmt::Require(Requirement { condition, text }));
        }
        self.required = self.faults.len();
    }
}
