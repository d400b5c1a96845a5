//! A network of minima and maxima on the four bytes of a word, as in a median of pixels.
//!
//! WGSL has no such operation on bytes, so each word in flight takes four registers: some 200 for a
//! window of 7 by 7, which a thread does not have. A large network therefore becomes a loop that
//! takes one byte at a time.

use super::grid::upto;
use foldwork_ir::{Arena, BinaryOp, Block, Expr, ExprId, Fold, Formula, Order, State, Stmt, Type};
use std::collections::{BTreeSet, HashMap};

/// The most words that enter a network which is left as it is.
const FEW_WORDS: usize = 16;

pub(super) fn separate(arena: &mut Arena, block: &mut Block) {
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        separate(arena, inner);
    }
    let has_network = |&n: &usize| {
        matches!(block[n], Stmt::Let { .. } | Stmt::Store { .. })
            && arena.nodes(block[n].exprs()).into_iter().any(|id| is_on_bytes(arena, id))
    };
    // Several statements may share one network, which each would then repeat.
    let [n] = (0..block.len()).filter(has_network).collect::<Vec<_>>()[..] else { return };
    let Some((words, results)) = ends(arena, &block[n].exprs()) else { return };
    let fold = by_bytes(arena, &words, &results);
    let whole = fold.states.iter().map(|state| arena.var(state.result));
    let mut done = results.into_iter().zip(whole).collect();
    arena.replace_in(&mut block[n..=n], &mut done);
    block.insert(n, Stmt::Fold(fold));
}

fn is_on_bytes(arena: &Arena, id: ExprId) -> bool {
    matches!(arena[id], Expr::Binary(BinaryOp::MinBytes | BinaryOp::MaxBytes, ..))
}

/// What enters and what leaves the network, if it is large and does not feed another.
fn ends(arena: &Arena, roots: &[ExprId]) -> Option<(BTreeSet<ExprId>, BTreeSet<ExprId>)> {
    let mut words = BTreeSet::new();
    let mut results: BTreeSet<_> =
        roots.iter().copied().filter(|&id| is_on_bytes(arena, id)).collect();
    for id in arena.nodes(roots.iter().copied()) {
        let is_inside = is_on_bytes(arena, id);
        let crossing = arena[id].operands().filter(|&it| is_on_bytes(arena, it) != is_inside);
        if is_inside { words.extend(crossing) } else { results.extend(crossing) }
    }
    let is_fed = arena.nodes(words.iter().copied()).into_iter().any(|id| is_on_bytes(arena, id));
    (words.len() > FEW_WORDS && !is_fed).then_some((words, results))
}

/// A state for each result, which gains a byte at each step.
fn by_bytes(arena: &mut Arena, words: &BTreeSet<ExprId>, results: &BTreeSet<ExprId>) -> Fold {
    let (four, nothing) = (arena.constant(4), arena.constant(0_u32));
    let range = upto(arena, "byte", four);
    let f = Formula::new(arena);
    let shift = (f.var(range.index).cast(Type::U32) * 8).id;
    let mut done: HashMap<ExprId, ExprId> =
        words.iter().map(|&word| (word, ((f.term(word) >> shift) & 255).id)).collect();
    let state = |&result: &ExprId| {
        let byte = arena.rewrite(result, &mut done, &mut |arena, expr| match expr {
            Expr::Binary(BinaryOp::MinBytes, a, b) => Some(arena.binary(BinaryOp::Min, a, b)),
            Expr::Binary(BinaryOp::MaxBytes, a, b) => Some(arena.binary(BinaryOp::Max, a, b)),
            _ => None,
        });
        let state = State::new(arena, "bytes", nothing);
        let f = Formula::new(arena);
        State { next: (f.var(state.var) | (f.term(byte) << shift)).id, ..state }
    };
    Fold::new(range, results.iter().map(state).collect(), Block::new(), Order::Sequential)
}
