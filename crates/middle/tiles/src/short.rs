//! Writes out a split fold of a few steps, so that the loop around it can be vectorised.

use crate::loops::{length, range_uses, renamed, without_lets};
use foldwork_ir::{Arena, Block, ExprId, Fold, Formula, Parallel, Part, Reduction, Stmt};

/// Fewer than the tree has lanes, so that each step has a lane of its own.
const MOST_STEPS: i64 = 16;

/// The same for a length that is known only at run time. Each of these steps is paid for.
const MOST_GUARDED: i64 = 8;

/// The most nodes in a loop that is worth a second copy for that case.
const MOST_NODES: usize = 60;

pub(crate) fn write_out(arena: &mut Arena, body: &mut Block) {
    for stmt in std::mem::take(body) {
        match &stmt {
            Stmt::Fold(fold) if let Some(results) = results(arena, fold) => body.extend(results),
            _ => body.push(stmt),
        }
    }
}

fn results(arena: &mut Arena, fold: &Fold) -> Option<Block> {
    let (start, end) = (arena.as_int(fold.range.start)?, arena.as_int(fold.range.end)?);
    let steps = end.checked_sub(start).filter(|&steps| steps <= MOST_STEPS)?;
    let result = |part: &Part| match part {
        Part::Reduction(reduction) => Some(total(arena, fold, reduction, steps)),
        Part::Selection(_) => None,
    };
    fold.parts.iter().map(result).collect::<Option<Block>>().filter(|all| !all.is_empty())
}

/// The loop for when all its folds turn out to be short, and the condition that they are. Sums are
/// written out, and the other states, which are exact in every order, run in order.
pub(crate) fn guarded(arena: &mut Arena, each: &Parallel) -> Option<(ExprId, Stmt)> {
    let (mut varying, mut counts, mut body) = (vec![each.range.index], Vec::new(), Vec::new());
    for stmt in without_lets(arena, &each.body)? {
        match stmt {
            Stmt::Store { .. } => body.push(stmt),
            Stmt::Fold(fold) => {
                let count = length(arena, fold.range);
                let varies = range_uses(arena, fold.range, |var| varying.contains(&var));
                if fold.parts.is_empty() || varies || arena.as_int(count).is_some() {
                    return None;
                }
                counts.push(count);
                varying.extend(fold.states.iter().map(|state| state.result));
                body.extend(sums_apart(arena, &fold));
            }
            _ => return None,
        }
    }
    if arena.nodes_in(&each.body).len() > MOST_NODES {
        return None;
    }
    let formula = Formula::new(arena);
    let is_short = |&count| formula.term(count).ge(1) & formula.term(count).le(MOST_GUARDED);
    let condition = counts.iter().map(is_short).reduce(|all, next| all & next)?.id;
    Some((condition, renamed(arena, Stmt::Parallel(Parallel { range: each.range, body }))))
}

fn sums_apart(arena: &mut Arena, fold: &Fold) -> Block {
    let (mut out, mut rest) = (Vec::new(), Vec::new());
    for part in &fold.parts {
        match part {
            Part::Reduction(sum) if part.regroups(arena) => {
                out.push(total(arena, fold, sum, MOST_GUARDED));
            }
            _ => rest.extend(part.states().iter().map(|&position| fold.states[position])),
        }
    }
    if !rest.is_empty() {
        out.push(Stmt::Fold(Fold { states: rest, parts: Vec::new(), ..fold.clone() }));
    }
    out
}

/// Defines a reduction's result from so many `steps`. Those past the fold's end are idle lanes.
fn total(arena: &mut Arena, fold: &Fold, reduction: &Reduction, steps: i64) -> Stmt {
    let (range, state) = (fold.range, fold.states[reduction.state]);
    let idle = reduction.op.identity(arena.ty(reduction.term)).expect("a reduction has one");
    let term = |step: i64| {
        let formula = Formula::new(arena);
        let (index, end) = (formula.term(range.start) + step, formula.term(range.end));
        let (is_taken, index) = (index.lt(end).id, index.min(end - 1).id);
        let (term, idle) =
            (arena.substitute(reduction.term, &[(range.index, index)]), arena.constant(idle));
        arena.select(is_taken, term, idle)
    };
    let mut lanes: Vec<ExprId> = (0..steps).map(term).collect();
    while lanes.len() > 1 {
        let uppers = lanes.split_off(lanes.len().next_power_of_two() / 2);
        for (lane, upper) in uppers.into_iter().enumerate() {
            lanes[lane] = arena.binary(reduction.op, lanes[lane], upper);
        }
    }
    let value =
        lanes.first().map_or(state.seed, |&total| arena.binary(reduction.op, state.seed, total));
    Stmt::Let { var: state.result, value }
}
