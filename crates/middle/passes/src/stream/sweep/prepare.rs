//! Takes statements apart, until each can run at one time.

use super::Axis;
use crate::clean::lets;
use crate::folds::running_tree::{MOST_LEVELS, RunningTree};
use crate::folds::runs;
use foldwork_ir::{
    BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Join, Kernel, Order, Part, Range,
    Rewritten, Stmt, Type, defined_in,
};

/// Shows the arithmetic of sizes and indices.
pub(super) fn inline(kernel: &mut Kernel) {
    lets::inline(&mut kernel.arena, &mut kernel.body, &mut Rewritten::new(), &|arena, _, value| {
        !arena.ty(value).is_float() && arena.loads(&arena.nodes([value])).is_empty()
    });
}

pub(super) fn run(kernel: &mut Kernel, axis: &Axis) {
    let body = std::mem::take(&mut kernel.body);
    block(&mut Builder::new(&mut kernel.arena, &mut kernel.body), axis, body);
}

fn block(out: &mut Builder, axis: &Axis, stmts: Block) {
    for stmt in stmts {
        if matches!(&stmt, Stmt::Parallel(each) if axis.is_empty(out, each.range)) {
            continue;
        }
        let mut stmt = ungated(out, stmt);
        if axis.is_open(out, &stmt) {
            if let Stmt::If { condition, then, otherwise, results } = &mut stmt {
                *condition = name(out, axis, *condition);
                for join in results {
                    for (arm, value) in
                        [(&mut *then, &mut join.then), (&mut *otherwise, &mut join.otherwise)]
                    {
                        *value = Builder::new(out, arm).name("arm", *value);
                    }
                }
            }
            for inner in stmt.blocks_mut() {
                *inner = out.nested(|out| block(out, axis, std::mem::take(inner))).0;
            }
            out.push(stmt);
            continue;
        }
        let is_along = axis.along(out, &stmt).is_some();
        match &mut stmt {
            Stmt::Require(requirement) => {
                requirement.condition = name(out, axis, requirement.condition)
            }
            Stmt::Fold(fold) if is_along => {
                fold.states.iter_mut().for_each(|state| state.seed = name(out, axis, state.seed));
            }
            _ => {}
        }
        pin_ends(out, axis, &mut stmt);
        match stmt {
            Stmt::Fold(fold) if is_along && fold.order == Order::Tree && fold.regroups(out) => {
                trees(out, fold)
            }
            other => out.push(other),
        }
    }
}

/// A value as a variable, or a constant.
fn name(out: &mut Builder, axis: &Axis, value: ExprId) -> ExprId {
    if matches!(out[value], Expr::Const(_)) {
        return value;
    }
    let ty = out.ty(value);
    let var = out.new_var("value", ty);
    let mut named = Stmt::Let { var, value };
    pin_ends(out, axis, &mut named);
    out.push(named);
    out.var(var)
}

/// A loop whose range is empty unless a condition holds, as a branch.
fn ungated(out: &mut Builder, mut stmt: Stmt) -> Stmt {
    let Some(Range { start, end, .. }) = stmt.range() else { return stmt };
    let Expr::Select(condition, end, idle) = out[end] else { return stmt };
    if idle != start {
        return stmt;
    }
    stmt.range_mut().into_iter().for_each(|range| range.end = end);
    let mut results = Vec::new();
    if let Stmt::Fold(fold) = &mut stmt {
        for state in &mut fold.states {
            let own = out.new_var_like(state.result);
            let var = std::mem::replace(&mut state.result, own);
            results.push(Join { var, then: out.var(own), otherwise: state.seed });
        }
    }
    Stmt::If { condition, then: vec![stmt], otherwise: Block::new(), results }
}

/// Loads beforehand each element of an input that a statement reads at one place along the axis.
fn pin_ends(out: &mut Builder, axis: &Axis, stmt: &mut Stmt) {
    let (stmts, mut done) = (std::slice::from_mut(stmt), Rewritten::new());
    let inner = defined_in(stmts);
    for id in out.nodes_in(stmts) {
        let Expr::Load(buffer, index) = out[id] else { continue };
        let is_plain = !out.uses(index, |var| inner.contains(&var))
            && out.loads(&out.nodes([index])).is_empty();
        if is_plain && !out[buffer].is_writable() && axis.cut.contains_key(&buffer) {
            // The statement may not have come to the load.
            let (subscripts, shape) = (out.subscripts(index), out[buffer].shape.clone());
            let f = Formula::new(out);
            let is_inside =
                |(&at, &extent)| f.term(at).ge(0) & f.term(at).cast(Type::I64).lt(extent);
            let exists = subscripts
                .iter()
                .zip(&shape)
                .map(is_inside)
                .fold(f.constant(true), |a, b| a & b)
                .id;
            let ty = out.ty(id);
            let zero = out.int(ty, 0);
            done.insert(
                id,
                out.branch(exists, (Block::new(), vec![id]), (Block::new(), vec![zero]))[0],
            );
        }
    }
    out.replace_in(stmts, &mut done);
}

/// A fold with sums in tree order, each of which becomes a loop that keeps its tree in buffers.
fn trees(out: &mut Builder, mut fold: Fold) {
    let sums: Vec<Part> = fold.parts.iter().filter(|part| part.regroups(out)).cloned().collect();
    let [zero, one, levels] = [0, 1, MOST_LEVELS].map(|n| out.constant(n));
    for sum in &sums {
        let (state, ty) = (fold.states[sum.states()[0]], out.ty(sum.operand()));
        let (tree, index) = (RunningTree::new(out, ty, one, levels), out.var(fold.range.index));
        let step = out.binary(BinaryOp::Sub, index, fold.range.start);
        let body = out.nested(|out| tree.add(out, zero, step, sum.operand())).0;
        runs::as_written(
            out,
            &Fold::new(fold.range, Vec::new(), body, Order::Sequential),
            [fold.range.start, fold.range.end],
            &[],
        );
        let total = tree.total(out, zero);
        let value = out.binary(BinaryOp::Add, state.seed, total);
        out.push(Stmt::Let { var: state.result, value });
    }
    fold.retain_states(|position| sums.iter().all(|sum| sum.states()[0] != position));
    out.extend((!fold.states.is_empty()).then_some(Stmt::Fold(fold)));
}
