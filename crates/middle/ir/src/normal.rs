//! Making expressions. Each is normalised as it is made, by rules that never change a result's bits:
//! constants are folded, a constant operand goes on the right, and identities are dropped.

use crate::{Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Type, UnaryOp, Value, VarId};

impl Arena {
    /// The normal form of `expr`.
    ///
    /// # Panics
    /// If the operands' types do not suit it, which is a fault of the caller and never of its input.
    pub fn make(&mut self, expr: Expr) -> ExprId {
        let Some(ty) = self.type_of(expr) else {
            let types: Vec<Type> = expr.operands().map(|operand| self.ty(operand)).collect();
            panic!("{expr:?} cannot take operands of types {types:?}");
        };
        if let Some(value) = expr
            .apply(|operand| self.as_const(operand))
            .filter(|_| !matches!(expr, Expr::Select(..) | Expr::Subscript(..)))
        {
            return self.intern(Expr::Const(value), ty);
        }
        let expr = self.with_ordered_operands(expr);
        let simpler = match expr {
            Expr::Unary(op, a) => self.simplify_unary(op, a),
            Expr::Binary(op, a, b) => self.simplify_binary(op, a, b),
            Expr::Compare(op, a, b) => self.simplify_compare(op, a, b),
            Expr::Select(c, a, b) => self.simplify_select(c, a, b),
            Expr::Cast(to, a) => self.simplify_cast(to, a),
            Expr::Bitcast(to, a) => self.simplify_bitcast(to, a),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(expr, ty))
    }

    pub fn constant(&mut self, value: impl Into<Value>) -> ExprId {
        self.make(Expr::Const(value.into()))
    }

    pub fn int(&mut self, ty: Type, n: i64) -> ExprId {
        self.constant(Value::int(ty, n))
    }

    pub fn float(&mut self, ty: Type, x: f64) -> ExprId {
        self.constant(Value::float(ty, x))
    }

    pub fn var(&mut self, var: VarId) -> ExprId {
        self.make(Expr::Var(var))
    }

    pub fn load(&mut self, buffer: BufferId, index: ExprId) -> ExprId {
        self.make(Expr::Load(buffer, index))
    }

    pub fn unary(&mut self, op: UnaryOp, a: ExprId) -> ExprId {
        self.make(Expr::Unary(op, a))
    }

    pub fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> ExprId {
        self.make(Expr::Binary(op, a, b))
    }

    pub fn compare(&mut self, op: CompareOp, a: ExprId, b: ExprId) -> ExprId {
        self.make(Expr::Compare(op, a, b))
    }

