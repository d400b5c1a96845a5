//! Statements.

use super::branch::RESULT;
use super::value::Value;
use super::{Lowering, Outcome, error, error_with};
use crate::shorthand::Shorthand;
use crate::syntax::{Expr, ExprKind, Operator, Stmt, StmtKind};
use foldwork_diagnostic::Span;

impl Lowering<'_> {
    pub(super) fn statements(&mut self, block: &[Stmt]) -> Outcome<()> {
        for (n, stmt) in block.iter().enumerate() {
            self.statement(stmt)?;
            if self.arena.truth(self.flow.skips) != Some(false) && n + 1 < block.len() {
                return self.unless_skipped(|this| this.statements(&block[n + 1..]));
            }
        }
        Ok(())
    }

    /// Lowers what runs only where no jump has been taken.
    pub(super) fn unless_skipped(
        &mut self,
        mut rest: impl FnMut(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let skips = self.flow.skips;
        self.branch(skips, |this, is_skipped| {
            let truth = this.arena.constant(is_skipped);
            this.flow
                .jumps_mut()
                .into_iter()
                .filter(|jump| !is_skipped || **jump == skips)
                .for_each(|jump| *jump = truth);
            if is_skipped {
                return Ok(());
            }
            this.flow.variables.remove(RESULT);
            rest(this)
        })
    }

    /// Sets that many of the flags: 1 for `continue`, 2 for `break`, and 3 for `return`.
    pub(super) fn jump(&mut self, flags: usize) {
        let yes = self.arena.constant(true);
        self.flow.jumps_mut().into_iter().take(flags).for_each(|flag| *flag = yes);
    }

    fn statement(&mut self, stmt: &Stmt) -> Outcome<()> {
        self.spend(stmt.span)?;
        match &stmt.kind {
            StmtKind::Assign(targets, value) => {
                let mut names = Vec::new();
                name_values(&targets[0], value, &mut names);
                self.results.names.extend(names);
                let value = self.expression(value)?;
                targets.iter().try_for_each(|target| self.assign(target, value.clone()))?;
            }
            StmtKind::Update(target, op, value) => self.update(target, *op, value)?,
            StmtKind::If(test, then, otherwise) => {
                let condition = self.condition(test)?;
                self.branch(condition, |this, holds| {
                    this.statements(if holds { then } else { otherwise })
                })?;
            }
            StmtKind::Loop(each) => self.repeat(each, stmt.span)?,
            StmtKind::Continue => self.jump(1),
            StmtKind::Break => self.jump(2),
            StmtKind::Return(value) => {
                let result = self.expression(value)?;
                let result = if self.frames.len() == 1 {
                    self.hand_over(result, value.span)?
                } else {
                    result
                };
                self.assign_name(RESULT, result);
                self.jump(3);
            }
            StmtKind::Raise(exception) => {
                let never = self.arena.constant(false);
                self.record(never, exception, true, stmt.span);
                self.jump(3);
            }
            StmtKind::Check(test, exception) => {
                let holds = self.condition(test)?;
                self.record(holds, exception, true, stmt.span);
            }
            StmtKind::Evaluate(value) => drop(self.expression(value)?),
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Outcome<()> {
        match &target.kind {
            ExprKind::Name(_) if matches!(&value, Value::Sequence(sequence) if sequence.is_used_up()) => {
                error_with(
                    target.span,
                    "an iterator cannot be kept in a variable",
                    "write it in the `for`",
                )
            }
            ExprKind::Name(name) => {
                self.assign_name(name, value);
                Ok(())
            }
            ExprKind::Tuple(targets) => {
                let items = self.unpack(value, targets.len(), target.span)?;
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item))
            }
            ExprKind::Subscript(array, index) => {
                let place = self.place(array, index)?;
                self.store_value(place, value, target.span)
            }
            _ => error(target.span, "this cannot be assigned to"),
        }
    }

    fn update(&mut self, target: &Expr, op: Operator, value: &Expr) -> Outcome<()> {
        let place = match &target.kind {
            ExprKind::Subscript(array, index) => Some(self.place(array, index)?),
            _ => None,
        };
        let old = match &place {
            Some(place) => self.element_or_view(place.clone()),
            None => self.expression(target)?,
        };
        let (old, operand) = (self.number(old, target.span)?, self.number_of(value)?);
        let new = self.binary(op, old, operand, target.span.to(value.span))?.into();
        match place {
            Some(place) => self.store_value(place, new, target.span),
            None => self.assign(target, new),
        }
    }
}

/// The calls whose values go straight to variables, after which a new array is named.
fn name_values(target: &Expr, value: &Expr, names: &mut Vec<(Span, String)>) {
    match (&target.kind, &value.kind) {
        (ExprKind::Name(name), ExprKind::Call(..)) => names.push((value.span, name.clone())),
        (ExprKind::Tuple(targets), ExprKind::Tuple(values)) => {
            targets
                .iter()
                .zip(values)
                .for_each(|(target, value)| name_values(target, value, names));
        }
        _ => {}
    }
}
