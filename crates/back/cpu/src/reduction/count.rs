//! A short fold that counts the steps at which a test holds. It needs no partial results.

use crate::expr::Val;
use crate::function::Function;
use crate::helpers::lanes;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Fold, Reduction, Type};
use foldwork_passes::once_in_each_step;

/// A longer fold is quicker with a count in each lane.
const STEPS: std::ops::RangeInclusive<i64> = 16..=256;

/// The test, if it is such a fold.
pub(crate) fn test(arena: &mut Arena, fold: &Fold) -> Option<ExprId> {
    let is_plain = fold.states.len() == 1 && fold.body.is_empty() && fold.exit.is_none();
    fold.range.constant_length(arena).filter(|steps| is_plain && STEPS.contains(steps))?;
    let Reduction { op: BinaryOp::Add, term, .. } = once_in_each_step(arena, fold, 0)? else {
        return None;
    };
    let Expr::Cast(ty, test) = arena[term] else { return None };
    (ty.is_int() && arena.ty(test) == Type::Bool).then_some(test)
}

/// Adds whole vectors of steps to the fold's result, and gives the first step that is left.
pub(crate) fn run(
    function: &mut Function,
    fold: &Fold,
    test: ExprId,
    [start, end]: [&str; 2],
) -> String {
    let (next, result) = (function.unit.fresh("next"), fold.states[0].result);
    let count = |function: &mut Function| {
        function.at_lanes(fold.range.index, &next);
        let Val::Mask(mask, ty) = function.value(test) else { return None };
        let (count, name) =
            (function.vector_call("count", ty, &[&mask]), function.unit.var(result));
        let sum =
            function.scalar_binary(BinaryOp::Add, function.unit.arena[result].ty, &name, &count);
        function.line(format!("{name} = {sum};"));
        Some(())
    };
    function.line(format!("int64_t {next} = {start};"));
    if function.fit_width(count).is_some() {
        let steps = lanes(function.width);
        let head = format!("FW_UNROLL for (; {next} + {steps} <= {end}; {next} += {steps})");
        function.braces(head, |function| _ = count(function));
    }
    next
}
