//! Spells out what a fold's step hides from the classes and from the lanes. No bit changes.

use super::runs;
use super::step::replace_in_step;
use crate::analysis::Effects;
use crate::clean::lets;
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Rewritten, State, Stmt, Type,
    UnaryOp, VarId,
};
use std::collections::HashSet;

/// The most tests in the step of a truth value whose outcomes are all tried.
const MOST_TESTS: usize = 6;

/// How far into an expression a narrow type is taken.
const MOST_DEPTH: usize = 6;

pub(super) fn run(before: &mut Builder, fold: &mut Fold) {
    runs::pin_start(before, fold);
    let (mut done, written) = (Rewritten::new(), Effects::of(&fold.body).written);
    let own: HashSet<VarId> = fold.body.iter().flat_map(Stmt::results).collect();
    lets::inline(before, &mut fold.body, &mut done, &|arena, var, value| {
        let loads = arena.loads(&arena.nodes([value]));
        own.contains(&var) && !loads.iter().any(|(buffer, _)| written.contains(buffer))
    });
    replace_in_step(before, fold, &mut done);

    let mut counts = counters(before, fold);
    before.replace_in(&mut fold.body, &mut counts);
    replace_in_step(before, fold, &mut counts);
    for state in &mut fold.states {
        state.next = as_toggle(before, state).unwrap_or(state.next);
    }
}

/// For steps that will run in lanes, where both arms of a choice cost their time and narrow types
/// fill more of them.
pub(super) fn for_lanes(arena: &mut Arena, fold: &mut Fold) {
    let mut rule =
        |arena: &mut Arena, expr| narrow_test(arena, expr).or_else(|| one_division(arena, expr));
    let mut done = Rewritten::new();
    arena.rewrite_block(&mut fold.body, &mut done, &mut rule);
    for root in fold.states.iter_mut().map(|state| &mut state.next).chain(&mut fold.exit) {
        *root = arena.rewrite(*root, &mut done, &mut rule);
    }
}

/// For independent iterations that work on bytes or halves in 64 bits, as Python's do.
pub(super) fn narrow(arena: &mut Arena, body: &mut Block) {
    let mut rule = |arena: &mut Arena, expr| match expr {
        Expr::Compare(_, a, _) if arena.ty(a) == Type::I64 => narrow_test(arena, expr),
        Expr::Cast(ty, wide) if ty.is_int() && ty.bytes() <= 2 && arena.ty(wide) == Type::I64 => {
            Some(low_bits(arena, wide, ty, MOST_DEPTH))
        }
        _ => None,
    };
    arena.rewrite_block(body, &mut Rewritten::new(), &mut rule);
}

/// An integer cut down to `ty`, and worked out in that type where the high bits have no say.
fn low_bits(arena: &mut Arena, wide: ExprId, ty: Type, depth: usize) -> ExprId {
    use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
    match arena[wide] {
        Expr::Binary(op @ (Add | Sub | Mul | And | Or | Xor), a, b) if depth > 0 => {
            let [a, b] = [a, b].map(|id| low_bits(arena, id, ty, depth - 1));
            arena.binary(op, a, b)
        }
        Expr::Select(test, a, b) if depth > 0 => {
            let [a, b] = [a, b].map(|id| low_bits(arena, id, ty, depth - 1));
            arena.select(test, a, b)
        }
        Expr::Cast(_, own) if arena.ty(own).is_int() => arena.cast(ty, own),
        _ => arena.cast(ty, wide),
    }
}

/// The value of each integer that only counts the steps.
fn counters(arena: &mut Arena, fold: &Fold) -> Rewritten {
    // Every step but the last goes on.
    let mut going_on = Rewritten::new();
    if let Some(exit) = fold.exit {
        let stays = arena.unary(UnaryOp::Not, exit);
        going_on.extend([(exit, arena.constant(false)), (stays, arena.constant(true))]);
    }
    let mut counters = Rewritten::new();
    for state in &fold.states {
        let (held, next) = (arena.var(state.var), arena.replace(state.next, &mut going_on));
        if let Expr::Binary(BinaryOp::Add, a, by) = arena[next]
            && a == held
            && arena.as_int(by).is_some()
            && arena.ty(a).is_int()
        {
            let f = Formula::new(arena);
            let taken = (f.var(fold.range.index) - fold.range.start).cast(f.term(a).ty());
            counters.insert(held, (taken * by + state.seed).id);
        }
    }
    counters
}

/// The step of a truth value that is only ever kept or turned over, as an exclusive or.
fn as_toggle(arena: &mut Arena, state: &State) -> Option<ExprId> {
    (arena.ty(state.seed) == Type::Bool).then_some(())?;
    let nodes = arena.nodes([state.next]);
    let own = arena.dependents(&nodes, |var| var == state.var);
    let mut tests: Vec<ExprId> = own.iter().flat_map(|&id| arena[id].operands()).collect();
    tests.retain(|id| !own.contains(id) && arena.ty(*id) == Type::Bool);
    tests.sort_unstable();
    tests.dedup();
    (tests.len() <= MOST_TESTS).then_some(())?;
    let [off, on] = [false, true].map(|truth| arena.constant(truth));
    for outcomes in 0..1 << tests.len() {
        let [a, b] = [off, on].map(|held| {
            let mut done = arena.bind([(state.var, held)]);
            done.extend((0..).zip(&tests).map(|(n, &test)| (test, [off, on][outcomes >> n & 1])));
            let next = arena.replace(state.next, &mut done);
            arena.as_const(next)
        });
        (a? != b?).then_some(())?;
    }
    let (held, turns) = (arena.var(state.var), arena.substitute(state.next, &[(state.var, off)]));
    Some(arena.binary(BinaryOp::Xor, held, turns))
}

/// A comparison of a widened integer with a constant, in the integer's own type.
fn narrow_test(arena: &mut Arena, expr: Expr) -> Option<ExprId> {
    let Expr::Compare(op, a, b) = expr else { return None };
    let (wide, constant) = if arena.as_const(b).is_some() { (a, b) } else { (b, a) };
    let Expr::Cast(to, own) = arena[wide] else { return None };
    let ty = Some(arena.ty(own)).filter(|ty| ty.is_int() && to.is_int())?;
    let ((low, high), (least, most), n) =
        (ty.int_range(), to.int_range(), arena.as_const(constant)?.as_int());
    (least <= low && high <= most && (low..=high).contains(&n)).then_some(())?;
    let constant = arena.cast(ty, constant);
    Some(if wide == a {
        arena.compare(op, own, constant)
    } else {
        arena.compare(op, constant, own)
    })
}

/// A choice between arms that each divide, with one division for both.
fn one_division(arena: &mut Arena, expr: Expr) -> Option<ExprId> {
    let Expr::Select(c, a, b) = expr else { return None };
    let division = |arm, other| {
        let shared = arena.nodes([c, other]);
        arena.nodes([arm]).into_iter().find_map(|id| match arena[id] {
            Expr::Binary(BinaryOp::Div, x, y)
                if arena.ty(x).is_float() && !shared.contains(&id) =>
            {
                Some([id, x, y])
            }
            _ => None,
        })
    };
    let (first, second) = (division(a, b)?, division(b, a)?);
    (arena.ty(first[0]) == arena.ty(second[0])).then_some(())?;
    let [x, y] = [1, 2].map(|n| arena.select(c, first[n], second[n]));
    let both = arena.binary(BinaryOp::Div, x, y);
    let [a, b] = [(a, first[0]), (b, second[0])]
        .map(|(arm, own)| arena.replace(arm, &mut Rewritten::from([(own, both)])));
    Some(arena.select(c, a, b))
}
