//! Hands what a store has stored to the loads after it, and drops a store that is overwritten unseen.

use crate::analysis::Affine;
use foldwork_ir::{Arena, Block, BufferId, Builder, Expr, ExprId, Rewritten, Stmt};

struct Held {
    buffer: BufferId,
    index: ExprId,
    value: ExprId,
    /// Where its store is in the block, unless a load may have read it from memory.
    unseen: Option<usize>,
}

/// Works on the block's own `Let`s and stores. It says whether any load was spared.
pub(crate) fn stores(arena: &mut Arena, block: &mut Block) -> bool {
    let (mut held, mut dead, mut has_spared) = (Vec::<Held>::new(), Vec::new(), false);
    for mut stmt in std::mem::take(block) {
        if !matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. }) {
            held.clear();
            block.push(stmt);
            continue;
        }
        let stmts = std::slice::from_mut(&mut stmt);
        arena.rewrite_block(stmts, &mut Rewritten::new(), &mut |arena, expr| {
            let Expr::Load(buffer, index) = expr else { return None };
            for entry in held.iter_mut().filter(|entry| entry.buffer == buffer) {
                match are_same(arena, entry.index, index) {
                    Some(true) => {
                        has_spared = true;
                        return Some(entry.value);
                    }
                    Some(false) => {}
                    None => entry.unseen = None,
                }
            }
            None
        });
        if let Stmt::Store { buffer, index, value } = &mut stmt {
            *value = Builder::new(arena, block).pin("stored", *value);
            held.retain(|entry| {
                if entry.buffer != *buffer {
                    return true;
                }
                let is_same = are_same(arena, entry.index, *index);
                dead.extend(entry.unseen.filter(|_| is_same == Some(true)));
                is_same == Some(false)
            });
            if !arena.is_volatile(*index) {
                let unseen = Some(block.len());
                held.push(Held { buffer: *buffer, index: *index, value: *value, unseen });
            }
        }
        block.push(stmt);
    }
    let mut places = 0..;
    block.retain(|_| places.next().is_some_and(|place| !dead.contains(&place)));
    has_spared
}

/// Whether two positions in one buffer are the same, if that is known.
pub(crate) fn are_same(arena: &Arena, a: ExprId, b: ExprId) -> Option<bool> {
    let (a, b) = (arena.subscripts(a), arena.subscripts(b));
    if a.len() != b.len() {
        return None;
    }
    let gaps = Vec::from_iter(a.into_iter().zip(b).map(|(a, b)| {
        let gap = Affine::sum(arena, &[(a, 1), (b, -1)]);
        // A gap of 2^32 is none in `i32`.
        i32::try_from(gap.constant).ok().filter(|_| gap.terms.is_empty())
    }));
    if gaps.iter().flatten().any(|&gap| gap != 0) {
        return Some(false);
    }
    gaps.iter().all(Option::is_some).then_some(true)
}
