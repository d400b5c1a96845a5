//! Divides a fold in two, so that a back end meets only folds that split whole or not at all.

use crate::step::Effects;
use foldwork_ir::{
    Arena, BinaryOp, Block, ExprId, Fold, Formula, Parallel, Part, Range, Role, State, Stmt, Type,
};

/// The loop that runs the body and the unsplit states, and the split fold that follows it.
/// Whatever both need beforehand goes in `before`.
pub(crate) fn divide(
    arena: &mut Arena,
    mut fold: Fold,
    mut parts: Vec<Part>,
    before: &mut Block,
) -> (Option<Stmt>, Option<Fold>) {
    let mut moved: Vec<usize> = parts.iter().flat_map(Part::states).copied().collect();
    moved.sort_unstable();
    if moved.is_empty() {
        return (Some(Stmt::Fold(fold)), None);
    }
    if moved.len() == fold.states.len() && fold.body.is_empty() {
        return (None, Some(Fold { parts, ..fold }));
    }

    // The split fold runs after the body, which may overwrite what these read.
    let seeds = fold.states.iter_mut().map(|state| &mut state.seed);
    for value in seeds.chain([&mut fold.range.start, &mut fold.range.end]) {
        if arena.is_volatile(*value) {
            let var = arena.new_var("first", arena.ty(*value));
            before.push(Stmt::Let { var, value: *value });
            *value = arena.var(var);
        }
    }
    let effects = Effects::of(&fold.body);
    for part in &mut parts {
        if let Part::Reduction(reduction) = part
            && effects.reach(arena, reduction.term)
        {
            reduction.term = keep_terms(arena, &mut fold, reduction.term, before);
            let state = &mut fold.states[reduction.state];
            let current = arena.var(state.var);
            state.next = arena.binary(reduction.op, current, reduction.term);
        }
    }

    let split = extract(arena, &fold, &moved, parts);
    fold.states =
        (0..fold.states.len()).filter(|n| !moved.contains(n)).map(|n| fold.states[n]).collect();
    let rest = if fold.states.is_empty() && effects.written.is_subset(&effects.allocated) {
        Stmt::Parallel(Parallel { range: fold.range, body: fold.body })
    } else {
        Stmt::Fold(fold)
    };
    (Some(rest), Some(split))
}

/// Has the body store each step's `term`, and gives the expression that reads it back.
fn keep_terms(arena: &mut Arena, fold: &mut Fold, term: ExprId, before: &mut Block) -> ExprId {
    let Range { index, start, end } = fold.range;
    let formula = Formula::new(arena);
    let count = (formula.term(end) - start).cast(Type::I64).binary(BinaryOp::Max, 0).id;
    let place = (formula.var(index) - start).id;
    let buffer = arena.new_buffer("terms", arena.ty(term), vec![count], Role::Temp);
    before.push(Stmt::Alloc(buffer));
    fold.body.push(Stmt::Store { buffer, index: place, value: term });
    arena.load(buffer, place)
}

/// A fold of its own for the states at the positions `moved`.
fn extract(arena: &mut Arena, fold: &Fold, moved: &[usize], mut parts: Vec<Part>) -> Fold {
    let old = arena[fold.range.index].clone();
    let index = arena.new_var(old.name, old.ty);
    let renamed = [(fold.range.index, arena.var(index))];
    let renumber = |position: &mut usize| *position = moved.partition_point(|n| n < position);
    for part in &mut parts {
        match part {
            Part::Reduction(reduction) => {
                renumber(&mut reduction.state);
                reduction.term = arena.substitute(reduction.term, &renamed);
            }
            Part::Selection(selection) => {
                selection.states.iter_mut().for_each(renumber);
                selection.key = arena.substitute(selection.key, &renamed);
            }
        }
    }
    let states = moved.iter().map(|&n| State {
        next: arena.substitute(fold.states[n].next, &renamed),
        ..fold.states[n]
    });
    Fold {
        range: Range { index, ..fold.range },
        states: states.collect(),
        body: Vec::new(),
        parts,
        ..*fold
    }
}
