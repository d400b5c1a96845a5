//! Strides as BLAS has them. Element `i` of a vector of `n` is at `i * inc` if `inc` is 0 or more,
//! and else at `(n - 1 - i) * -inc`. A matrix's stride is the distance between its rows.

use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Rewritten, Stmt, Type,
    each_stmt_mut,
};

/// Vectors get a copy of the kernel for strides of 1, which are the ones that must be fast.
pub(super) fn apply(kernel: &mut Kernel, strides: &[(BufferId, ExprId)]) {
    let (mut vectors, is_taken) =
        (Vec::new(), |it| kernel.inputs().chain(kernel.outputs()).any(|id| id == it));
    let strides: Vec<_> = strides.iter().copied().filter(|row| is_taken(row.0)).collect();
    for (buffer, stride) in strides {
        let stride = kernel.arena.cast(Type::I64, stride);
        match kernel.arena[buffer].shape[..] {
            [] => {}
            [length] => vectors.push(Vector { buffer, length, stride }),
            _ => space_rows(kernel, buffer, stride),
        }
    }
    if vectors.is_empty() {
        return;
    }
    // A requirement can stand only in the kernel's own block.
    let has_versions = kernel.late_requirements().next().is_none();
    let Kernel { arena, body, .. } = kernel;
    let mut spaced = arena.copy(body, &mut Rewritten::new());
    vectors.iter().for_each(|vector| vector.space(arena, &mut spaced));
    let formula = Formula::new(arena);
    let (mut is_packed, mut collides) = (formula.constant(true), formula.constant(false));
    for vector in &vectors {
        is_packed = is_packed & formula.term(vector.stride).equals(1);
        if spaced.iter().any(|stmt| stmt.writes().contains(&vector.buffer)) {
            collides = collides | formula.term(vector.stride).equals(0);
        }
    }
    let (is_packed, collides) = (is_packed.id, collides.id);
    if arena.as_const(collides).is_none() {
        let in_order = in_order(arena.copy(&spaced, &mut Rewritten::new()));
        spaced = if has_versions { either(collides, in_order, spaced) } else { in_order };
    }
    *body = if has_versions { either(is_packed, std::mem::take(body), spaced) } else { spaced };
    for Vector { buffer, length, stride } in vectors {
        let formula = Formula::new(arena);
        let length = formula.term(length);
        let span = ((length - 1) * formula.term(stride).abs() + 1).unless(length.le(0), length).id;
        arena.set_shape(buffer, vec![span]);
    }
}

fn either(condition: ExprId, then: Block, otherwise: Block) -> Block {
    vec![Stmt::If { condition, then, otherwise, results: Vec::new() }]
}

/// At a stride of 0, every iteration has the one element, and sees what the last has left there.
fn in_order(mut block: Block) -> Block {
    each_stmt_mut(&mut block, &mut |stmt| {
        if let Stmt::Parallel(each) = stmt {
            let body = std::mem::take(&mut each.body);
            *stmt = Stmt::Fold(Fold::new(each.range, Vec::new(), body, Order::Sequential));
        }
    });
    block
}

struct Vector {
    buffer: BufferId,
    length: ExprId,
    stride: ExprId,
}

impl Vector {
    fn space(&self, arena: &mut Arena, block: &mut Block) {
        move_accesses(arena, block, self.buffer, |arena, index| {
            let formula = Formula::new(arena);
            let stride = formula.term(self.stride);
            let first = (formula.term(self.length) - 1) * -stride.min(0);
            (formula.term(index).cast(Type::I64) * stride + first).id
        });
    }
}

fn space_rows(kernel: &mut Kernel, buffer: BufferId, stride: ExprId) {
    let Kernel { arena, body, .. } = kernel;
    let shape = arena[buffer].shape.clone();
    move_accesses(arena, body, buffer, |arena, position| {
        let [row, within] =
            row_and_rest(arena, position, &shape[1..]).map(|it| arena.cast(Type::I64, it));
        arena.make(Expr::Subscript(row, stride, within))
    });
    arena.set_shape(buffer, vec![shape[0], stride]);
}

/// The first subscript of a position, and the position within that row.
fn row_and_rest(arena: &mut Arena, position: ExprId, row_shape: &[ExprId]) -> [ExprId; 2] {
    let Expr::Subscript(outer, extent, inner) = arena[position] else {
        let formula = Formula::new(arena);
        let length =
            row_shape.iter().fold(formula.constant(1i64), |all, one| all * formula.term(*one));
        let position = formula.term(position).cast(Type::I64);
        return [position / length, position % length].map(|it| it.id);
    };
    if !matches!(arena[outer], Expr::Subscript(..)) {
        return [outer, inner];
    }
    let [row, rest] = row_and_rest(arena, outer, row_shape);
    let formula = Formula::new(arena);
    [row, (formula.term(rest) * formula.term(extent) + formula.term(inner)).id]
}

fn move_accesses(
    arena: &mut Arena,
    block: &mut Block,
    array: BufferId,
    place: impl Fn(&mut Arena, ExprId) -> ExprId,
) {
    arena.rewrite_block(block, &mut Rewritten::new(), &mut |arena, expr| match expr {
        Expr::Load(buffer, index) if buffer == array => {
            let index = place(arena, index);
            Some(arena.load(buffer, index))
        }
        _ => None,
    });
    each_stmt_mut(block, &mut |stmt| match stmt {
        Stmt::Store { buffer, index, .. } if *buffer == array => *index = place(arena, *index),
        _ => {}
    });
}
