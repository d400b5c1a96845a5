//! Writes out short folds, innermost first, so that their indices and weights become constants.

use crate::{each_nest, loads};
use foldwork_ir::{Arena, Block, ExprId, Fold, Kernel, Order, Role, Stmt};
use std::collections::HashMap;

const MOST_STEPS: i64 = 16;

/// The most operations that a fold may become. It gains more if it reads a table of constants.
const MOST_OPERATIONS: usize = 300;
const MOST_OPERATIONS_WITH_TABLE: usize = 1200;

/// The most that a kernel may grow by, which bounds the C compiler's time.
const KERNEL_BUDGET: usize = 4000;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut budget = KERNEL_BUDGET;
    each_nest(kernel, |arena, nest| block(arena, nest, &mut budget));
}

fn block(arena: &mut Arena, stmts: &mut Block, budget: &mut usize) {
    for mut stmt in std::mem::take(stmts) {
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, budget));
        match (&stmt, growth(arena, &stmt).and_then(|growth| budget.checked_sub(growth))) {
            (Stmt::Fold(fold), Some(left)) => {
                *budget = left;
                write_out(arena, fold, stmts);
            }
            _ => stmts.push(stmt),
        }
    }
}

fn steps(arena: &Arena, fold: &Fold) -> Option<std::ops::Range<i64>> {
    Some(arena.as_int(fold.range.start)?..arena.as_int(fold.range.end)?)
}

/// How many operations it adds to write out `stmt`, if that is worth doing.
fn growth(arena: &Arena, stmt: &Stmt) -> Option<usize> {
    let Stmt::Fold(fold) = stmt else { return None };
    let steps = steps(arena, fold)?;
    let count = steps.end.saturating_sub(steps.start).max(1);
    let is_straight =
        fold.body.iter().all(|inner| matches!(inner, Stmt::Let { .. } | Stmt::Store { .. }));
    if count > MOST_STEPS || !is_straight || fold.order == Order::Any {
        return None;
    }
    let nodes = arena.nodes_in(std::slice::from_ref(stmt));
    let reads_table = loads(arena, &nodes)
        .iter()
        .any(|&(buffer, _)| matches!(arena[buffer].role, Role::Table(_)));
    let most = if reads_table { MOST_OPERATIONS_WITH_TABLE } else { MOST_OPERATIONS };
    let operations = nodes.iter().filter(|&&id| arena[id].operands().next().is_some()).count();
    (operations * count as usize <= most).then(|| operations * (count as usize - 1))
}

fn write_out(arena: &mut Arena, fold: &Fold, out: &mut Block) {
    let mut carried: Vec<ExprId> = fold.states.iter().map(|state| state.seed).collect();
    for step in steps(arena, fold).into_iter().flatten() {
        let index = fold.range.index;
        let mut done = HashMap::from([(arena.var(index), arena.int(arena[index].ty, step))]);
        let states = fold.states.iter().zip(&carried);
        let before = states.map(|(state, &value)| Stmt::Let { var: state.var, value });
        for mut stmt in before.chain(fold.body.iter().cloned()) {
            arena.rewrite_block(std::slice::from_mut(&mut stmt), &mut done, &mut |_, _| None);
            if let Stmt::Let { var, .. } = &mut stmt {
                let copy = arena.new_var(arena[*var].name.clone(), arena[*var].ty);
                done.insert(arena.var(*var), arena.var(copy));
                *var = copy;
            }
            out.push(stmt);
        }
        let next =
            |state: &foldwork_ir::State| arena.rewrite(state.next, &mut done, &mut |_, _| None);
        carried = fold.states.iter().map(next).collect();
    }
    let results = fold.states.iter().zip(carried);
    out.extend(results.map(|(state, value)| Stmt::Let { var: state.result, value }));
}
