//! Recognises a step that joins terms to a state with one commutative operation.
//!
//! With `s` the state, and `t` and `c` free of all states, the forms are
//! `E = s | E op t | t op E | select(c, E, E)`, and for sums also `E - t`.
//! For float sums this list is part of the tree's published definition.

use crate::step::stateful;
use foldwork_ir::{Arena, BinaryOp, Expr, Fold, Reduction};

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
