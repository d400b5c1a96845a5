//! Vectorises a parallel loop: each lane runs one iteration.

use crate::along;
use crate::expr::Val;
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::scalar_type;
use foldwork_ir::{BinaryOp, Expr, ExprId, Fold, Order, Parallel, Stmt, Type};

/// Runs as many iterations as fill whole vectors, if the body allows, and names the first that is left.
pub(crate) fn whole_vectors(
    function: &mut Function,
    each: &Parallel,
    start: &str,
    end: &str,
) -> Option<String> {
    let index = each.range.index;
    let body = |function: &mut Function, first: &str| {
        function.at_lanes(index, first);
        block(function, &each.body)
    };
    function.fit_width(|trial| body(trial, start))?;
    let (ty, lanes, rest) = (
        scalar_type(function.unit.arena[index].ty),
        lanes(function.width),
        function.unit.fresh("rest"),
    );
    function.line(format!("{ty} {rest} = {start};"));
    function.braces(
        format!("for (; (int64_t){rest} + {lanes} <= {end}; {rest} += {lanes})"),
        |function| {
            body(function, &rest);
        },
    );
    Some(rest)
}

/// Gives up at anything that would take the lanes different ways.
fn block(function: &mut Function, stmts: &[Stmt]) -> Option<()> {
    stmts.iter().try_for_each(|stmt| match stmt {
        Stmt::Let { var, value } => {
            let value = function.value(*value);
            function.bound.insert(*var, value);
            Some(())
        }
        Stmt::Store { buffer, index, value } => {
            function.store(*buffer, *index, *value);
            Some(())
        }
        Stmt::If { condition, then, otherwise } => {
            let condition = function.uniform(*condition)?;
            let mut done = [None; 2];
            function
                .braces(format!("if ({condition})"), |function| done[0] = block(function, then));
            function.braces("else", |function| done[1] = block(function, otherwise));
            done[0].and(done[1])
        }
        Stmt::Fold(inner) if !along::suits(&function.unit.arena, inner) => {
            fold(function, stmt, inner)
        }
        _ => None,
    })
}

fn fold(function: &mut Function, stmt: &Stmt, fold: &Fold) -> Option<()> {
    function.uniform(fold.range.start).and(function.uniform(fold.range.end))?;
    for state in &fold.states {
        let (ty, name) = (
            Some(function.unit.arena.ty(state.seed)).filter(|&ty| ty != Type::Bool)?,
            function.unit.var(state.result),
        );
        let (vector, seed) = (function.vector_type(ty), function.vector(state.seed));
        function.line(format!("{vector} {name} = {seed};"));
        function.bound.insert(state.result, Val::Vector(name));
    }
    let (start, end) = function.enter_loop(stmt, fold.range);
    let mut done = None;
    function.count(fold.range.index, &start, &end, |function| {
        for state in &fold.states {
            let before = function
                .vector_temp(function.unit.arena.ty(state.seed), function.unit.var(state.result));
            function.bound.insert(state.var, before);
        }
        done = block(function, &fold.body);
        for state in fold.states.iter().filter(|_| done.is_some()) {
            let next =
                fused(function, fold, state.next).unwrap_or_else(|| function.vector(state.next));
            function.line(format!("{} = {next};", function.unit.var(state.result)));
        }
    });
    done
}

/// `a * b + c` with one rounding, where the fold's order allows it.
fn fused(function: &mut Function, fold: &Fold, next: ExprId) -> Option<String> {
    let (arena, ty) = (&function.unit.arena, function.unit.arena.ty(next));
    let Expr::Binary(BinaryOp::Add, x, y) = arena[next] else { return None };
    let operands = [(x, y), (y, x)].into_iter().find_map(|(product, c)| match arena[product] {
        Expr::Binary(BinaryOp::Mul, a, b) if fold.order == Order::Any && ty.is_float() => {
            Some([a, b, c])
        }
        _ => None,
    })?;
    let [a, b, c] = operands.map(|operand| function.vector(operand));
    Some(function.vector_call("fused", ty, &[&a, &b, &c]))
}
