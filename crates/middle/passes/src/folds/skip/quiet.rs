//! What a step comes to while nothing matters.

use crate::folds::groups::{Group, Memory};
use crate::folds::record::Update;
use crate::folds::step::states_read;
use crate::folds::{reduction, runs};
use foldwork_ir::{
    Arena, BinaryOp, Block, CompareOp, Expr, ExprId, Extreme, Fold, Formula, Order, Part,
    Rewritten, Stmt, Type, UnaryOp, VarId,
};
use std::collections::{HashMap, HashSet};

/// The condition under which a block may do more than name values. Where it does not, `done` gains
/// what they are.
pub(super) fn acts(arena: &mut Arena, block: &[Stmt], done: &mut Rewritten) -> ExprId {
    let mut any = arena.constant(false);
    for stmt in block {
        match stmt {
            Stmt::Let { var, value } => {
                let (name, value) = (arena.var(*var), arena.replace(*value, done));
                done.insert(name, value);
            }
            Stmt::If { condition, then, otherwise, results } => {
                let condition = arena.replace(*condition, done);
                let [a, b] = [then, otherwise].map(|arm| acts(arena, arm, done));
                let [a_acts, b_acts] =
                    [a, b].map(|it| arena.as_const(it).is_some_and(|it| it.is_true()));
                for join in results.iter().filter(|_| !(a_acts && b_acts)) {
                    let [a, b] =
                        [!a_acts, b_acts].map(|holds| arena.replace(join.value(holds), done));
                    done.insert(arena.var(join.var), arena.select(condition, a, b));
                }
                let own = arena.select(condition, a, b);
                any = arena.binary(BinaryOp::Or, any, own);
            }
            _ => any = arena.constant(true),
        }
        if arena.as_const(any).is_some_and(|any| any.is_true()) {
            break;
        }
    }
    any
}

/// A condition that holds wherever `next` is not `held`.
pub(super) fn changes(
    arena: &mut Arena,
    held: ExprId,
    next: ExprId,
    known: &mut HashMap<ExprId, ExprId>,
) -> ExprId {
    if let Some(&found) = known.get(&next) {
        return found;
    }
    let is_seldom = |op, other| match op {
        BinaryOp::Add => {
            matches!(arena[other], Expr::Cast(_, flag) if arena.ty(flag) == Type::Bool)
        }
        op => Extreme::of(op).is_some(),
    };
    let found = match arena[next] {
        _ if next == held => arena.constant(false),
        Expr::Select(c, a, b) => {
            let [a, b] = [a, b].map(|arm| changes(arena, held, arm, known));
            arena.select(c, a, b)
        }
        // A tie changes only a zero of the losing sign.
        Expr::Binary(op @ (BinaryOp::Max | BinaryOp::Min), a, b)
            if arena.ty(held).is_float() && (a == held || b == held) =>
        {
            let f = Formula::new(arena);
            let (held, offered) = (f.term(held), f.term(if a == held { b } else { a }));
            let bits = |x| f.term(x).bitcast(held.ty().signed());
            let negative_zero = bits(held.like(-0.0).id);
            let wins = match op {
                BinaryOp::Max => held.lt(offered) | bits(held.id).equals(negative_zero),
                _ => {
                    offered.lt(held)
                        | (bits(offered.id).equals(negative_zero) & bits(held.id).equals(0))
                }
            };
            (wins | held.is_nan()).id
        }
        Expr::Binary(op, a, b)
            if arena.ty(held) == Type::Bool || is_seldom(op, a) || is_seldom(op, b) =>
        {
            let same = runs::same_bits(arena, held, next);
            arena.unary(UnaryOp::Not, same)
        }
        _ => arena.constant(true),
    };
    known.insert(next, found);
    found
}

/// States that go on while the records stand, and are then plain reductions. A sum of squares that is
/// kept relative to the greatest element so far is one.
pub(super) struct Totals {
    /// Their positions in the fold's states.
    pub(super) positions: Vec<usize>,
    /// A split fold of them alone, which reads the other states.
    pub(super) fold: Fold,
    /// Where it is false, the step of that fold is the loop's.
    pub(super) differs: ExprId,
}

