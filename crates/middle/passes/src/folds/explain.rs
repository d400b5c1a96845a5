//! What the analysis found, in words for the user.

use super::Found;
use super::segments::SEGMENT;
use foldwork_ir::{
    Arena, BinaryOp, Expr, Extreme, Fold, Merge, OnNan, Order, Part, Reduction, Selection, Tie,
    Type, VarId, Way, tree,
};

pub(super) fn part(arena: &Arena, fold: &Fold, part: &Part) -> (Vec<VarId>, Way) {
    let (what, how) = match part {
        Part::Reduction(part) => reduction(arena, fold, part),
        Part::Selection(part) => selection(arena, part),
    };
    let states = part.states().iter().map(|&n| fold.states[n]);
    let seeds: Vec<String> = states.clone().map(|state| arena.show(state.seed)).collect();
    let what = format!("{what}, seeded with {}", seeds.join(", "));
    (states.map(|state| state.var).collect(), Way::Split { what, how })
}

pub(super) fn segments(found: &Found) -> Way {
    let bits = match found.is_exact() {
        true => "; exact in every order",
        false => ". If one overflows or meets a NaN, the steps are run again as written",
    };
    let how =
        format!("Split into segments of {SEGMENT} steps, whose summaries merge in order{bits}.");
    Way::Split { what: found.what.into(), how }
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

pub(super) fn in_lanes(merge: &Merge) -> Way {
    let bits = if merge.exact { "exact in every order" } else { "it may round otherwise" };
    let how = format!("The steps of one vector merge among its lanes; {bits}.");
    Way::Split { what: "a scan".into(), how }
}
