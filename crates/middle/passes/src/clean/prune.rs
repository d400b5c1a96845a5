//! Drops the statements and the states on which no wanted buffer depends.

use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Kernel, Note, Part, Stmt, VarId, defined_in,
};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Expr(ExprId),
    Var(VarId),
    Buffer(BufferId),
    /// By its number in the text.
    Stmt(usize),
}

pub(crate) fn run(kernel: &mut Kernel) {
    let (outputs, defined) = (kernel.outputs().collect(), defined_in(&kernel.body));
    let live = prune(&kernel.arena, &mut kernel.body, outputs, &|_| Vec::new());
    let is_dropped = |var: &VarId| defined.contains(var) && !live.contains(&Item::Var(*var));
    for note in &mut kernel.notes {
        if let Note::Fold(note) = note {
            note.groups.retain(|(states, _)| !states.iter().all(is_dropped));
        }
    }
}

/// Gives all that is still needed. `also_needs` says what else a `Let`'s variable will be made from.
pub(crate) fn prune(
    arena: &Arena,
    block: &mut Block,
    wanted: Vec<BufferId>,
    also_needs: &dyn Fn(VarId) -> Vec<ExprId>,
) -> HashSet<Item> {
    let pending = wanted.into_iter().map(Item::Buffer).collect();
    let mut graph = Graph { arena, also_needs, needs: HashMap::new(), pending, count: 0 };
    graph.block(block, None);
    let Graph { mut needs, mut pending, .. } = graph;
    let mut live = HashSet::new();
    while let Some(item) = pending.pop() {
        if !live.insert(item) {
            continue;
        }
        pending.extend(needs.remove(&item).into_iter().flatten());
        if let Item::Expr(id) = item {
            pending.extend(arena[id].operands().map(Item::Expr));
            match arena[id] {
                Expr::Var(var) => pending.push(Item::Var(var)),
                Expr::Load(buffer, _) => pending.push(Item::Buffer(buffer)),
                _ => {}
            }
        }
    }
    sweep(block, &live, &mut 0);
    live
}

struct Graph<'a> {
    arena: &'a Arena,
    also_needs: &'a dyn Fn(VarId) -> Vec<ExprId>,
    needs: HashMap<Item, Vec<Item>>,
    /// What is needed whatever else is.
    pending: Vec<Item>,
    count: usize,
}

impl Graph<'_> {
    fn block(&mut self, block: &[Stmt], around: Option<Item>) {
        for stmt in block {
            let own = Item::Stmt(self.count);
            self.count += 1;
            let evaluated = self.stmt(stmt, own);
            self.link(own, around, evaluated);
            stmt.blocks().into_iter().for_each(|inner| self.block(inner, Some(own)));
        }
    }

    /// Notes what needs the statement `own`, and gives what it evaluates if it stays at all.
    fn stmt(&mut self, stmt: &Stmt, own: Item) -> Vec<ExprId> {
        match stmt {
            Stmt::Let { var, .. } => self.link(Item::Var(*var), [own], (self.also_needs)(*var)),
            Stmt::Alloc(buffer) => {
                self.link(Item::Buffer(*buffer), [own], self.arena[*buffer].shape.clone())
            }
            Stmt::Store { buffer, .. } | Stmt::Sort { buffer, .. } => {
                self.link(Item::Buffer(*buffer), [own], [])
            }
            Stmt::Require(_) => self.pending.push(own),
            Stmt::Parallel(_) => {}
            Stmt::If { condition, results, .. } => {
                results.iter().for_each(|join| {
                    self.link(Item::Var(join.var), [own], [join.then, join.otherwise])
                });
                return vec![*condition];
            }
            Stmt::Fold(fold) => {
                let var = |&n: &usize| Item::Var(fold.states[n].var);
                for state in &fold.states {
                    self.link(Item::Var(state.result), [Item::Var(state.var)], []);
                    self.link(Item::Var(state.var), [own], [state.seed, state.next]);
                }
                let groups = fold
                    .parts
                    .iter()
                    .map(Part::states)
                    .chain(fold.merges.iter().map(|merge| &merge.states[..]));
                for group in groups {
                    group.iter().for_each(|n| self.link(var(n), group.iter().map(var), []));
                }
                return [fold.range.start, fold.range.end].into_iter().chain(fold.exit).collect();
            }
        }
        stmt.exprs()
    }

    fn link(
        &mut self,
        from: Item,
        items: impl IntoIterator<Item = Item>,
        exprs: impl IntoIterator<Item = ExprId>,
    ) {
        self.needs
            .entry(from)
            .or_default()
            .extend(items.into_iter().chain(exprs.into_iter().map(Item::Expr)));
    }
}

fn sweep(block: &mut Block, live: &HashSet<Item>, count: &mut usize) {
    block.retain_mut(|stmt| {
        let own = Item::Stmt(*count);
        *count += 1;
        stmt.blocks_mut().into_iter().for_each(|inner| sweep(inner, live, count));
        match stmt {
            Stmt::If { results, .. } => results.retain(|join| live.contains(&Item::Var(join.var))),
            Stmt::Fold(fold) => {
                let kept: Vec<bool> =
                    fold.states.iter().map(|state| live.contains(&Item::Var(state.var))).collect();
                fold.retain_states(|position| kept[position]);
            }
            _ => {}
        }
        live.contains(&own)
    });
}
