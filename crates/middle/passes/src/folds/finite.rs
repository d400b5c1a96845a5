//! The class of states that have few values between them. The summary is a table from each value at
//! the start of a run to that at its end.

use super::Found;
use foldwork_ir::{Arena, Expr, ExprId, Field, Fold, Formula, Merge, Reason, State, Type};

/// A run is taken once for each combination of values.
const MOST_CASES: usize = 6;

pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let mut cases = vec![Vec::new()];
    for state in &fold.states {
        let values = values(arena, state).ok_or(None)?;
        if cases.len() * values.len() > MOST_CASES {
            return Err(None);
        }
        let extended = |case: &Vec<ExprId>| {
            Vec::from_iter(values.iter().map(|&value| [&case[..], &[value]].concat()))
        };
        cases = cases.iter().flat_map(extended).collect();
    }
    let mut rows: Vec<Vec<Field>> = Vec::new();
    for case in &cases {
        let mut row: Vec<Field> = case.iter().map(|&from| Field::new(arena, "end", from)).collect();
        let held = fold.states.iter().zip(&row).map(|(state, field)| (state.var, field.step));
        let mut done = arena.bind(held.collect::<Vec<_>>());
        for (field, state) in row.iter_mut().zip(&fold.states) {
            field.step = arena.replace(state.next, &mut done);
        }
        rows.push(row);
    }

    let f = Formula::new(arena);
    let is_case = |case: &[ExprId], before: &[ExprId]| {
        let is_same = |(&value, &held)| match f.term(value) {
            value if value.ty() == Type::Bool => value.select(f.term(held), !f.term(held)),
            value => value.equals(held),
        };
        case.iter().zip(before).map(is_same).fold(f.constant(true), |all, each| all & each)
    };
    let look_up = |before: &[ExprId]| -> Vec<ExprId> {
        let column = |n: usize| {
            cases.iter().zip(&rows).skip(1).fold(f.var(rows[0][n].later), |other, (case, row)| {
                is_case(case, before).select(f.var(row[n].later), other)
            })
        };
        (0..before.len()).map(|n| column(n).id).collect()
    };
    let mut fields = Vec::new();
    for row in &rows {
        let combined = look_up(&Vec::from_iter(row.iter().map(|field| f.var(field.earlier).id)));
        fields.extend(row.iter().zip(combined).map(|(&field, combine)| Field { combine, ..field }));
    }
    let held: Vec<ExprId> = fold.states.iter().map(|state| f.var(state.var).id).collect();
    let valid = cases.iter().fold(f.constant(false), |any, case| any | is_case(case, &held)).id;
    let states = (0..held.len()).collect();
    let merge = Merge { states, fields, apply: look_up(&held), valid, exact: true };
    Ok(Found { what: "a state with few values", merges: vec![merge] })
}

/// Those that a step may give it, and its seed if that is a constant.
fn values(arena: &mut Arena, state: &State) -> Option<Vec<ExprId>> {
    let ty = arena.ty(state.seed);
    if ty == Type::Bool {
        return Some(vec![arena.constant(false), arena.constant(true)]);
    }
    let mut values = Vec::from_iter(arena.as_const(state.seed).map(|_| state.seed));
    let (mut open, mut seen) = (vec![state.next], Vec::new());
    while let Some(id) = open.pop() {
        match arena[id] {
            _ if seen.contains(&id) => {}
            Expr::Const(_) => values.push(id),
            Expr::Var(var) if var == state.var => {}
            Expr::Select(_, a, b) => open.extend([a, b]),
            Expr::Cast(_, flag) if arena.ty(flag) == Type::Bool => {
                values.extend([0, 1].map(|n| arena.int(ty, n)));
            }
            _ => return None,
        }
        seen.push(id);
    }
    values.sort_unstable();
    values.dedup();
    (ty.is_int() && !values.is_empty()).then_some(values)
}
