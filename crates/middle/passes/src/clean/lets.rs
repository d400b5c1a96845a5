//! Puts the value of a `Let` in place of its variable. Equal expressions are shared, so that costs
//! nothing, unless it moves work into an inner loop.

use crate::loops::each_nest;
use foldwork_ir::{Arena, Block, Expr, ExprId, Kernel, Rewritten, Stmt, VarId, each_stmt};
use std::collections::{HashMap, HashSet};

/// A value with no more nodes than this, and no load, may move into an inner loop.
const FEW_NODES: usize = 10;

/// Inlines each `Let` in `block`, at any depth, that `may` go, given its variable and its value.
/// What that changes is added to `done`.
pub(crate) fn inline(
    arena: &mut Arena,
    block: &mut Block,
    done: &mut Rewritten,
    may: &impl Fn(&Arena, VarId, ExprId) -> bool,
) {
    block.retain_mut(|stmt| {
        // A fold's `next` may use what its body defines.
        stmt.blocks_mut().into_iter().for_each(|inner| inline(arena, inner, done, may));
        if matches!(stmt, Stmt::Alloc(_)) {
            arena.replace_in(std::slice::from_mut(stmt), done);
        }
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = arena.replace(*expr, done));
        match *stmt {
            Stmt::Let { var, value } if may(arena, var, value) => {
                done.insert(arena.var(var), value);
                false
            }
            _ => true,
        }
    });
}

/// Leaves a `Let` only where it pins a load.
pub(crate) fn everywhere(kernel: &mut Kernel) {
    inline(&mut kernel.arena, &mut kernel.body, &mut Rewritten::new(), &|arena, _, value| {
        !arena.is_volatile(value)
    });
}

/// Shows the passes after it the structure of what a nest computes.
pub(crate) fn in_nests(kernel: &mut Kernel) {
    each_nest(kernel, |arena, nest| {
        let (written, used_within) = (nest[0].writes(), used_in_inner_blocks(arena, nest));
        inline(arena, nest, &mut Rewritten::new(), &|arena, var, value| {
            let volatile = arena.post_order([value], |id| !arena.is_volatile(id));
            let is_steady =
                arena.loads(&volatile).iter().all(|(buffer, _)| !written.contains(buffer));
            is_steady && (!used_within.contains(&var) || is_cheap(arena, value))
        });
    });
}

/// The variables that a loop or a branch beside their `Let` uses.
fn used_in_inner_blocks(arena: &Arena, nest: &[Stmt]) -> HashSet<VarId> {
    let mut found = HashSet::new();
    each_stmt(nest, &mut |stmt| {
        for block in stmt.blocks() {
            let (compound, simple): (Vec<&Stmt>, Vec<&Stmt>) =
                block.iter().partition(|stmt| !stmt.blocks().is_empty());
            let own: HashSet<VarId> = simple.into_iter().flat_map(Stmt::results).collect();
            let nodes =
                compound.into_iter().flat_map(|stmt| arena.nodes_in(std::slice::from_ref(stmt)));
            found.extend(nodes.filter_map(|id| arena.as_var(id)).filter(|var| own.contains(var)));
        }
    });
    found
}

fn is_cheap(arena: &Arena, value: ExprId) -> bool {
    let nodes = arena.nodes([value]);
    nodes.len() <= FEW_NODES && !nodes.iter().any(|&id| matches!(arena[id], Expr::Load(..)))
}

/// Shows each update of an element as one store: a `Let` that loads it goes into the store that
/// writes it back, if nothing else uses it.
pub(crate) fn into_updates(arena: &mut Arena, block: &mut Block) {
    let mut users: HashMap<VarId, usize> = HashMap::new();
    each_stmt(block, &mut |stmt| {
        let roots = if let Stmt::Alloc(buffer) = stmt {
            arena[*buffer].shape.clone()
        } else {
            stmt.exprs()
        };
        for var in arena.nodes(roots).into_iter().filter_map(|id| arena.as_var(id)) {
            *users.entry(var).or_default() += 1;
        }
    });
    let mut open = vec![block];
    while let Some(block) = open.pop() {
        for place in (0..block.len()).rev() {
            let Stmt::Let { var, value: held } = block[place] else { continue };
            let loads = arena.loads(&arena.post_order([held], |id| !arena.is_volatile(id)));
            if loads.is_empty() || users.get(&var) != Some(&1) {
                continue;
            }
            let overwrites =
                |stmt: &&mut Stmt| loads.iter().any(|load| stmt.writes().contains(&load.0));
            if let Some(Stmt::Store { buffer, index, value }) =
                block[place + 1..].iter_mut().find(overwrites)
                && loads.contains(&(*buffer, *index))
                && arena.uses(*value, |other| other == var)
            {
                *value = arena.substitute(*value, &[(var, held)]);
                block.remove(place);
            }
        }
        open.extend(block.iter_mut().flat_map(Stmt::blocks_mut));
    }
}
