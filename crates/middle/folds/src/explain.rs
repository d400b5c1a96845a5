//! What the analysis found, in words for the user.

use crate::classify::Reason;
use crate::linear::Semiring;
use crate::segments::{Merge, SEGMENT};
use foldwork_ir::{
    Arena, BinaryOp, Expr, Extreme, Fold, OnNan, Order, Part, Reduction, Selection, Tie, Type,
    VarId, tree,
};
use std::collections::HashMap;

/// The fold's heading, and a paragraph for each part.
pub(crate) fn parts(arena: &Arena, fold: &Fold, parts: &[Part]) -> String {
    let range = fold.range;
    let (index, start, end) =
        (&arena[range.index].name, arena.show(range.start), arena.show(range.end));
    let mut text = format!("Fold over {start} <= {index} < {end}, in {} order:", fold.order);
    for part in parts {
        let (what, how) = match part {
            Part::Reduction(part) => reduction(arena, fold, part),
            Part::Selection(part) => selection(arena, part),
        };
        let seeds: Vec<String> =
            part.states().iter().map(|&n| arena.show(fold.states[n].seed)).collect();
        let names = names(arena, part.states().iter().map(|&n| fold.states[n].var));
        text += &format!("\n  {names}: {what}, seeded with {}.\n    {how}", seeds.join(", "));
    }
    text
}

/// A paragraph for the states that are in no part.
pub(crate) fn rest(
    arena: &Arena,
    fold: &Fold,
    reasons: &HashMap<VarId, Reason>,
    merge: Option<&Merge>,
) -> String {
    let all = names(arena, fold.states.iter().map(|state| state.var));
    let kind = merge.map(|merge| match merge.semiring {
        Some(Semiring::SumProduct) => "a recurrence that is linear over (+, *)",
        Some(Semiring::MaxPlus) => "a recurrence that is linear over (max, +)",
        None if fold.body.is_empty() => "a product",
        None => "a scan",
    });
    let only_sums = reasons.values().all(|reason| matches!(reason, Reason::SequentialSum));
    let kind = kind.filter(|_| !only_sums);
    if let (Some(kind), Order::Any) = (kind, fold.order) {
        return format!(
            "\n  {all}: {kind}.\n    Split into segments of {SEGMENT} steps, whose summaries merge in order. \
             If one overflows or meets a NaN, the steps are run again as written."
        );
    }
    let mut text = String::new();
    for state in &fold.states {
        let why = match reasons[&state.var] {
            Reason::NoMerge if merge.is_some() => {
                "only regrouping would split it, which may round otherwise or overflow".into()
            }
            Reason::NoMerge => {
                format!("no way to merge partial results of {} is known", arena.show(state.next))
            }
            Reason::SequentialSum => "it is a float sum; `--order tree` would split it".into(),
            Reason::Product => "regrouping a float product could overflow".into(),
            Reason::Scanned => "its value is used at every step".into(),
            Reason::ReadBy(other) => format!("{} reads it at every step", arena[other].name),
            Reason::Follows(other) => format!("it follows {}, which does", arena[other].name),
            Reason::SharesLoop => "it shares its loop with other work that must".into(),
        };
        text += &format!("\n  {}: runs in order, because {why}.", arena[state.var].name);
    }
    match kind {
        Some(kind) => text + &format!("\n    This is {kind}: `--order any` would split it."),
        None if reasons.values().any(|reason| matches!(reason, Reason::Product)) => {
            text + "\n    `--order any` would split the product."
        }
        None => text,
    }
}

fn names(arena: &Arena, vars: impl Iterator<Item = VarId>) -> String {
    vars.map(|var| arena[var].name.as_str()).collect::<Vec<_>>().join(", ")
}

fn reduction(arena: &Arena, fold: &Fold, part: &Reduction) -> (String, String) {
    use BinaryOp::*;
    let (ty, term) = (arena.ty(part.term), arena.show(part.term));
    let what = match (part.op, arena[part.term]) {
        (Add, Expr::Cast(_, flag)) if ty.is_int() && arena.ty(flag) == Type::Bool => {
            format!("a count of the steps where {}", arena.show(flag))
        }
        (Add, _) => format!("a sum of {term}"),
        (Mul, _) => format!("a product of {term}"),
        (Max | Maximum | MaxBytes, _) => format!("a maximum of {term}"),
        (Min | Minimum | MinBytes, _) => format!("a minimum of {term}"),
        (op, _) => format!("a bitwise {} of {term}", format!("{op:?}").to_lowercase()),
    };
    let how = match part.op {
        _ if !ty.is_float() => "Split; exact in every order.".into(),
        Add if fold.order == Order::Tree => format!(
            "Split by the tree: {} lanes in blocks of {} steps, blocks merged pairwise, the seed last.",
            tree::lanes(ty),
            tree::BLOCK
        ),
        Add | Mul => "Split and regrouped as suits the target.".into(),
        Max | Min => "Split; exact in every order. NaNs are passed over.".into(),
        _ => "Split; exact in every order. A NaN makes the result NaN.".into(),
    };
    (what, how)
}

fn selection(arena: &Arena, part: &Selection) -> (String, String) {
    let tie = if part.tie == Tie::First { "first" } else { "last" };
    let extreme = if part.extreme == Extreme::Greatest { "maximum" } else { "minimum" };
    let what = match arena[part.key] {
        Expr::Const(_) => format!("a selection of the {tie} step"),
        Expr::Select(guard, level, _) if arena.as_const(level).is_some() => {
            format!("a selection of the {tie} step where {}", arena.show(guard))
        }
        _ => format!("a selection of the step with the {extreme} of {}", arena.show(part.key)),
    };
    let nan = match part.on_nan {
        _ if !arena.ty(part.key).is_float() => "",
        OnNan::Skip => " A NaN never wins.",
        OnNan::Rerun => " A NaN resets it, so on meeting one the steps are run again as written.",
    };
    (what, format!("Split; exact in every order. On a tie the {tie} wins.{nan}"))
}
