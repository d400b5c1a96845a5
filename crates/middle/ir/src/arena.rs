//! Where expressions, variables and buffers live, and the handles that name them.

use crate::{BinaryOp, CompareOp, Span, Type, UnaryOp, Value};
use std::collections::HashMap;
use std::ops::Index;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// Handles count from 0 in order of creation, so that they can index side tables.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles!(ExprId, VarId, BufferId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Const(Value),
    Var(VarId),
    /// The target's vector length in units of 64 bits, as an `i64`. A target that has none needs
    /// [`Kernel::fix_vscale`](crate::Kernel::fix_vscale) first.
    VScale,
    /// The element at a row-major position, which is an `i32` or an `i64`.
    Load(BufferId, ExprId),
    /// The position `outer * extent + inner`, where `inner` is below `extent`. It keeps the
    /// subscripts of an access in sight, until a pass flattens it: see [`Arena::position`].
    Subscript(ExprId, ExprId, ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Compare(CompareOp, ExprId, ExprId),
    /// A condition, the value where it holds, and the value elsewhere.
    Select(ExprId, ExprId, ExprId),
    /// Converts the number, as [`Value::cast`] does. Never to `Bool`: that is a comparison.
    Cast(Type, ExprId),
    /// Reads the same bits as another type of the same size.
    Bitcast(Type, ExprId),
}

impl Expr {
    pub fn operands(self) -> impl DoubleEndedIterator<Item = ExprId> {
        let operands = match self {
            Expr::Const(_) | Expr::Var(_) | Expr::VScale => [None; 3],
            Expr::Load(_, a) | Expr::Unary(_, a) | Expr::Cast(_, a) | Expr::Bitcast(_, a) => {
                [Some(a), None, None]
            }
            Expr::Binary(_, a, b) | Expr::Compare(_, a, b) => [Some(a), Some(b), None],
            Expr::Select(c, a, b) | Expr::Subscript(c, a, b) => [Some(c), Some(a), Some(b)],
        };
        operands.into_iter().flatten()
    }

    pub fn map_operands(self, mut f: impl FnMut(ExprId) -> ExprId) -> Expr {
        match self {
            Expr::Const(_) | Expr::Var(_) | Expr::VScale => self,
            Expr::Load(buffer, a) => Expr::Load(buffer, f(a)),
            Expr::Subscript(outer, extent, inner) => Expr::Subscript(f(outer), f(extent), f(inner)),
            Expr::Unary(op, a) => Expr::Unary(op, f(a)),
            Expr::Binary(op, a, b) => Expr::Binary(op, f(a), f(b)),
            Expr::Compare(op, a, b) => Expr::Compare(op, f(a), f(b)),
            Expr::Select(c, a, b) => Expr::Select(f(c), f(a), f(b)),
            Expr::Cast(ty, a) => Expr::Cast(ty, f(a)),
            Expr::Bitcast(ty, a) => Expr::Bitcast(ty, f(a)),
        }
    }

