//! Lowering moves an allocation ahead of its branch, in case the array outlives that. This moves back
//! those that do not, so that an arm which is not taken asks for no memory.

use super::accesses::Accesses;
use foldwork_ir::{Arena, Block, BufferId, Stmt};

/// Acts outside loops.
pub(super) fn sink(arena: &Arena, block: &mut Block) {
    let mut touched = Vec::from_iter(block.iter().map(|stmt| Accesses::of_stmt(arena, stmt)));
    for place in (0..block.len()).rev() {
        let Stmt::Alloc(buffer) = block[place] else { continue };
        let users = Vec::from_iter((0..block.len()).filter(|&n| touched[n].touches(buffer)));
        if let [user] = users[..]
            && !arena[buffer].shape.iter().any(|&extent| arena.is_volatile(extent))
            && let Some(arm) = only_arm(arena, &mut block[user], buffer)
        {
            arm.insert(0, Stmt::Alloc(buffer));
            block.remove(place);
            touched.remove(place);
        }
    }
    let branches = block.iter_mut().filter(|stmt| stmt.range().is_none());
    branches.flat_map(Stmt::blocks_mut).for_each(|arm| sink(arena, arm));
}

/// The arm of a branch that alone touches a buffer.
fn only_arm<'s>(arena: &Arena, stmt: &'s mut Stmt, buffer: BufferId) -> Option<&'s mut Block> {
    let is_own = arena.loads(&arena.nodes(stmt.exprs())).iter().any(|load| load.0 == buffer);
    let Stmt::If { then, otherwise, .. } = stmt else { return None };
    match [&*then, otherwise].map(|arm| Accesses::of(arena, arm).touches(buffer)) {
        _ if is_own => None,
        [true, false] => Some(then),
        [false, true] => Some(otherwise),
        _ => None,
    }
}
