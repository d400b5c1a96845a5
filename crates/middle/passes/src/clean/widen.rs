//! Makes loops count in `i64`.

use foldwork_ir::{Arena, Expr, Kernel, Range, Rewritten, Stmt, Type, each_stmt_mut};

pub(crate) fn run(kernel: &mut Kernel) {
    widen(&mut kernel.arena, &mut kernel.body);
}

pub(crate) fn widen(arena: &mut Arena, block: &mut [Stmt]) {
    let (mut done, mut counters) = (Rewritten::new(), Rewritten::new());
    each_stmt_mut(block, &mut |stmt| {
        let Some(range) = stmt.range_mut().filter(|range| arena[range.index].ty != Type::I64)
        else {
            return;
        };
        let old = arena[range.index].clone();
        let index = arena.new_var(old.name, Type::I64);
        let counter = arena.var(index);
        let narrow = arena.cast(old.ty, counter);
        done.insert(arena.var(range.index), narrow);
        counters.insert(narrow, counter);
        let [start, end] = [range.start, range.end].map(|end| arena.cast(Type::I64, end));
        *range = Range { index, start, end };
    });
    if !counters.is_empty() {
        arena.rewrite_block(block, &mut done, &mut |_, expr| match expr {
            Expr::Cast(Type::I64, narrow) => counters.get(&narrow).copied(),
            _ => None,
        });
    }
}
