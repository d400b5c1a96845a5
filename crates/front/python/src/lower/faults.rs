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
use foldwork_ir::{Expr, ExprId, Requirement, Rewritten, Stmt, Type};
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
        self.is_none(self.flow.fault)
    }

    /// Whether a code is 0. Each check is a `select` of a constant, and their conditions are cheaper than
    /// their codes.
    pub(super) fn is_none(&mut self, code: ExprId) -> ExprId {
        let is_other = |id| self.arena.ty(id) != Type::I32;
        let mut are_none = Rewritten::new();
        for id in self.arena.post_order([code], is_other) {
            let is_none = match self.arena[id] {
                Expr::Select(condition, a, b) => {
                    let (a, b) = (are_none[&a], are_none[&b]);
                    // Mostly it gives a later code where there is no earlier one.
                    if condition == b || self.arena.not(condition) == a {
                        self.arena.and(a, b)
                    } else {
                        self.arena.select(condition, a, b)
                    }
                }
                _ => self.arena.is_zero(id),
            };
            are_none.insert(id, is_none);
        }
        are_none[&code]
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