    /// The value of an operation, from those of its operands. Variables, `VScale` and loads have none.
    #[inline]
    pub fn apply(self, operand: impl Fn(ExprId) -> Option<Value>) -> Option<Value> {
        Some(match self {
            Expr::Const(value) => value,
            Expr::Var(_) | Expr::VScale | Expr::Load(..) => return None,
            Expr::Subscript(outer, extent, inner) => {
                let row = BinaryOp::Mul.apply(operand(outer)?, operand(extent)?);
                BinaryOp::Add.apply(row, operand(inner)?)
            }
            Expr::Unary(op, a) => op.apply(operand(a)?),
            Expr::Binary(op, a, b) => op.apply(operand(a)?, operand(b)?),
            Expr::Compare(op, a, b) => op.apply(operand(a)?, operand(b)?).into(),
            Expr::Select(c, a, b) => operand(if operand(c)?.is_true() { a } else { b })?,
            Expr::Cast(ty, a) => operand(a)?.cast(ty),
            Expr::Bitcast(ty, a) => Value::from_bits(ty, operand(a)?.bits()),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Var {
    /// For people: any text, and not unique.
    pub name: String,
    pub ty: Type,
    /// Where the program defines it, if it is the user's own.
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    /// For people: any text, and not unique.
    pub name: String,
    pub ty: Type,
    /// Row-major extents, each an `i64`; none for a scalar. Those of inputs and outputs depend on
    /// parameters alone.
    pub shape: Vec<ExprId>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Input,
    /// The kernel writes every element, and may read what it has written.
    Output,
    /// Exists from its [`Stmt::Alloc`](crate::Stmt::Alloc) to the end of that block.
    Temp,
    /// Constants that are part of the kernel.
    Table(Vec<Value>),
}

impl Buffer {
    pub fn is_writable(&self) -> bool {
        matches!(self.role, Role::Output | Role::Temp)
    }
}

#[derive(Clone, Copy, Debug)]
struct Node {
    expr: Expr,
    ty: Type,
    volatile: bool,
}

/// Index it with a handle to see what the handle names.
#[derive(Clone, Debug, Default)]
pub struct Arena {
    nodes: Vec<Node>,
    known: HashMap<Expr, ExprId>,
    vars: Vec<Var>,
    pub(crate) buffers: Vec<Buffer>,
    /// The function and arguments of which a node is the expansion. See [`Arena::call`].
    pub(crate) calls: HashMap<ExprId, (&'static str, Vec<ExprId>)>,
}

impl Arena {
    pub fn new_var(&mut self, name: impl Into<String>, ty: Type) -> VarId {
        self.vars.push(Var { name: name.into(), ty, span: None });
        VarId(self.vars.len() as u32 - 1)
    }

    /// A new variable with the name, the type and the place of another.
    pub fn new_var_like(&mut self, other: VarId) -> VarId {
        self.vars.push(self[other].clone());
        VarId(self.vars.len() as u32 - 1)
    }

    pub fn set_span(&mut self, var: VarId, span: Span) {
        self.vars[var.index()].span = Some(span);
    }

    /// Inputs, and outputs, take their places in the kernel's signature in the order of these calls.
    pub fn new_buffer(
        &mut self,
        name: impl Into<String>,
        ty: Type,
        shape: Vec<ExprId>,
        role: Role,
    ) -> BufferId {
        self.buffers.push(Buffer { name: name.into(), ty, shape, role });
        BufferId(self.buffers.len() as u32 - 1)
    }

    /// Its accesses so far must be changed to suit.
    pub fn set_shape(&mut self, buffer: BufferId, shape: Vec<ExprId>) {
        self.buffers[buffer.index()].shape = shape;
    }

    /// Takes an output, or an input that nothing loads, out of the kernel's signature.
    pub fn make_temp(&mut self, buffer: BufferId) {
        self.buffers[buffer.index()].role = Role::Temp;
    }

    pub fn buffers(&self) -> impl Iterator<Item = (BufferId, &Buffer)> {
        (0..).map(BufferId).zip(&self.buffers)
    }

    pub fn expr_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    #[inline]
    pub fn ty(&self, id: ExprId) -> Type {
        self.nodes[id.index()].ty
    }

    /// Whether it loads from a writable buffer, so that a store may change its value.
    pub fn is_volatile(&self, id: ExprId) -> bool {
        self.nodes[id.index()].volatile
    }

    /// The function and the arguments of which `id` is the expansion, for formulas that people read
    /// and for a target that has a better way to the same function.
    pub fn call(&self, id: ExprId) -> Option<(&'static str, &[ExprId])> {
        self.calls.get(&id).map(|(name, arguments)| (*name, &arguments[..]))
    }

    pub fn as_const(&self, id: ExprId) -> Option<Value> {
        match self[id] {
            Expr::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The value of a constant integer that fits an `i64`.
    pub fn as_int(&self, id: ExprId) -> Option<i64> {
        self.as_const(id).filter(|value| value.ty().is_int())?.as_int().try_into().ok()
    }

    pub fn as_var(&self, id: ExprId) -> Option<VarId> {
        match self[id] {
            Expr::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The number of elements in a buffer whose extents are all constants.
    pub fn constant_length(&self, buffer: BufferId) -> Option<i64> {
        let mut extents = self[buffer].shape.iter().map(|&extent| self.as_int(extent));
        extents.try_fold(1_i64, |length, extent| length.checked_mul(extent.filter(|&n| n >= 0)?))
    }

    pub(crate) fn intern(&mut self, expr: Expr, ty: Type) -> ExprId {
        if let Some(&id) = self.known.get(&expr) {
            return id;
        }
        let volatile = matches!(expr, Expr::Load(buffer, _) if self[buffer].is_writable())
            || expr.operands().any(|operand| self.is_volatile(operand));
        let id = ExprId(self.nodes.len() as u32);
        self.nodes.push(Node { expr, ty, volatile });
        self.known.insert(expr, id);
        id
    }

    /// Changes a buffer's type. Its loads so far keep the old one, and must all be replaced.
    pub(crate) fn retype(&mut self, buffer: BufferId, ty: Type) {
        self.buffers[buffer.index()].ty = ty;
        self.known.retain(|expr, _| !matches!(expr, Expr::Load(from, _) if *from == buffer));
    }

    /// The type of `expr`, or `None` if its operands do not suit it.
    pub(crate) fn type_of(&self, expr: Expr) -> Option<Type> {
        let ty = |id| self.ty(id);
        match expr {
            Expr::Const(value) => Some(value.ty()),
            Expr::Var(var) => Some(self[var].ty),
            Expr::VScale => Some(Type::I64),
            Expr::Load(buffer, index) => self.is_index(index).then(|| self[buffer].ty),
            Expr::Subscript(a, b, c) => {
                (self.is_index(a) && ty(a) == ty(b) && ty(a) == ty(c)).then(|| ty(a))
            }
            Expr::Unary(op, a) => op.accepts(ty(a)).then(|| ty(a)),
            Expr::Binary(op, a, b) => (op.accepts(ty(a)) && ty(a) == ty(b)).then(|| ty(a)),
            Expr::Compare(_, a, b) => (ty(a) == ty(b) && ty(a) != Type::Bool).then_some(Type::Bool),
            Expr::Select(c, a, b) => (ty(c) == Type::Bool && ty(a) == ty(b)).then(|| ty(a)),
            Expr::Cast(to, _) => Some(to),
            Expr::Bitcast(to, a) => (to.bits() == ty(a).bits()).then_some(to),
        }
    }

    pub fn is_index(&self, id: ExprId) -> bool {
        matches!(self.ty(id), Type::I32 | Type::I64)
    }
}

impl Index<ExprId> for Arena {
    type Output = Expr;
    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.nodes[id.index()].expr
    }
}

impl Index<VarId> for Arena {
    type Output = Var;
    fn index(&self, id: VarId) -> &Var {
        &self.vars[id.index()]
    }
}

impl Index<BufferId> for Arena {
    type Output = Buffer;
    #[inline]
    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.index()]
    }
}
