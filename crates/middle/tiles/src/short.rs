//! Writes out a split fold of a few steps, so that the loop around it can be vectorised.

use foldwork_ir::{Arena, Block, ExprId, Fold, Part, Stmt};

/// Fewer than the tree has lanes, so that each step has a lane of its own.
const MOST_STEPS: i64 = 16;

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
    if fold.parts.is_empty() || end.checked_sub(start)? > MOST_STEPS {
        return None;
    }
    let index = fold.range.index;
    let mut results = Vec::new();
    for part in &fold.parts {
        let Part::Reduction(reduction) = part else { return None };
        let term = |step| {
            let step = arena.int(arena[index].ty, step);
            arena.substitute(reduction.term, &[(index, step)])
        };
        let mut lanes: Vec<ExprId> = (start..end).map(term).collect();
        while lanes.len() > 1 {
            for (lane, upper) in
                lanes.split_off(lanes.len().next_power_of_two() / 2).into_iter().enumerate()
            {
                lanes[lane] = arena.binary(reduction.op, lanes[lane], upper);
            }
        }
        let state = fold.states[reduction.state];
        let value = lanes
            .first()
            .map_or(state.seed, |&total| arena.binary(reduction.op, state.seed, total));
        results.push(Stmt::Let { var: state.result, value });
    }
    Some(results)
}
