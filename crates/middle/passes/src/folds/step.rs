//! A fold's step in normal form, and what depends on its states.

use crate::clean::lets;
use foldwork_ir::{Arena, Builder, Expr, ExprId, Fold, Rewritten, Stmt, VarId};
use std::collections::HashSet;

/// Puts the body's own definitions into the expressions that use them, and moves states that never
/// change out of the fold, to `before`.
pub(super) fn normalise(before: &mut Builder, fold: &mut Fold) {
    let mut done = Rewritten::new();
    let is_fixed = |state: &mut foldwork_ir::State| before[state.next] == Expr::Var(state.var);
    let fixed: Vec<_> = fold.states.extract_if(.., is_fixed).collect();
    for state in &fixed {
        before.push(Stmt::Let { var: state.result, value: state.seed });
        let value =
            if before.is_volatile(state.seed) { before.var(state.result) } else { state.seed };
        done.insert(state.next, value);
    }
    let writes = fold.body.iter().any(|stmt| !stmt.writes().is_empty());
    let own: HashSet<VarId> = fold.body.iter().flat_map(Stmt::results).collect();
    lets::inline(before, &mut fold.body, &mut done, &|arena, var, value| {
        own.contains(&var) && !(writes && arena.is_volatile(value))
    });
    replace_in_step(before, fold, &mut done);
    if fold.states.iter().any(|state| before[state.next] == Expr::Var(state.var)) {
        normalise(before, fold);
    }
}

pub(super) fn replace_in_step(arena: &mut Arena, fold: &mut Fold, done: &mut Rewritten) {
    for root in fold.states.iter_mut().map(|state| &mut state.next).chain(&mut fold.exit) {
        *root = arena.replace(*root, done);
    }
}

/// The positions of the states, in groups of which none reads another.
pub(super) fn coupled_groups(arena: &Arena, fold: &Fold) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, state) in fold.states.iter().enumerate() {
        let mut group = [states_read(arena, fold, state.next), vec![position]].concat();
        let tied: Vec<Vec<usize>> =
            groups.extract_if(.., |other| other.iter().any(|n| group.contains(n))).collect();
        group.extend(tied.concat());
        group.sort_unstable();
        group.dedup();
        groups.push(group);
    }
    groups
}

/// The positions of the states that `nodes` include.
pub(crate) fn states_among(arena: &Arena, fold: &Fold, nodes: &[ExprId]) -> Vec<usize> {
    let vars: HashSet<VarId> = nodes.iter().filter_map(|&id| arena.as_var(id)).collect();
    (0..fold.states.len()).filter(|&n| vars.contains(&fold.states[n].var)).collect()
}

/// The positions of the states that `root` reads.
pub(crate) fn states_read(arena: &Arena, fold: &Fold, root: ExprId) -> Vec<usize> {
    states_among(arena, fold, &arena.nodes([root]))
}

/// Those of `nodes` that depend on a state.
pub(crate) fn stateful(arena: &Arena, fold: &Fold, nodes: &[ExprId]) -> HashSet<ExprId> {
    arena.dependents(nodes, |var| fold.is_state(var))
}
