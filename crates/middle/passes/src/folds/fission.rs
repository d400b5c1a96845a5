//! Divides a fold in two, so that a back end meets only folds that split whole or not at all.

use super::segments;
use crate::analysis::Effects;
use foldwork_ir::{Block, Builder, ExprId, Fold, Formula, Parallel, Part, Stmt};

/// The loop that runs the body and the unsplit states, and the split fold that follows it.
/// Whatever both need beforehand is written to `before`.
pub(super) fn divide(
    before: &mut Builder,
    mut fold: Fold,
    mut parts: Vec<Part>,
) -> (Option<Stmt>, Option<Fold>) {
    let moved: Vec<usize> = parts.iter().flat_map(Part::states).copied().collect();
    if moved.is_empty() {
        return (Some(Stmt::Fold(fold)), None);
    }
    if moved.len() == fold.states.len() && fold.body.is_empty() {
        return (None, Some(Fold { parts, ..fold }));
    }

    // The split fold runs after the body, which may overwrite what these read.
    super::runs::pin_start(before, &mut fold);
    let effects = Effects::of(&fold.body);
    for part in &mut parts {
        if let Part::Reduction(reduction) = part
            && effects.reach(before, reduction.term)
        {
            reduction.term = keep_terms(before, &mut fold, reduction.term);
            let state = &mut fold.states[reduction.state];
            let current = before.var(state.var);
            state.next = before.binary(reduction.op, current, reduction.term);
        }
    }

    let mut split = Fold { body: Block::new(), parts, ..fold.clone() };
    split.retain_states(|position| moved.contains(&position));
    split.range.index = before.new_var_like(fold.range.index);
    let index = before.var(split.range.index);
    let mut renamed = before.bind([(fold.range.index, index)]);
    // The order in which nodes are made decides that of a selection's payload, which streams store.
    split.parts.iter().for_each(|part| _ = before.replace(part.operand(), &mut renamed));
    let mut split = [Stmt::Fold(split)];
    before.replace_in(&mut split, &mut renamed);
    let [Stmt::Fold(split)] = split else { unreachable!("it was made a fold") };

    fold.retain_states(|position| !moved.contains(&position));
    let is_independent =
        fold.states.is_empty() && (effects.are_local() || segments::stores_apart(before, &fold));
    let rest = if is_independent {
        Stmt::Parallel(Parallel { range: fold.range, body: fold.body })
    } else {
        Stmt::Fold(fold)
    };
    (Some(rest), Some(split))
}

/// Has the body store each step's `term`, and gives the expression that reads it back.
fn keep_terms(before: &mut Builder, fold: &mut Fold, term: ExprId) -> ExprId {
    let (count, ty) = (fold.range.length(before), before.ty(term));
    let place = (Formula::new(before).var(fold.range.index) - fold.range.start).id;
    let buffer = before.alloc("terms", ty, vec![count]);
    fold.body.push(Stmt::Store { buffer, index: place, value: term });
    before.load(buffer, place)
}
