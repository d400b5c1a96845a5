//! Writing out short folds, so that the loop around them can be vectorised, and their indices
//! become constants. All the limits on that are here.

use crate::analysis::Varying;
use crate::loops::shapes::without_lets;
use foldwork_ir::{
    Arena, Block, ExprId, Fold, Formula, Parallel, Part, Reduction, Rewritten, Stmt,
};

/// When the [evaluator](crate::pixels) takes a fold's steps one by one. The C compiler's time grows
/// faster than the code does.
pub(crate) struct Budget {
    pub(crate) steps: usize,
    /// Of the loop, unrolled and before constants fold.
    pub(crate) nodes: usize,
    /// The nodes that the whole kernel may have gained.
    pub(crate) growth: usize,
}

pub(crate) const PLAIN: Budget = Budget { steps: 64, nodes: 1200, growth: 8000 };
/// A histogram can also be filled by a loop, at some cost. A network needs it unrolled.
pub(crate) const FOR_HISTOGRAM: Budget = Budget { steps: 64, nodes: 16_000, growth: 20_000 };
/// Cells need constant indices.
pub(crate) const FOR_CELLS: Budget = Budget { steps: 256, nodes: 60_000, growth: 20_000 };

/// The nodes of all steps together, in a fold that a back end may write out.
const BRIEF: i64 = 200;

/// The most steps of a split fold that become a sum of its terms.
/// Fewer than the tree has lanes, so that each step has a lane of its own.
const MOST_STEPS: i64 = 16;

/// The same for a length that is known only at run time. Each of these steps is paid for.
const MOST_GUARDED: i64 = 8;

/// The same for a selection, which would look at a row twice.
const MOST_SELECTED: i64 = 256;

/// The most nodes in a loop that is worth a second copy for that case.
const MOST_NODES: usize = 60;

/// Whether a fold has only a few light steps.
pub fn is_brief(arena: &Arena, fold: &Fold) -> bool {
    let nodes = arena.nodes_in(&[Stmt::Fold(fold.clone())]);
    let nodes = arena.dependents(&nodes, |var| var == fold.range.index || fold.is_state(var)).len();
    fold.range
        .constant_length(arena)
        .is_some_and(|steps| steps.saturating_mul(nodes as i64) <= BRIEF)
}

/// What defines the results of a short fold of reductions, with no loop.
pub(crate) fn results(arena: &mut Arena, fold: &Fold) -> Option<Block> {
    let steps = fold.range.constant_length(arena).filter(|&steps| steps <= MOST_STEPS)?;
    let result = |part: &Part| match part {
        Part::Reduction(reduction) => Some(total(arena, fold, reduction, steps)),
        Part::Selection(_) => None,
    };
    fold.parts.iter().map(result).collect::<Option<Block>>().filter(|all| !all.is_empty())
}

/// The loop for when all its folds turn out to be short, and the condition that they are. Sums are
/// written out, and the other states, which are exact in every order, run in order.
pub(crate) fn guarded(arena: &mut Arena, each: &Parallel) -> Option<(ExprId, Block)> {
    let (plain, mut counts, mut body) = (without_lets(arena, &each.body)?, Vec::new(), Vec::new());
    let varying = Varying::with_states(arena, each.range.index, &plain);
    for stmt in plain {
        match stmt {
            Stmt::Store { .. } => body.push(stmt),
            Stmt::Fold(fold) => {
                let count = fold.range.length(arena);
                let varies = varying.has_range(fold.range) || arena.is_volatile(count);
                if fold.parts.is_empty() || varies || arena.as_int(count).is_some() {
                    return None;
                }
                counts.push((
                    count,
                    if fold.selects_exactly(arena) { MOST_SELECTED } else { MOST_GUARDED },
                ));
                body.extend(sums_apart(arena, &fold));
            }
            _ => return None,
        }
    }
    if arena.nodes_in(&each.body).len() > MOST_NODES {
        return None;
    }
    let formula = Formula::new(arena);
    let is_short =
        |&(count, most): &(ExprId, i64)| formula.term(count).ge(1) & formula.term(count).le(most);
    let condition = counts.iter().map(is_short).reduce(|all, next| all & next)?.id;
    let short = [Stmt::Parallel(Parallel { range: each.range, body })];
    Some((condition, arena.copy(&short, &mut Rewritten::new())))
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
