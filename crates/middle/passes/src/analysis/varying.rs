//! What may differ between the iterations of a parallel loop.

use foldwork_ir::{Arena, BufferId, Expr, ExprId, Parallel, Range, Stmt, VarId, each_stmt};
use std::collections::{HashMap, HashSet};

/// Anything that has a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Expr(ExprId),
    Var(VarId),
    Buffer(BufferId),
}

/// Each pair of an item and one that it is computed from. What a buffer holds is not followed.
fn dependences(arena: &Arena, block: &[Stmt]) -> Vec<(Item, Item)> {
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
        Stmt::If { condition, results, .. } => {
            results
                .iter()
                .for_each(|join| from(join.var, &[*condition, join.then, join.otherwise]));
        }
        Stmt::Parallel(each) => from(each.range.index, &[each.range.start]),
        Stmt::Fold(fold) => {
            from(fold.range.index, &[fold.range.start]);
            for state in &fold.states {
                let sources = [
                    state.seed,
                    state.next,
                    fold.range.start,
                    fold.exit.unwrap_or(state.next),
                    fold.range.end,
                ];
                from(state.var, &sources);
                from(state.result, &sources);
            }
        }
        _ => {}
    });
    pairs
}

/// The expressions and variables of a loop that depend on its index, or on a buffer that each
/// iteration has to itself.
pub struct Varying(HashSet<Item>);

impl Varying {
    pub fn new(arena: &Arena, each: &Parallel) -> Varying {
        Varying::starting(arena, each.range.index, &each.body, false)
    }

    /// For a form of the loop in which each iteration has its own copy of every fold's states.
    pub fn with_states(arena: &Arena, index: VarId, body: &[Stmt]) -> Varying {
        Varying::starting(arena, index, body, true)
    }

    fn starting(arena: &Arena, index: VarId, body: &[Stmt], states_vary: bool) -> Varying {
        let mut pending = vec![Item::Var(index)];
        each_stmt(body, &mut |stmt| match stmt {
            Stmt::Alloc(buffer) => pending.push(Item::Buffer(*buffer)),
            Stmt::Fold(fold) if states_vary => {
                pending.extend(
                    fold.states.iter().flat_map(|state| [state.var, state.result]).map(Item::Var),
                );
            }
            _ => {}
        });
        let mut users: HashMap<Item, Vec<Item>> = HashMap::new();
        for (user, source) in dependences(arena, body) {
            users.entry(source).or_default().push(user);
        }
        let mut reached = HashSet::new();
        while let Some(item) = pending.pop() {
            reached.insert(item);
            pending.extend(users.remove(&item).into_iter().flatten());
        }
        Varying(reached)
    }

    /// Whether iterations may differ in the steps of an inner loop.
    pub fn has_range(&self, range: Range) -> bool {
        self.has(range.start) || self.has(range.end)
    }

    pub fn has(&self, id: ExprId) -> bool {
        self.0.contains(&Item::Expr(id))
    }

    pub fn has_var(&self, var: VarId) -> bool {
        self.0.contains(&Item::Var(var))
    }
}
