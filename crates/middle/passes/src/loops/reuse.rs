//! Lets a fold load what the loop before it has stored, in the place of working it out again. Fission
//! leaves such pairs where a loop stores each term of its sum.

use crate::analysis::constant_stride;
use foldwork_ir::{Arena, Block, Kernel, Parallel, Rewritten, Stmt, each_stmt_mut};

pub(crate) fn run(Kernel { arena, body, .. }: &mut Kernel) {
    reuse(arena, body);
    each_stmt_mut(body, &mut |stmt| {
        stmt.blocks_mut().into_iter().for_each(|block| reuse(arena, block))
    });
}

fn reuse(arena: &mut Arena, block: &mut Block) {
    for n in 0..block.len() {
        let (range, body) = match &block[n] {
            Stmt::Parallel(each) => (each.range, &each.body),
            Stmt::Fold(fold) if fold.states.is_empty() && fold.exit.is_none() => {
                (fold.range, &fold.body)
            }
            _ => continue,
        };
        let [Stmt::Store { buffer, index, value }] = body[..] else { continue };
        let is_fixed =
            [range.start, range.end, index, value].iter().all(|id| !arena.is_volatile(*id));
        if !is_fixed || constant_stride(arena, index, range.index) != Some(1) {
            continue;
        }
        block[n] = Stmt::Parallel(Parallel { range, body: body.clone() });
        let Some(next @ Stmt::Fold(_)) = block.get_mut(n + 1) else { continue };
        let steps = next.range().expect("a fold has a range");
        let is_alike =
            (steps.start, steps.end) == (range.start, range.end) && next.writes().is_empty();
        // A leaf or a load is as cheap as the load that would replace it.
        let is_computed =
            arena[value].operands().count() > 1 && arena.uses(value, |var| var == range.index);
        if is_alike && is_computed {
            let step = [(range.index, arena.var(steps.index))];
            let [index, value] = [index, value].map(|id| arena.substitute(id, &step));
            let mut stored = Rewritten::from([(value, arena.load(buffer, index))]);
            arena.replace_in(std::slice::from_mut(next), &mut stored);
        }
    }
}