    pub fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.make(Expr::Select(condition, then, otherwise))
    }

    pub fn cast(&mut self, to: Type, a: ExprId) -> ExprId {
        self.make(Expr::Cast(to, a))
    }

    pub fn bitcast(&mut self, to: Type, a: ExprId) -> ExprId {
        self.make(Expr::Bitcast(to, a))
    }

    fn with_ordered_operands(&self, expr: Expr) -> Expr {
        let rank = |id| (self.as_const(id).is_some(), id);
        match expr {
            Expr::Binary(op, a, b) if op.commutes() && rank(a) > rank(b) => Expr::Binary(op, b, a),
            Expr::Compare(op @ (CompareOp::Eq | CompareOp::Ne), a, b) if rank(a) > rank(b) => {
                Expr::Compare(op, b, a)
            }
            _ => expr,
        }
    }

    /// The truth value that `id` holds as the number 0 or 1.
    fn as_flag(&self, id: ExprId) -> Option<ExprId> {
        match self[id] {
            Expr::Cast(_, flag) if self.ty(flag) == Type::Bool => Some(flag),
            _ => None,
        }
    }

    fn is(&self, id: ExprId, n: i64) -> bool {
        self.as_const(id) == Some(Value::int(self.ty(id), n))
    }

    fn simplify_unary(&mut self, op: UnaryOp, a: ExprId) -> Option<ExprId> {
        use UnaryOp::*;
        match (op, self[a]) {
            (Neg, Expr::Unary(Neg, x)) | (Not, Expr::Unary(Not, x)) => Some(x),
            (Abs, Expr::Unary(Abs, _)) => Some(a),
            (Abs, _) if self.ty(a) == self.ty(a).unsigned() => Some(a),
            (Abs, Expr::Unary(Neg, x)) => Some(self.unary(Abs, x)),
            _ => None,
        }
    }

    fn simplify_binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Option<ExprId> {
        use BinaryOp::*;
        let ty = self.ty(a);
        if self.as_const(b).is_some_and(|value| Some(value) == op.identity(ty)) {
            return Some(a);
        }
        match (op, self[a], self[b]) {
            (Sub | Shl | Shr, ..) if self.is(b, 0) => Some(a),
            (Div, ..) if self.is(b, 1) => Some(a),
            (Min | Max | Minimum | Maximum | And | Or, ..) if a == b => Some(a),
            (Sub, Expr::Const(zero), _) if Some(zero) == Add.identity(ty) => {
                Some(self.unary(UnaryOp::Neg, b))
            }
            (Sub, _, Expr::Unary(UnaryOp::Neg, x)) => Some(self.binary(Add, a, x)),
            (Add, _, Expr::Unary(UnaryOp::Neg, x)) => Some(self.binary(Sub, a, x)),
            (Add, Expr::Unary(UnaryOp::Neg, x), _) => Some(self.binary(Sub, b, x)),
            _ if ty.is_float() => self.simplify_flags(op, a, b),
            _ => self.simplify_flags(op, a, b).or_else(|| self.simplify_ints(op, a, b)),
        }
    }

    /// Logic spelled as arithmetic on 0 and 1.
    fn simplify_flags(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Option<ExprId> {
        use BinaryOp::*;
        let flag = match (op, self.as_flag(a), self.as_flag(b)?) {
            (Sub, None, q) if self.is(a, 1) => self.unary(UnaryOp::Not, q),
            (Mul | Min | And, Some(p), q) => self.binary(And, p, q),
            (Max | Or, Some(p), q) => self.binary(Or, p, q),
            _ => return None,
        };
        Some(self.cast(self.ty(a), flag))
    }

    fn simplify_ints(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Option<ExprId> {
        use BinaryOp::*;
        let ty = self.ty(a);
        match (op, self[a], self.as_const(b)) {
            (Mul | And, ..) if self.is(b, 0) => Some(b),
            (Or, ..) if self.is(b, -1) => Some(b),
            (Sub | Xor, ..) if a == b => Some(self.int(ty, 0)),
            (Sub, _, Some(c)) => {
                let negated = self.constant(UnaryOp::Neg.apply(c));
                Some(self.binary(Add, a, negated))
            }
            (_, Expr::Binary(inner, x, c), Some(_))
                if inner == op && op.commutes() && self.as_const(c).is_some() =>
            {
                let both = self.binary(op, c, b);
                Some(self.binary(op, x, both))
            }
            _ => None,
        }
    }

    fn simplify_compare(&mut self, op: CompareOp, a: ExprId, b: ExprId) -> Option<ExprId> {
        let ty = self.ty(a);
        if a == b && !ty.is_float() {
            return Some(self.constant(op.holds(Some(std::cmp::Ordering::Equal))));
        }
        if let Expr::Binary(BinaryOp::Add, p, q) = self[a]
            && let (Some(p), Some(q)) = (self.as_flag(p), self.as_flag(q))
            && op == CompareOp::Ne
            && self.is(b, 0)
        {
            return Some(self.binary(BinaryOp::Or, p, q));
        }
        let (flag, number) =
            [a, b].into_iter().find_map(|side| Some((self.as_flag(side)?, side)))?;
        let holds_at = |n| {
            let value =
                |side| if side == number { Some(Value::int(ty, n)) } else { self.as_const(side) };
            Some(op.apply(value(a)?, value(b)?))
        };
        let (set, clear) = (holds_at(1)?, holds_at(0)?);
        let (set, clear) = (self.constant(set), self.constant(clear));
        Some(self.select(flag, set, clear))
    }

    fn simplify_select(&mut self, c: ExprId, a: ExprId, b: ExprId) -> Option<ExprId> {
        let ty = self.ty(a);
        match (self[c], self[a], self[b]) {
            _ if a == b => Some(a),
            (Expr::Const(truth), ..) => Some(if truth.is_true() { a } else { b }),
            (Expr::Unary(UnaryOp::Not, p), ..) => Some(self.select(p, b, a)),
            (_, Expr::Select(p, x, _), _) if p == c => Some(self.select(c, x, b)),
            (_, _, Expr::Select(p, _, y)) if p == c => Some(self.select(c, a, y)),
            _ if self.is(a, 1) && self.is(b, 0) => Some(self.cast(ty, c)),
            _ if ty != Type::Bool => None,
            (_, Expr::Const(_), _) | (_, _, Expr::Const(_)) => {
                let not = self.unary(UnaryOp::Not, c);
                Some(match (self.as_const(a), self.as_const(b)) {
                    (Some(truth), _) if truth.is_true() => self.binary(BinaryOp::Or, c, b),
                    (Some(_), _) => self.binary(BinaryOp::And, not, b),
                    (_, Some(truth)) if truth.is_true() => self.binary(BinaryOp::Or, not, a),
                    _ => self.binary(BinaryOp::And, c, a),
                })
            }
            _ => None,
        }
    }

    fn simplify_cast(&mut self, to: Type, a: ExprId) -> Option<ExprId> {
        let from = self.ty(a);
        if to == from {
            return Some(a);
        }
        if to == Type::Bool {
            let zero = self.int(from, 0);
            return Some(self.compare(CompareOp::Ne, a, zero));
        }
        let Expr::Cast(_, x) = self[a] else { return None };
        let first = self.ty(x);
        let keeps_value = first == Type::Bool
            || (first.is_int() && from.is_int() && {
                let ((a, b), (c, d)) = (first.int_range(), from.int_range());
                c <= a && b <= d
            });
        let keeps_low_bits =
            first.is_int() && from.is_int() && to.is_int() && to.bits() <= from.bits();
        (keeps_value || keeps_low_bits).then(|| self.cast(to, x))
    }

    fn simplify_bitcast(&mut self, to: Type, a: ExprId) -> Option<ExprId> {
        match self[a] {
            _ if to.is_float() == self.ty(a).is_float() => Some(self.cast(to, a)),
            Expr::Bitcast(_, x) => Some(self.bitcast(to, x)),
            _ => None,
        }
    }
}
