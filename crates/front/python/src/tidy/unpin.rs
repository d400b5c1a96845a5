//! A load from an array that the function writes to is pinned to its place by a variable. A scan
//! that only reads the array needs no pin, and without one the lanes can walk its rows together.

use foldwork_ir::{Arena, Expr, Fold, Rewritten, Stmt, each_stmt_mut};

/// Acts on the scans within a loop whose iterations are independent.
pub(super) fn scans_within(arena: &mut Arena, stmt: &mut Stmt) {
    let Stmt::Parallel(each) = stmt else { return };
    each_stmt_mut(&mut each.body, &mut |inner| {
        let written = inner.writes();
        if let Stmt::Fold(fold @ Fold { exit: None, .. }) = inner
            && !written.is_empty()
            && fold.body.iter().all(|stmt| stmt.blocks().is_empty())
        {
            let index = fold.range.index;
            unpin(arena, fold, |arena, load| {
                matches!(load, Expr::Load(buffer, position) if !written.contains(&buffer)
                    && !arena.is_volatile(position)
                    && arena.uses(position, |var| var == index))
            });
        }
    });
}

fn unpin(arena: &mut Arena, fold: &mut Fold, is_free: impl Fn(&Arena, Expr) -> bool) {
    let mut done = Rewritten::new();
    for mut stmt in std::mem::take(&mut fold.body) {
        arena.replace_in(std::slice::from_mut(&mut stmt), &mut done);
        match stmt {
            Stmt::Let { var, value } if is_free(arena, arena[value]) => {
                done.insert(arena.var(var), value);
            }
            _ => fold.body.push(stmt),
        }
    }
    fold.states.iter_mut().for_each(|state| state.next = arena.replace(state.next, &mut done));
}
