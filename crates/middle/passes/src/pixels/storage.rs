//! Keeps each tensor of 32-bit integers in the narrowest type that holds all its values.

use crate::analysis::Ranges;
use crate::windows::along;
use foldwork_ir::{BufferId, Expr, Kernel, Role, Stmt, Type, each_stmt_mut};
use std::collections::HashMap;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut ranges = Ranges::new(kernel);
    let Kernel { arena, body, .. } = kernel;
    // What a window takes along a row comes from a ring that the nearest cache holds in any type.
    let mut slid = Vec::new();
    for stmt in body.iter().flat_map(Stmt::blocks).flatten() {
        if matches!(stmt, Stmt::Parallel(columns) if along::any(arena, &mut ranges, columns)) {
            slid.extend(
                arena.loads(&arena.nodes_in(std::slice::from_ref(stmt))).iter().map(|it| it.0),
            );
        }
    }
    let mut narrowed: HashMap<BufferId, BufferId> = HashMap::new();
    for stmt in body.iter() {
        let &Stmt::Alloc(id) = stmt else { continue };
        let buffer = arena[id].clone();
        // A tensor of one dimension is small, and likely to be gathered from, which wants words.
        if !matches!(buffer.ty, Type::I32 | Type::U32)
            || buffer.shape.len() < 2
            || slid.contains(&id)
        {
            continue;
        }
        let (low, high) = ranges.of_buffer(arena, id).ends();
        let holds = |ty: &Type| ty.int_range().0 <= low && high <= ty.int_range().1;
        if let Some(ty) = [Type::U8, Type::I8, Type::U16, Type::I16].into_iter().find(holds) {
            narrowed.insert(id, arena.new_buffer(buffer.name, ty, buffer.shape, Role::Temp));
        }
    }
    if narrowed.is_empty() {
        return;
    }
    arena.rewrite_block(body, &mut HashMap::new(), &mut |arena, expr| {
        let Expr::Load(wide, index) = expr else { return None };
        let element = arena.load(*narrowed.get(&wide)?, index);
        Some(arena.cast(arena[wide].ty, element))
    });
    each_stmt_mut(body, &mut |stmt| {
        if let Stmt::Alloc(buffer) | Stmt::Sort { buffer, .. } | Stmt::Store { buffer, .. } = stmt {
            *buffer = narrowed.get(buffer).copied().unwrap_or(*buffer);
        }
        if let Stmt::Store { buffer, value, .. } = stmt {
            *value = arena.cast(arena[*buffer].ty, *value);
        }
    });
}
