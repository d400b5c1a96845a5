//! The second look at a block: the first or last step whose key is a given one.

use super::{Split, float_extreme};

use crate::function::{Function, Unit};
use crate::helpers::lanes;
use crate::names::scalar_type;
use foldwork_ir::{CompareOp, ExprId, Part, Tie, Type, VarId};

/// Vectors between two tests for a match.
const VECTORS: usize = 4;

/// Defines the search for part `n`, if it needs one. It returns `hi` where there is no such step.
/// A selection searches by value, and a float maximum or minimum by bits.
pub(super) fn define(unit: &mut Unit, split: &Split, n: usize, part: &Part) {
    let ty = unit.arena.ty(part.operand());
    let (key, tie) = match part {
        Part::Selection(selection) => (selection.key, selection.tie),
        Part::Reduction(reduction) if float_extreme(reduction.op, ty).is_some() => {
            (unit.arena.bitcast(ty.signed(), reduction.term), Tie::First)
        }
        Part::Reduction(_) => return,
    };
    let ty = unit.arena.ty(key);
    let wanted = unit.arena.new_var("wanted", ty);
    let target = unit.arena.var(wanted);
    let matches = unit.arena.compare(CompareOp::Eq, key, target);
    let params = split.captures.params(&format!(
        "int64_t lo, int64_t hi, {} {}",
        scalar_type(ty),
        unit.var(wanted)
    ));
    unit.define(&format!("static int64_t {}_find{n}({params})", split.name), |function| {
        search(function, split.fold.range.index, matches, ty.signed(), tie);
    });
}

fn search(function: &mut Function, index: VarId, matches: ExprId, mask: Type, tie: Tie) {
    function.fit_width(|trial| {
        trial.at_lanes(index, "lo");
        trial.mask(matches, mask);
        Some(())
    });
    let lanes = lanes(function.width);
    function.line("const int64_t none = hi;");
    let next = |steps: &str| match tie {
        Tie::First => ("lo".to_owned(), format!("lo += {steps}")),
        Tie::Last => (format!("(hi - lo > {steps} ? hi - {steps} : lo)"), format!("hi -= {steps}")),
    };
    let stride = format!("{VECTORS} * {lanes}");
    let (first, advance) = next(&stride);
    function.braces(format!("for (; hi - lo >= {stride}; {advance})"), |function| {
        let vector = function.vector_type(mask);
        function.line(format!("{vector} found = {{0}};"));
        function.braces(format!("FW_UNROLL for (int k = 0; k < {VECTORS}; k++)"), |function| {
            function.at_lanes(index, &format!("{first} + k * {lanes}"));
            let found = function.mask(matches, mask);
            function.line(format!("found |= {found};"));
        });
        let any = function.vector_call("any", mask, &["found"]);
        function.line(format!("if ({any}) break;"));
    });
    let (first, advance) = next(&lanes);
    function.braces(format!("for (; lo < hi; {advance})"), |function| {
        let count = function.at_some_lanes(index, &first, "hi - lo");
        let found = function.mask(matches, mask);
        let marks = function.vector_call("marks", mask, &[&found]);
        let byte = if tie == Tie::First {
            "__builtin_ctzll(marks)"
        } else {
            "(63 - __builtin_clzll(marks))"
        };
        function.line(format!(
            "const uint64_t marks = {marks} & ~0ull >> (64 - {count} * {});",
            mask.bytes()
        ));
        function.line(format!("if (marks) return {first} + {byte} / {};", mask.bytes()));
    });
    function.line("return none;");
}
