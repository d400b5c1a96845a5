//! Recognises a step that joins terms to a state with one commutative operation.
//!
//! With `s` the state, and `t` and `c` free of all states, the forms are
//! `E = s | E op t | t op E | select(c, E, E)`, and for sums also `E - t`.
//! For float sums this list is part of the tree's published definition.

use super::Found;
use super::step::stateful;
use foldwork_ir::{
    Arena, BinaryOp, Expr, ExprId, Field, Fold, Formula, Merge, Part, Reason, Reduction,
};

pub(crate) fn recognise(arena: &mut Arena, fold: &Fold, position: usize) -> Option<Reduction> {
    let state = fold.states[position];
    let nodes = arena.nodes([state.next]);
    let chain = stateful(arena, fold, &nodes);
    let on_chain = |id| chain.contains(&id);
    let mut joiner = None;
    for &id in nodes.iter().filter(|&&id| on_chain(id)) {
        let op = match arena[id] {
            Expr::Var(var) if var == state.var => continue,
            Expr::Select(c, a, b) if !on_chain(c) && on_chain(a) && on_chain(b) => continue,
            Expr::Binary(BinaryOp::Sub, _, b) if !on_chain(b) => BinaryOp::Add,
            Expr::Binary(op, a, b) if op.commutes() && on_chain(a) != on_chain(b) => op,
            _ => return None,
        };
        if *joiner.get_or_insert(op) != op {
            return None;
        }
    }
    let op = joiner?;
    let identity = arena.constant(op.identity(arena.ty(state.next))?);
    let term = arena.substitute(state.next, &[(state.var, identity)]);
    Some(Reduction { state: position, op, term })
}

/// The same, if no step joins two terms. Joining each step's term in order then gives the very bits
/// of the steps as written, so a fold that may not be regrouped can still compute its terms on vectors.
pub fn once_in_each_step(arena: &mut Arena, fold: &Fold, position: usize) -> Option<Reduction> {
    let nodes = arena.nodes([fold.states[position].next]);
    let chain = stateful(arena, fold, &nodes);
    let joins_twice = chain.iter().any(|&id| {
        matches!(arena[id], Expr::Binary(..))
            && arena[id]
                .operands()
                .any(|held| chain.contains(&held) && arena.as_var(held).is_none())
    });
    if joins_twice { None } else { recognise(arena, fold, position) }
}

/// The test of a fold that seeks the least index at which it holds.
pub fn sought(arena: &Arena, fold: &Fold) -> Option<ExprId> {
    let [Part::Reduction(Reduction { op: BinaryOp::Min, term, .. })] = fold.parts[..] else {
        return None;
    };
    let Expr::Select(test, index, none) = arena[term] else { return None };
    let is_search = arena.as_var(index) == Some(fold.range.index)
        && arena.as_const(none) == BinaryOp::Min.identity(arena.ty(term));
    is_search.then_some(test)
}

/// The class of one such state.
pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let part = recognise(arena, fold, 0).filter(|_| fold.states.len() == 1).ok_or(None)?;
    Ok(Found { what: "a reduction", merges: vec![merge(arena, fold, &part)] })
}

/// The summary is the total of the terms.
pub(super) fn merge(arena: &mut Arena, fold: &Fold, &part: &Reduction) -> Merge {
    let identity = part.op.identity(arena.ty(part.term)).expect("a reduction has an identity");
    let (identity, exact) = (arena.constant(identity), !Part::Reduction(part).regroups(arena));
    let total = Field::new(arena, "total", identity);
    let formula = Formula::new(arena);
    let (earlier, later) = (formula.var(total.earlier), formula.var(total.later));
    let (step, combine) =
        (earlier.binary(part.op, part.term).id, earlier.binary(part.op, later).id);
    Merge {
        states: vec![part.state],
        fields: vec![Field { step, combine, ..total }],
        apply: vec![formula.var(fold.states[part.state].var).binary(part.op, later).id],
        valid: if exact { formula.constant(true) } else { later.abs().lt(f64::INFINITY) }.id,
        exact,
    }
}
