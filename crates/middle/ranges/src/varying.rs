//! What may differ between the iterations of a parallel loop.

use foldwork_ir::{Arena, BufferId, Expr, ExprId, Parallel, Stmt, VarId, each_stmt};
use std::collections::{HashMap, HashSet};

/// Anything that has a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Expr(ExprId),
    Var(VarId),
    Buffer(BufferId),
}

/// Each pair of an item and one that it is computed from. What a buffer holds is not followed.
pub(crate) fn dependences(arena: &Arena, block: &[Stmt]) -> Vec<(Item, Item)> {
    let mut pairs = Vec::new();
    for id in arena.nodes_in(block) {
        let named = match arena[id] {
            Expr::Var(var) => Some(Item::Var(var)),
            Expr::Load(buffer, _) => Some(Item::Buffer(buffer)),
            _ => None,
        };
        let sources = arena[id].operands().map(Item::Expr).chain(named);
        pairs.extend(sources.map(|source| (Item::Expr(id), source)));
    }
    let mut from = |var: VarId, sources: &[ExprId]| {
        pairs.extend(sources.iter().map(|&source| (Item::Var(var), Item::Expr(source))));
    };
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::Let { var, value } => from(*var, &[*value]),
        Stmt::Fold(fold) => {
            from(fold.range.index, &[fold.range.start]);
            for state in &fold.states {
                let sources = [state.seed, state.next, fold.range.start, fold.range.end];
                from(state.var, &sources);
                from(state.result, &sources);
            }
        }
        _ => {}
    });
    pairs
}

/// All that can be reached from `starts`, going from the first of a pair to the second.
pub(crate) fn reach(
    pairs: impl IntoIterator<Item = (Item, Item)>,
    mut starts: Vec<Item>,
) -> HashSet<Item> {
    let mut onward: HashMap<Item, Vec<Item>> = HashMap::new();
    for (from, to) in pairs {
        onward.entry(from).or_default().push(to);
    }
    let mut reached = HashSet::new();
    while let Some(item) = starts.pop() {
        reached.insert(item);
        starts.extend(onward.remove(&item).into_iter().flatten());
    }
    reached
}

/// The expressions and variables of a loop that depend on its index, or on a buffer that each
/// iteration has to itself.
pub struct Varying(HashSet<Item>);

impl Varying {
    pub fn new(arena: &Arena, each: &Parallel) -> Varying {
        let mut starts = vec![Item::Var(each.range.index)];
        each_stmt(&each.body, &mut |stmt| {
            if let Stmt::Alloc(buffer) = stmt {
                starts.push(Item::Buffer(*buffer));
            }
        });
        let users = dependences(arena, &each.body).into_iter().map(|(user, source)| (source, user));
        Varying(reach(users, starts))
    }

    pub fn has(&self, id: ExprId) -> bool {
        self.0.contains(&Item::Expr(id))
    }

    pub fn has_var(&self, var: VarId) -> bool {
        self.0.contains(&Item::Var(var))
    }
}
