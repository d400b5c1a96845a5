//! Short names for the expressions that lowering makes most.

use foldwork_ir::{Arena, BinaryOp, CompareOp, ExprId, Type, UnaryOp};

macro_rules! shorthand {
    ($($name:ident => $make:ident($op:expr),)*) => {
        pub(crate) trait Shorthand {
            $(fn $name(&mut self, a: ExprId, b: ExprId) -> ExprId;)*
            fn not(&mut self, a: ExprId) -> ExprId;
            fn i64(&mut self, n: i64) -> ExprId;
            fn offset(&mut self, a: ExprId, n: i64) -> ExprId;
            fn zero_like(&mut self, a: ExprId) -> ExprId;
            fn is_zero(&mut self, a: ExprId) -> ExprId;
            /// The truth of a constant.
            fn truth(&self, a: ExprId) -> Option<bool>;
        }

        impl Shorthand for Arena {
            $(fn $name(&mut self, a: ExprId, b: ExprId) -> ExprId {
                self.$make($op, a, b)
            })*

            fn not(&mut self, a: ExprId) -> ExprId {
                self.unary(UnaryOp::Not, a)
            }

            fn i64(&mut self, n: i64) -> ExprId {
                self.int(Type::I64, n)
            }

            fn offset(&mut self, a: ExprId, n: i64) -> ExprId {
                let n = self.int(self.ty(a), n);
                self.add(a, n)
            }

            fn zero_like(&mut self, a: ExprId) -> ExprId {
                self.int(self.ty(a), 0)
            }

            fn is_zero(&mut self, a: ExprId) -> ExprId {
                let is_set = self.cast(Type::Bool, a);
                self.not(is_set)
            }

            fn truth(&self, a: ExprId) -> Option<bool> {
                self.as_const(a).map(|value| value.is_true())
            }
        }
    };
}

shorthand! {
    add => binary(BinaryOp::Add),
    sub => binary(BinaryOp::Sub),
    mul => binary(BinaryOp::Mul),
    least => binary(BinaryOp::Min),
    greatest => binary(BinaryOp::Max),
    and => binary(BinaryOp::And),
    or => binary(BinaryOp::Or),
    less => compare(CompareOp::Lt),
    at_most => compare(CompareOp::Le),
    equal => compare(CompareOp::Eq),
}
