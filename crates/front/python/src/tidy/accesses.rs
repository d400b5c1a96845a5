//! Which elements some statements touch.

use crate::shorthand::Shorthand;
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Range, Stmt, UnaryOp, VarId, each_stmt,
};

/// Subscripts nest no deeper than this if they are affine.
const DEPTH: usize = 8;

#[derive(Default)]
pub(super) struct Accesses {
    /// Buffers and positions. Equal loads count once.
    pub(super) loads: Vec<(BufferId, ExprId)>,
    pub(super) stores: Vec<(BufferId, ExprId)>,
    pub(super) allocated: Vec<BufferId>,
}

impl Accesses {
    pub(super) fn of(arena: &Arena, block: &[Stmt]) -> Accesses {
        let mut accesses =
            Accesses { loads: arena.loads(&arena.nodes_in(block)), ..Accesses::default() };
        each_stmt(block, &mut |stmt| match *stmt {
            Stmt::Store { buffer, index, .. } => accesses.stores.push((buffer, index)),
            Stmt::Alloc(buffer) => accesses.allocated.push(buffer),
            _ => {}
        });
        accesses
    }

    pub(super) fn of_stmt(arena: &Arena, stmt: &Stmt) -> Accesses {
        Accesses::of(arena, std::slice::from_ref(stmt))
    }

    pub(super) fn loads_of(&self, buffer: BufferId) -> impl Iterator<Item = ExprId> {
        positions(&self.loads, buffer)
    }

    pub(super) fn stores_to(&self, buffer: BufferId) -> impl Iterator<Item = ExprId> {
        positions(&self.stores, buffer)
    }

    pub(super) fn all(&self, buffer: BufferId) -> impl Iterator<Item = ExprId> {
        self.loads_of(buffer).chain(self.stores_to(buffer))
    }

    pub(super) fn touches(&self, buffer: BufferId) -> bool {
        self.all(buffer).next().is_some()
    }
}

fn positions(accesses: &[(BufferId, ExprId)], buffer: BufferId) -> impl Iterator<Item = ExprId> {
    accesses.iter().filter(move |access| access.0 == buffer).map(|access| access.1)
}

/// `stride * index + base + offset`
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Affine {
    pub(crate) stride: i64,
    pub(super) base: ExprId,
    pub(super) offset: i64,
}

impl Affine {
    pub(crate) fn of(arena: &mut Arena, subscript: ExprId, index: VarId) -> Option<Affine> {
        Affine::within(arena, subscript, index, DEPTH)
    }

    fn within(arena: &mut Arena, id: ExprId, index: VarId, depth: usize) -> Option<Affine> {
        let (zero, expr) = (arena.i64(0), arena[id]);
        let mut operand = |id| Affine::within(arena, id, index, depth.checked_sub(1)?);
        let (a, b, factor) = match expr {
            Expr::Const(_) => {
                return Some(Affine { stride: 0, base: zero, offset: arena.as_int(id)? });
            }
            Expr::Var(var) if var == index => {
                return Some(Affine { stride: 1, base: zero, offset: 0 });
            }
            Expr::Binary(BinaryOp::Add, a, b) => (Some(operand(a)?), operand(b)?, 1),
            Expr::Binary(BinaryOp::Sub, a, b) => (Some(operand(a)?), operand(b)?, -1),
            Expr::Unary(UnaryOp::Neg, b) => (None, operand(b)?, -1),
            Expr::Binary(BinaryOp::Mul, b, factor)
                if let Some(b) = operand(b)
                    && let Some(factor) = arena.as_int(factor) =>
            {
                (None, b, factor)
            }
            _ if arena.uses(id, |var| var == index) => return None,
            _ => return Some(Affine { stride: 0, base: id, offset: 0 }),
        };
        let (a, times) =
            (a.unwrap_or(Affine { stride: 0, base: zero, offset: 0 }), arena.i64(factor));
        let scaled = arena.mul(b.base, times);
        Some(Affine {
            stride: a.stride.checked_add(b.stride.checked_mul(factor)?)?,
            base: arena.add(a.base, scaled),
            offset: a.offset.checked_add(b.offset.checked_mul(factor)?)?,
        })
    }
}

/// Whether a loop ends no later than at `extent`.
pub(super) fn ends_by(arena: &mut Arena, range: Range, extent: ExprId) -> bool {
    let [end, most] = [range.end, extent].map(|id| Affine::of(arena, id, range.index));
    end.zip(most).is_some_and(|(end, most)| end.base == most.base && end.offset <= most.offset)
}
