//! A loop that stores to `out[i]` only under a test leaves the other elements as they were filled.
//! It may as well store that value itself, and its steps are then fit for lanes and guesses.

use super::accesses::{Accesses, ends_by};
use super::fills::whole_loop;
use foldwork_ir::{Arena, Block, BufferId, ExprId, Join, Parallel, Stmt, defined_in};

struct Blank {
    buffer: BufferId,
    /// The loop's index, and what the fill left there.
    index: ExprId,
    value: ExprId,
}

/// Acts on the first of the `later` statements to touch what `fill` has filled.
pub(super) fn store_too(arena: &mut Arena, fill: &Parallel, later: &mut [Stmt]) -> Option<()> {
    let [Stmt::Store { buffer, value, .. }] = fill.body[..] else { return None };
    arena.as_const(value).and(arena.as_int(fill.range.start).filter(|&start| start == 0))?;
    let stmt = later.iter_mut().find(|stmt| Accesses::of_stmt(arena, stmt).touches(buffer))?;
    let (range, accesses) = (whole_loop(stmt)?.0, Accesses::of_stmt(arena, stmt));
    let index = arena.var(range.index);
    let sure = [stmt.exprs(), unpinned(stmt.blocks()[0])].concat();
    let starts_within = arena.as_int(range.start).is_some_and(|start| start >= 0)
        || arena.loads(&arena.nodes(sure)).iter().any(|load| load.1 == index);
    let ends_within = ends_by(arena, range, fill.range.end);
    (starts_within && ends_within && accesses.loads_of(buffer).next().is_none()).then_some(())?;

    let (blank, body) = (Blank { buffer, index, value }, stmt.blocks_mut().pop()?);
    body.iter()
        .all(|stmt| !matches!(stmt, Stmt::Store { buffer: it, .. } if *it == buffer))
        .then_some(())?;
    let mut copy = body.clone();
    let value = blank.take(arena, &mut copy)?;
    copy.push(Stmt::Store { buffer, index, value });
    *body = copy;
    Some(())
}

/// Expressions whose loads are in range at every step. One that relies on a branch is pinned there by a `Let`.
fn unpinned(block: &Block) -> Vec<ExprId> {
    let of = |stmt: &Stmt| match stmt {
        Stmt::If { condition, then, otherwise, .. } => {
            [vec![*condition], unpinned(then), unpinned(otherwise)].concat()
        }
        Stmt::Store { value, .. } => vec![*value],
        _ => Vec::new(),
    };
    block.iter().flat_map(of).collect()
}

impl Blank {
    /// Takes the stores out of a block, and gives what the element is after it.
    fn take(&self, arena: &mut Arena, block: &mut Block) -> Option<ExprId> {
        let mut places = (0..block.len()).filter(|&n| block[n].writes().contains(&self.buffer));
        let Some(place) = places.next() else { return Some(self.value) };
        places.next().is_none().then_some(())?;
        match &mut block[place] {
            &mut Stmt::Store { index, value, .. } if index == self.index => {
                block.remove(place);
                Some(value).filter(|&value| !arena.is_volatile(value))
            }
            Stmt::If { condition, then, otherwise, results } if !arena.is_volatile(*condition) => {
                let [a, b] = [self.take(arena, then)?, self.take(arena, otherwise)?];
                let is_inner = |arm: &Block, id| {
                    let inner = defined_in(arm);
                    arena.uses(id, |var| inner.contains(&var))
                };
                if is_inner(then, a) || is_inner(otherwise, b) {
                    let var = arena.new_var("stored", arena.ty(a));
                    results.push(Join { var, then: a, otherwise: b });
                    return Some(arena.var(var));
                }
                let value = arena.select(*condition, a, b);
                if then.is_empty() && otherwise.is_empty() && results.is_empty() {
                    block.remove(place);
                }
                Some(value)
            }
            _ => None,
        }
    }
}
