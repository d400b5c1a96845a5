//! A fold that seeks the least index at which a test holds. It ends at the first that it finds.

use crate::expr::Val;
use crate::function::Function;
use crate::helpers::lanes;
use crate::intensity::INTERLEAVED;
use foldwork_ir::{ExprId, Fold, Type};

/// Lowers the fold's result, which holds the seed.
pub(super) fn run(function: &mut Function, fold: &Fold, test: ExprId, start: &str, end: &str) {
    let (index, next) = (fold.range.index, function.unit.fresh("next"));
    let any = |function: &mut Function, vectors: usize| {
        let (mut masks, mut ty) = (Vec::new(), Type::I8);
        for n in 0..vectors {
            function.interleave(1, |function, _| {
                function.at_nth_lanes(index, &next, n);
                if let Val::Mask(_, own) = function.value(test) {
                    ty = own;
                }
                masks.push(function.mask(test, ty));
            });
        }
        function.vector_call("any", ty, &[&masks.join(" | ")])
    };
    function.fit_width(|trial| Some(_ = any(trial, 1)));
    function.line(format!("int64_t {next} = {start};"));
    for vectors in [INTERLEAVED, 1] {
        let steps = format!("{vectors} * {}", lanes(function.width));
        function.braces(
            format!("for (; {next} <= (int64_t){end} - {steps}; {next} += {steps})"),
            |function| {
                let any = any(function, vectors);
                function.line(format!("if ({any}) break;"));
            },
        );
    }
    let (found, result) = (function.unit.var(index), function.unit.var(fold.states[0].result));
    function.count(index, &next, end, |function| {
        let test = function.scalar(test);
        function.braces(format!("if ({test})"), |function| {
            function.line(format!("if ({found} < {result}) {result} = {found};"));
            function.line("break;");
        });
    });
}
