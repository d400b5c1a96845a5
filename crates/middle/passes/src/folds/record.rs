//! The class of states that change together, when a step beats a record or merely passes a test.
//!
//! The summary is the states themselves, run as written from the worst record. Where there is no
//! record, it also says whether any step passed.

use super::Found;
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Extreme, Field, Fold, Formula, Merge, Reason, State,
    Value,
};

/// A state takes `value` where each test has its given outcome, and else keeps its own.
pub(super) struct Update {
    pub(super) tests: Vec<(ExprId, bool)>,
    pub(super) value: ExprId,
}

impl Update {
    pub(super) fn of(arena: &mut Arena, state: &State) -> Update {
        let (held, mut value, mut tests) = (arena.var(state.var), state.next, Vec::new());
        loop {
            let (test, taken) = match arena[value] {
                Expr::Select(c, a, b) if b == held => ((c, true), a),
                Expr::Select(c, a, b) if a == held => ((c, false), b),
                Expr::Binary(op @ (BinaryOp::Max | BinaryOp::Min), a, b)
                    if arena.ty(a).is_int() && (a == held || b == held) =>
                {
                    let key = if a == held { b } else { a };
                    let (low, high) = if op == BinaryOp::Max { (held, key) } else { (key, held) };
                    ((arena.compare(CompareOp::Lt, low, high), true), key)
                }
                _ => break,
            };
            value = taken;
            let mut open = vec![test];
            while let Some(test) = open.pop() {
                match (arena[test.0], test.1) {
                    (Expr::Binary(BinaryOp::And, a, b), true) => {
                        open.extend([(a, true), (b, true)])
                    }
                    _ => tests.push(test),
                }
            }
        }
        tests.sort_unstable();
        Update { tests, value }
    }
}

/// The position of the state that holds the record, and the end that it seeks.
pub(super) fn holder(arena: &mut Arena, fold: &Fold) -> Option<(usize, Extreme)> {
    fold.states.iter().enumerate().find_map(|(position, state)| {
        let (Update { tests, value }, held) = (Update::of(arena, state), arena.var(state.var));
        let mut contests = tests.iter().filter(|test| arena.uses(test.0, |var| fold.is_state(var)));
        let (Some(&(contest, true)), None) = (contests.next(), contests.next()) else {
            return None;
        };
        match arena[contest] {
            Expr::Compare(CompareOp::Lt, a, b) if (a, b) == (held, value) => {
                Some((position, Extreme::Greatest))
            }
            Expr::Compare(CompareOp::Lt, a, b) if (a, b) == (value, held) => {
                Some((position, Extreme::Least))
            }
            _ => None,
        }
    })
}

pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let updates: Vec<Update> = fold.states.iter().map(|state| Update::of(arena, state)).collect();
    let (holder, tests) = (holder(arena, fold), &updates[0].tests);
    let is_free = |id| !arena.uses(id, |var| fold.is_state(var));
    if updates.iter().any(|update| update.tests != *tests || !is_free(update.value))
        || (holder.is_none() && !tests.iter().all(|test| is_free(test.0)))
    {
        return Err(None);
    }
    let mut fields = Vec::new();
    for (position, state) in fold.states.iter().enumerate() {
        let ty = arena.ty(state.seed);
        let worst = match holder.filter(|holder| holder.0 == position) {
            Some((_, Extreme::Greatest)) if ty.is_float() => Value::float(ty, f64::NEG_INFINITY),
            Some((_, Extreme::Least)) if ty.is_float() => Value::float(ty, f64::INFINITY),
            Some((_, extreme)) => extreme.op().identity(ty).ok_or(None)?,
            None => Value::int(ty, 0),
        };
        let worst = arena.constant(worst);
        fields.push(Field::new(arena, "best", worst));
    }
    let earlier: Vec<ExprId> = fields.iter().map(|field| field.step).collect();
    let mut done = arena.bind(fold.states.iter().map(|state| state.var).zip(earlier.clone()));
    for (field, state) in fields.iter_mut().zip(&fold.states) {
        field.step = arena.replace(state.next, &mut done);
    }

    let never = arena.constant(false);
    let mut passed = Field::new(arena, "passed", never);
    let f = Formula::new(arena);
    let outcome =
        |&(test, holds): &(ExprId, bool)| if holds { f.term(test) } else { !f.term(test) };
    passed.step =
        (tests.iter().map(outcome).fold(f.constant(true), |all, test| all & test) | passed.step).id;
    passed.combine = (f.var(passed.earlier) | f.var(passed.later)).id;
    let join = |before: &[ExprId]| -> Vec<ExprId> {
        let wins = match holder {
            Some((n, Extreme::Greatest)) => f.term(before[n]).lt(f.var(fields[n].later)),
            Some((n, Extreme::Least)) => f.var(fields[n].later).lt(before[n]),
            None => f.var(passed.later),
        };
        fields
            .iter()
            .zip(before)
            .map(|(field, &old)| wins.select(f.var(field.later), old).id)
            .collect()
    };
    let held: Vec<ExprId> = fold.states.iter().map(|state| f.var(state.var).id).collect();
    let (apply, combined) = (join(&held), join(&earlier));
    fields.iter_mut().zip(combined).for_each(|(field, combine)| field.combine = combine);
    fields.extend(holder.is_none().then_some(passed));
    let (states, valid) = ((0..fold.states.len()).collect(), arena.constant(true));
    let what =
        if holder.is_some() { "a record" } else { "a value from the last step that sets it" };
    Ok(Found { what, merges: vec![Merge { states, fields, apply, valid, exact: true }] })
}
