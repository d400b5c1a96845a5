//! Writing expressions as formulas: `(x * x + 1.0).sqrt()`.

use crate::{Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Type, UnaryOp, Value, VarId};
use std::cell::RefCell;
use std::ops;

/// Lends an arena to [`Term`]s.
pub struct Formula<'a>(RefCell<&'a mut Arena>);

/// An expression with Rust's operators. A number beside it takes its type.
#[derive(Clone, Copy)]
pub struct Term<'f, 'a> {
    formula: &'f Formula<'a>,
    pub id: ExprId,
}

impl<'a> Formula<'a> {
    pub fn new(arena: &'a mut Arena) -> Formula<'a> {
        Formula(RefCell::new(arena))
    }

    pub fn term(&self, id: ExprId) -> Term<'_, 'a> {
        Term { formula: self, id }
    }

    pub fn constant(&self, value: impl Into<Value>) -> Term<'_, 'a> {
        self.make(Expr::Const(value.into()))
    }

    pub fn var(&self, var: VarId) -> Term<'_, 'a> {
        self.make(Expr::Var(var))
    }

    fn make(&self, expr: Expr) -> Term<'_, 'a> {
        let id = self.0.borrow_mut().make(expr);
        self.term(id)
    }
}

/// What may stand beside a [`Term`]: another, an [`ExprId`], or a number.
pub trait Operand {
    fn beside(self, term: Term) -> ExprId;
}

impl Operand for Term<'_, '_> {
    fn beside(self, _: Term) -> ExprId {
        self.id
    }
}

impl Operand for ExprId {
    fn beside(self, _: Term) -> ExprId {
        self
    }
}

impl Operand for f64 {
    fn beside(self, term: Term) -> ExprId {
        term.formula.constant(Value::float(term.ty(), self)).id
    }
}

impl Operand for i64 {
    fn beside(self, term: Term) -> ExprId {
        term.formula.constant(Value::int(term.ty(), self)).id
    }
}

impl Term<'_, '_> {
    pub fn ty(self) -> Type {
        self.formula.0.borrow().ty(self.id)
    }

    pub fn as_const(self) -> Option<Value> {
        self.formula.0.borrow().as_const(self.id)
    }

    /// This term, which formulas for people will show as a call.
    pub(crate) fn called(self, name: &'static str, arguments: &[Self]) -> Self {
        let arguments = arguments.iter().map(|argument| argument.id).collect();
        self.formula.0.borrow_mut().label(self.id, name, arguments);
        self
    }

    /// `operand` as a term; a number takes this term's type.
    pub fn like(self, operand: impl Operand) -> Self {
        self.formula.term(operand.beside(self))
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.formula.make(Expr::Unary(op, self.id))
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand) -> Self {
        self.formula.make(Expr::Binary(op, self.id, other.beside(self)))
    }

    pub fn compare(self, op: CompareOp, other: impl Operand) -> Self {
        self.formula.make(Expr::Compare(op, self.id, other.beside(self)))
    }

    pub fn cast(self, to: Type) -> Self {
        self.formula.make(Expr::Cast(to, self.id))
    }

    pub fn bitcast(self, to: Type) -> Self {
        self.formula.make(Expr::Bitcast(to, self.id))
    }

    /// The element of `buffer` at this index.
    pub fn load_from(self, buffer: BufferId) -> Self {
        self.formula.make(Expr::Load(buffer, self.id))
    }

    /// The entry at this index of a table of constants, which is made once.
    pub fn look_up(self, name: &str, values: Vec<Value>) -> Self {
        let mut arena = self.formula.0.borrow_mut();
        let (ty, shape) = (values[0].ty(), vec![arena.constant(values.len() as i64)]);
        let role = crate::Role::Table(values);
        let known = arena.buffers().find(|(_, buffer)| buffer.role == role).map(|(id, _)| id);
        let table = known.unwrap_or_else(|| arena.new_buffer(name, ty, shape, role));
        drop(arena);
        self.load_from(table)
    }

    /// `then` where this condition holds, else `otherwise`.
    pub fn select(self, then: Self, otherwise: impl Operand) -> Self {
        self.formula.make(Expr::Select(self.id, then.id, otherwise.beside(then)))
    }

    /// This value, except that it is `other` where `condition` holds.
    pub fn unless(self, condition: Self, other: impl Operand) -> Self {
        condition.select(self.like(other), self)
    }

    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    pub fn min(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Min, other)
    }

    pub fn max(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Max, other)
    }

    pub fn equals(self, other: impl Operand) -> Self {
        self.compare(CompareOp::Eq, other)
    }

    pub fn differs(self, other: impl Operand) -> Self {
        self.compare(CompareOp::Ne, other)
    }

    pub fn lt(self, other: impl Operand) -> Self {
        self.compare(CompareOp::Lt, other)
    }

    pub fn le(self, other: impl Operand) -> Self {
        self.compare(CompareOp::Le, other)
    }

    pub fn gt(self, other: impl Operand) -> Self {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand) -> Self {
        self.like(other).le(self)
    }

    pub fn is_nan(self) -> Self {
        self.differs(self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<O: Operand> ops::$name<O> for Term<'_, '_> {
            type Output = Self;
            fn $method(self, other: O) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
);

impl ops::Neg for Term<'_, '_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl ops::Not for Term<'_, '_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