impl Totals {
    pub(super) fn of(arena: &mut Arena, fold: &Fold, groups: &[Group]) -> Option<Totals> {
        let (records, others): (Vec<&Group>, Vec<&Group>) =
            groups.iter().partition(|group| group.memory == Memory::Record);
        let positions: Vec<usize> = others.iter().flat_map(|group| group.states.clone()).collect();
        (fold.body.is_empty() && !records.is_empty() && !others.is_empty()).then_some(())?;
        let (mut differs, mut done) = (arena.constant(false), Rewritten::new());
        for state in records.iter().flat_map(|group| &group.states).map(|&n| fold.states[n]) {
            states_read(arena, fold, state.next)
                .iter()
                .all(|n| !positions.contains(n))
                .then_some(())?;
            done.insert(state.next, arena.var(state.var));
            for (test, outcome) in Update::of(arena, &state).tests {
                if arena.uses(test, |var| fold.is_state(var)) {
                    done.insert(test, arena.constant(!outcome));
                    let f = Formula::new(arena);
                    differs = (if outcome { f.term(test) } else { !f.term(test) } | differs).id;
                }
            }
        }
        let states = positions.iter().map(|&n| fold.states[n]).collect();
        let mut totals = Fold::new(fold.range, states, Block::new(), fold.order);
        let own: Vec<_> = totals.states.iter().map(|state| state.var).collect();
        for state in &mut totals.states {
            // The factor that moves a sum to a new record is mostly 1.
            state.next = arena.rewrite(state.next, &mut done, &mut |arena, expr| {
                let Expr::Binary(BinaryOp::Mul, a, b) = expr else { return None };
                let is_sum = |id| arena.as_var(id).is_some_and(|var| own.contains(&var));
                let (sum, factor) = [(a, b), (b, a)].into_iter().find(|&(sum, _)| is_sum(sum))?;
                (!arena.uses(factor, |var| var == fold.range.index || own.contains(&var)))
                    .then_some(())?;
                differs = (Formula::new(arena).term(factor).differs(1) | differs).id;
                Some(sum)
            });
        }
        for n in 0..totals.states.len() {
            let part = Part::Reduction(reduction::recognise(arena, &totals, n)?);
            (fold.order == Order::Any || !part.regroups(arena)).then_some(())?;
            totals.parts.push(part);
        }
        Some(Totals { positions, fold: totals, differs })
    }
}

/// The same test, in which `a < x` or `b < x` has become `min(a, b) < x`, where only `x` moves with `index`.
pub(super) fn with_one_threshold(arena: &mut Arena, test: ExprId, index: VarId) -> ExprId {
    let (mut pending, mut seen, mut kept) = (vec![test], HashSet::new(), Vec::<ExprId>::new());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if let Expr::Binary(BinaryOp::Or, a, b) = arena[id] {
            pending.extend([b, a]);
            continue;
        }
        match (0..kept.len()).find_map(|n| Some((n, either(arena, [kept[n], id], index)?))) {
            Some((n, both)) => kept[n] = both,
            None => kept.push(id),
        }
    }
    kept.into_iter().reduce(|a, b| arena.binary(BinaryOp::Or, a, b)).unwrap_or(test)
}

/// One comparison that holds where either does. `Min` and `Max` pass over a NaN, as the two would.
fn either(arena: &mut Arena, tests: [ExprId; 2], index: VarId) -> Option<ExprId> {
    let [Expr::Compare(op, a, b), Expr::Compare(other, c, d)] = tests.map(|test| arena[test])
    else {
        return None;
    };
    let is_order = op == other && matches!(op, CompareOp::Lt | CompareOp::Le);
    (is_order && arena.ty(a) != Type::Bool).then_some(())?;
    let stands = |id| !arena.uses(id, |var| var == index);
    let (low, high) = if b == d && stands(a) && stands(c) {
        (arena.binary(BinaryOp::Min, a, c), b)
    } else if a == c && stands(b) && stands(d) {
        (a, arena.binary(BinaryOp::Max, b, d))
    } else {
        return None;
    };
    Some(arena.compare(op, low, high))
}
