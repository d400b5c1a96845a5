//! Expressions, and their truth.

use super::value::{Number, Value};
use super::{Lowering, Outcome, error, error_with};
use crate::Kind;
use crate::shorthand::Shorthand;
use crate::syntax::{BoolOp, CmpOp, Expr, ExprKind, UnaryOp};
use foldwork_diagnostic::Span;
use foldwork_ir::{ExprId, Type};

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Outcome<Value> {
        self.spend(expr.span)?;
        let span = expr.span;
        let value = match &expr.kind {
            ExprKind::Number(value) => self.constant(*value, Kind::weak(value.ty())).into(),
            ExprKind::Text(text) => Value::Text(text.clone()),
            ExprKind::None => Value::None,
            ExprKind::Imported(path) => self.imported(path),
            ExprKind::Name(name) => self.name(name, span)?,
            ExprKind::Attribute(owner, name) => {
                let owner = self.expression(owner)?;
                self.attribute(owner, name, span)?
            }
            ExprKind::Subscript(owner, index) => self.subscript(owner, index)?,
            ExprKind::Slice(_) => return error(span, "a slice must be a subscript"),
            ExprKind::Tuple(items) => Value::Tuple(
                items.iter().map(|item| self.expression(item)).collect::<Outcome<_>>()?,
            ),
            ExprKind::Unary(UnaryOp::Not, _) => {
                Number { id: self.condition(expr)?, kind: Kind::BOOL }.into()
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.number_of(operand)?;
                self.unary(*op, operand, span)?.into()
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.number_of(left)?, self.number_of(right)?);
                self.binary(*op, left, right, span)?.into()
            }
            ExprKind::Compare(first, rest) => {
                let first = self.expression(first)?;
                self.chain(first, rest, span)?.into()
            }
            ExprKind::Logic(op, left, right) => self.logic(*op, left, right)?,
            ExprKind::Conditional(parts) => {
                let condition = self.condition(&parts[0])?;
                self.choose(condition, |this, holds| {
                    this.expression(&parts[if holds { 1 } else { 2 }])
                })?
            }
            ExprKind::Call(callee, positional, named) => {
                self.call(callee, positional, named, span)?
            }
        };
        match value {
            Value::Unusable(what) => error(span, format!("this is {what}")),
            value => self.spend(span).map(|()| value),
        }
    }

    pub(super) fn number_of(&mut self, expr: &Expr) -> Outcome<Number> {
        let value = self.expression(expr)?;
        self.number(value, expr.span)
    }

    pub(super) fn number(&self, value: Value, span: Span) -> Outcome<Number> {
        let message = || format!("expected a number, but this is {}", value.describe());
        match value {
            Value::Number(number) => Ok(number),
            Value::Array(_) => error_with(
                span,
                message(),
                "operations on whole arrays are not compiled: write the loop over the elements",
            ),
            _ => error(span, message()),
        }
    }

    /// An `i64`, to count or to index with. An unsigned number beyond its range is its greatest.
    pub(super) fn integer(&mut self, value: Value, span: Span) -> Outcome<ExprId> {
        let Number { mut id, kind } = self.number(value.clone(), span)?;
        if kind.is_float() {
            return error_with(
                span,
                format!("expected an integer, but this is {}", value.describe()),
                "convert it with `int(...)`, or divide with `//`",
            );
        }
        if kind.dtype == Type::U64 {
            let greatest = self.arena.int(Type::U64, i64::MAX);
            id = self.arena.least(id, greatest);
        }
        Ok(self.arena.cast(Type::I64, id))
    }

    /// The truth of an expression, whose value is not needed.
    pub(super) fn condition(&mut self, expr: &Expr) -> Outcome<ExprId> {
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                self.condition(operand).map(|holds| self.arena.not(holds))
            }
            ExprKind::Logic(op, left, right) => {
                let left = self.condition(left)?;
                self.short_circuit(*op, left, |this| this.condition(right))
            }
            _ => {
                let value = self.expression(expr)?;
                self.truth(value, expr.span)
            }
        }
    }

    pub(super) fn truth(&mut self, value: Value, span: Span) -> Outcome<ExprId> {
        match value {
            Value::None => Ok(self.arena.constant(false)),
            Value::Tuple(items) => Ok(self.arena.constant(!items.is_empty())),
            Value::Array(_) => error_with(
                span,
                "an array is neither true nor false",
                "test its `.size`, or its elements in a loop",
            ),
            other => self.number(other, span).map(|number| self.arena.cast(Type::Bool, number.id)),
        }
    }

    /// `left and right`, or `left or right`, in a form that shows what each says about integers.
    fn short_circuit(
        &mut self,
        op: BoolOp,
        left: ExprId,
        mut right: impl FnMut(&mut Self) -> Outcome<ExprId>,
    ) -> Outcome<ExprId> {
        let is_and = op == BoolOp::And;
        let both = self.choose(left, |this, holds| {
            let id = if holds == is_and { right(this)? } else { this.arena.constant(holds) };
            Ok(Number { id, kind: Kind::BOOL }.into())
        })?;
        let both = both.parts()[0];
        Ok(match self.arena.as_var(both) {
            None => both,
            Some(_) if is_and => self.arena.and(left, both),
            Some(_) => self.arena.or(left, both),
        })
    }

    fn logic(&mut self, op: BoolOp, left: &Expr, right: &Expr) -> Outcome<Value> {
        let (first, is_and) = (self.expression(left)?, op == BoolOp::And);
        let truth = self.truth(first.clone(), left.span)?;
        self.choose(truth, |this, holds| match first {
            _ if holds == is_and => this.expression(right),
            Value::Number(Number { kind, .. }) if kind.is_bool() => {
                Ok(this.constant(holds.into(), kind).into())
            }
            _ => Ok(first.clone()),
        })
    }

    fn chain(&mut self, left: Value, rest: &[(CmpOp, Expr)], span: Span) -> Outcome<Number> {
        let right = self.expression(&rest[0].1)?;
        let Number { id, mut kind } = self.relation(rest[0].0, &left, &right, span)?;
        if rest.len() == 1 {
            return Ok(Number { id, kind });
        }
        let id = self.short_circuit(BoolOp::And, id, |this| {
            let later = this.chain(right.clone(), &rest[1..], span)?;
            kind = kind.join(later.kind);
            Ok(later.id)
        })?;
        Ok(Number { id, kind })
    }

    fn relation(&mut self, op: CmpOp, left: &Value, right: &Value, span: Span) -> Outcome<Number> {
        let id = match (op, left, right) {
            (CmpOp::IsNot | CmpOp::NotIn, ..)
            | (CmpOp::NotEq, Value::Tuple(_) | Value::Text(_) | Value::DType(_), _) => {
                let opposite = self.relation(op.negate(), left, right, span)?;
                self.arena.not(opposite.id)
            }
            (CmpOp::Is, Value::None, _)
            | (CmpOp::Is, _, Value::None)
            | (CmpOp::Eq, Value::Text(_), Value::Text(_)) => self.arena.constant(left == right),
            (CmpOp::Is, ..) => {
                return error_with(span, "`is` can be compiled only beside `None`", "write `==`");
            }
            (CmpOp::Eq, Value::DType(dtype), _) => {
                self.dtype(right, span).map(|other| self.arena.constant(*dtype == other))?
            }
            (CmpOp::Eq, Value::Tuple(a), Value::Tuple(b)) => {
                let mut all = self.arena.constant(a.len() == b.len());
                for (a, b) in a.iter().zip(b) {
                    let same = self.relation(op, a, b, span)?.id;
                    all = self.arena.and(all, same);
                }
                all
            }
            (CmpOp::In, _, Value::Tuple(items)) => {
                let mut any = self.arena.constant(false);
                for item in items {
                    let same = self.relation(CmpOp::Eq, left, item, span)?.id;
                    any = self.arena.or(any, same);
                }
                any
            }
            (CmpOp::In, ..) => {
                return error_with(
                    span,
                    "`in` can be compiled only for a tuple",
                    "write the search as a `for` loop",
                );
            }
            _ => {
                let (left, right) =
                    (self.number(left.clone(), span)?, self.number(right.clone(), span)?);
                return Ok(self.compare(op, left, right));
            }
        };
        Ok(Number { id, kind: Kind::BOOL })
    }
}
