//! Steps that run as written, where the data has shown that their choices mostly go one way. A branch
//! that the processor foresees then costs less than a choice, which the next step would wait for.

use super::step::{replace_in_step, stateful};
use foldwork_ir::{Arena, BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Rewritten};

/// With one branch for the test on which several states choose.
pub(super) fn on_shared_test(arena: &mut Arena, fold: &Fold) -> Fold {
    let arms = |arena: &Arena, next| {
        if let Expr::Select(c, a, b) = arena[next] { Some([c, a, b]) } else { None }
    };
    let choices: Vec<[ExprId; 3]> =
        fold.states.iter().filter_map(|state| arms(arena, state.next)).collect();
    let on = |test: ExprId| choices.iter().filter(move |choice| choice[0] == test);
    let shared = choices.iter().map(|choice| choice[0]).find(|&test| on(test).count() > 1);
    let (mut fold, Some(test)) = (fold.clone(), shared) else { return fold.clone() };
    let [then, otherwise] =
        [1, 2].map(|arm| (Block::new(), on(test).map(|choice| choice[arm]).collect()));
    let values = Builder::new(arena, &mut fold.body).branch(test, then, otherwise);
    let mut done: Rewritten =
        on(test).map(|&[c, a, b]| arena.select(c, a, b)).zip(values).collect();
    replace_in_step(arena, &mut fold, &mut done);
    fold
}

/// With a branch for each float maximum or minimum that a state takes part in, if there is one.
pub(super) fn on_extremes(arena: &mut Arena, fold: &Fold) -> Option<Fold> {
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
    let (stateful, mut before, mut done) =
        (stateful(arena, fold, &nodes), Block::new(), Rewritten::new());
    for id in nodes.into_iter().filter(|id| stateful.contains(id)) {
        let Expr::Binary(op @ (BinaryOp::Max | BinaryOp::Min), a, b) = arena[id] else { continue };
        if !arena.ty(id).is_float() {
            continue;
        }
        let is_held = |id| (arena.as_var(id).is_some(), stateful.contains(&id));
        let (usual, other) = if is_held(a).1 && (is_held(a).0 || !is_held(b).0 || !is_held(b).1) {
            (a, b)
        } else {
            (b, a)
        };
        let [usual, other] = [usual, other].map(|id| arena.replace(id, &mut done));
        let f = Formula::new(arena);
        let wins =
            if op == BinaryOp::Max { f.term(usual).gt(other) } else { f.term(usual).lt(other) };
        let [wins, either] = [wins.id, f.term(usual).binary(op, other).id];
        let value = Builder::new(arena, &mut before).branch(
            wins,
            (Block::new(), vec![usual]),
            (Block::new(), vec![either]),
        );
        done.insert(id, value[0]);
    }
    let mut fold = Some(fold.clone()).filter(|_| !before.is_empty())?;
    arena.replace_in(&mut fold.body, &mut done);
    fold.body.splice(..0, before);
    replace_in_step(arena, &mut fold, &mut done);
    Some(fold)
}
