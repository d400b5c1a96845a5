//! A fold's step in normal form, and what depends on its states.

use foldwork_ir::{Arena, Block, BufferId, Expr, ExprId, Fold, Stmt, VarId, each_stmt};
use std::collections::{HashMap, HashSet};

/// Puts the body's definitions into the expressions that use them, and moves states that never
/// change out of the fold, into `before`.
pub(crate) fn normalise(arena: &mut Arena, fold: &mut Fold, before: &mut Block) {
    let writes = fold.body.iter().any(|stmt| !stmt.writes().is_empty());
    let mut done = HashMap::new();
    for mut stmt in std::mem::take(&mut fold.body) {
        arena.rewrite_block(std::slice::from_mut(&mut stmt), &mut done, &mut |_, _| None);
        match stmt {
            Stmt::Let { var, value } if !(writes && arena.is_volatile(value)) => {
                done.insert(arena.var(var), value);
            }
            other => fold.body.push(other),
        }
    }
    for state in &mut fold.states {
        state.next = arena.rewrite(state.next, &mut done, &mut |_, _| None);
    }

    let mut fixed = HashMap::new();
    for state in fold
        .states
        .extract_if(.., |state| arena[state.next] == Expr::Var(state.var))
        .collect::<Vec<_>>()
    {
        before.push(Stmt::Let { var: state.result, value: state.seed });
        let value =
            if arena.is_volatile(state.seed) { arena.var(state.result) } else { state.seed };
        fixed.insert(state.next, value);
    }
    if !fixed.is_empty() {
        arena.rewrite_block(&mut fold.body, &mut fixed, &mut |_, _| None);
        for state in &mut fold.states {
            state.next = arena.rewrite(state.next, &mut fixed, &mut |_, _| None);
        }
    }
}

/// The positions of the states that `nodes` include.
pub(crate) fn states_among(arena: &Arena, fold: &Fold, nodes: &[ExprId]) -> Vec<usize> {
    let vars: HashSet<VarId> = nodes.iter().filter_map(|&id| as_var(arena, id)).collect();
    (0..fold.states.len()).filter(|&n| vars.contains(&fold.states[n].var)).collect()
}

/// The positions of the states that `root` reads.
pub(crate) fn states_read(arena: &Arena, fold: &Fold, root: ExprId) -> Vec<usize> {
    states_among(arena, fold, &arena.nodes([root]))
}

/// Those of `nodes` that depend on a state.
pub(crate) fn stateful(arena: &Arena, fold: &Fold, nodes: &[ExprId]) -> HashSet<ExprId> {
    arena.dependents(nodes, |var| fold.states.iter().any(|state| state.var == var))
}

fn as_var(arena: &Arena, id: ExprId) -> Option<VarId> {
    match arena[id] {
        Expr::Var(var) => Some(var),
        _ => None,
    }
}

/// What a fold's body defines and writes, which its steps can see only after the body has run.
pub(crate) struct Effects {
    vars: HashSet<VarId>,
    pub(crate) written: HashSet<BufferId>,
    pub(crate) allocated: HashSet<BufferId>,
}

impl Effects {
    pub(crate) fn of(body: &[Stmt]) -> Effects {
        let written = body.iter().flat_map(Stmt::writes).collect();
        let mut effects = Effects { vars: HashSet::new(), written, allocated: HashSet::new() };
        each_stmt(body, &mut |stmt| match stmt {
            Stmt::Let { var, .. } => effects.vars.extend([var]),
            Stmt::Fold(inner) => effects.vars.extend(inner.states.iter().map(|state| state.result)),
            Stmt::Alloc(buffer) => effects.allocated.extend([buffer]),
            _ => {}
        });
        effects
    }

    pub(crate) fn reach(&self, arena: &Arena, root: ExprId) -> bool {
        arena.nodes([root]).into_iter().any(|id| match arena[id] {
            Expr::Var(var) => self.vars.contains(&var),
            Expr::Load(buffer, _) => {
                self.written.contains(&buffer) || self.allocated.contains(&buffer)
            }
            _ => false,
        })
    }
}
