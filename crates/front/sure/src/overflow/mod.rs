//! Makes a kernel of `i64` exact: it gives the true result, or fails.
//!
//! The arithmetic still wraps, and beside each value goes a *flag*, a word that is negative if the
//! value is not the true one. A fold carries one more state for it, an "or" that splits as any other
//! does, and an array has a companion of flags. `bounds` spares the tests that cannot fail, and `sums`
//! lets a sum leave the range and come back, so that the order of its terms does not matter.
//!
//! [`flag`] leaves the outputs' companions as the last outputs, with which a kernel can still be cut into
//! pieces. [`refuse_overflow`] then makes it test them.

mod bounds;
mod flags;
mod infinities;
mod sums;

use foldwork_ir::{
    BinaryOp, Buffer, Fold, Formula, Kernel, Order, Range, Requirement, State, Stmt, Type,
};
use std::ops::RangeInclusive;

/// Up to these sizes, a sum of `i64` needs one more accumulator, and two.
const SHORT: i64 = 1 << 30;
pub(crate) const LONG: i64 = 1 << 40;

/// What a companion is called, before the name of its array. No name in a program has a space.
const COMPANION: &str = "overflow of ";

/// What is known of the numbers that a kernel will meet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exact {
    /// By name, the inputs whose storage holds other numbers than `i64` does, and those numbers.
    pub inputs: Vec<(String, RangeInclusive<i128>)>,
    /// The kernel's form must not depend on its sizes, as when pieces of it run apart.
    pub any_size: bool,
    /// The target has no `f64`, in which products are otherwise tested faster.
    pub lacks_f64: bool,
}

/// `params` are values that the kernel must serve.
pub(crate) fn flag(kernel: &mut Kernel, exact: &Exact, params: &[i64]) {
    let limits = if exact.any_size { &[LONG][..] } else { &[SHORT, LONG] };
    let params = limit_parameters(kernel, params, limits);
    let bounds = |kernel: &Kernel| bounds::Bounds::find(kernel, &params, &exact.inputs);
    let reserved = infinities::propagate(kernel, &bounds(kernel));
    let mut flagged = kernel.clone();
    let float = if exact.lacks_f64 { Type::F32 } else { Type::F64 };
    if flags::add(&mut flagged, bounds(kernel), reserved, float) {
        *kernel = flagged;
    }
}

/// Requires each parameter to be within the first limit that its value is, or else to keep that
/// value. Gives the ranges.
pub(crate) fn limit_parameters(
    kernel: &mut Kernel,
    values: &[i64],
    limits: &[i64],
) -> Vec<RangeInclusive<i128>> {
    let each = kernel.params.iter().zip(values).map(|(&param, &value)| {
        let name = &kernel.arena[param].name;
        let (least, most, text) = match limits.iter().find(|&&limit| value.abs() <= limit) {
            Some(&limit) => (-limit, limit, format!("|{name}| <= 2^{}", limit.ilog2())),
            None => (value, value, format!("{name} = {value}")),
        };
        let formula = Formula::new(&mut kernel.arena);
        let condition = (formula.var(param).ge(least) & formula.var(param).le(most)).id;
        kernel.requires.push(Requirement { condition, text });
        least.into()..=most.into()
    });
    each.collect()
}

/// Takes the flags out of the kernel's signature, and makes it fail if any is set.
pub fn refuse_overflow(kernel: &mut Kernel) {
    let companions =
        kernel.outputs().filter(|&output| kernel.arena[output].name.starts_with(COMPANION));
    for companion in companions.collect::<Vec<_>>() {
        let Kernel { arena, body, .. } = kernel;
        arena.make_temp(companion);
        body.insert(0, Stmt::Alloc(companion));
        let Buffer { name, shape, .. } = arena[companion].clone();
        let index = arena.new_var("element", Type::I64);
        let [var, result] = [(); 2].map(|()| arena.new_var("overflow", Type::I8));
        let formula = Formula::new(arena);
        let count = shape.iter().fold(formula.constant(1i64), |count, &extent| count * extent);
        let next = formula.var(var).binary(BinaryOp::Or, formula.var(index).load_from(companion));
        let state = State { var, seed: next.like(0).id, next: next.id, result };
        let range = Range { index, start: count.like(0).id, end: count.id };
        let text = format!(
            "more than 64-bit integers for `{}`: to round instead, use --type f64 (in Python, \
             dtype=\"f64\")",
            &name[COMPANION.len()..]
        );
        body.push(Stmt::Fold(Fold::new(range, vec![state], Vec::new(), Order::Sequential)));
        body.push(Stmt::Require(Requirement { condition: formula.var(result).ge(0).id, text }));
    }
}
