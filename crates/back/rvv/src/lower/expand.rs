//! Operations that neither unit has, in terms of those that both have.

use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Term, Type, UnaryOp};

pub(super) fn expansion(arena: &mut Arena, id: ExprId) -> Option<ExprId> {
    use {BinaryOp::*, UnaryOp::*};
    let (expr, ty) = (arena[id], arena.ty(id));
    let formula = Formula::new(arena);
    let term = |id| formula.term(id);
    let expanded = match expr {
        Expr::Unary(op @ (Floor | Ceil | Trunc | Round), x) => whole(op, term(x)),
        Expr::Unary(Abs, x) if ty.is_int() => term(x).max(-term(x)),
        Expr::Binary(op @ (Minimum | Maximum), a, b) => {
            let number = term(a).binary(ignoring_nans(op), b);
            number.unless(term(a).is_nan() | term(b).is_nan(), f64::NAN)
        }
        Expr::Select(c, a, b) if ty == Type::Bool => (term(c) & a) | (!term(c) & b),
        _ => return None,
    };
    Some(expanded.id)
}

pub(super) fn ignoring_nans(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Minimum => BinaryOp::Min,
        BinaryOp::Maximum => BinaryOp::Max,
        op => op,
    }
}

/// The machine has its own results for a divisor of 0. The IR's are those for 1.
pub(super) fn divisor(arena: &mut Arena, b: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    formula.term(b).unless(formula.term(b).equals(0), 1).id
}

/// A float that the machine converts as the IR converts `x` to `to`, and the type to ask it for.
/// The machine saturates only at 32 or 64 bits, and gives NaN the greatest value.
pub(super) fn convertible(arena: &mut Arena, x: ExprId, to: Type) -> (ExprId, Type) {
    let formula = Formula::new(arena);
    let x = formula.term(x);
    let number = x.unless(x.is_nan(), 0.0);
    if to.bits() >= 32 {
        return (number.id, to);
    }
    let (least, greatest) = to.int_range();
    (number.max(least as f64).min(greatest as f64).id, Type::I32)
}

fn whole<'f, 'a>(op: UnaryOp, x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (ty, size) = (x.ty(), x.abs());
    // From here up every float is whole, so adding this rounds.
    let limit = 2f64.powi(if ty == Type::F32 { 23 } else { 52 });
    let nearest = size + limit - limit;
    let down = || nearest.unless(nearest.gt(size), nearest - 1.0);
    let up = || nearest.unless(nearest.lt(size), nearest + 1.0);
    let rounded = match op {
        UnaryOp::Floor => x.lt(0.0).select(up(), down()),
        UnaryOp::Ceil => x.lt(0.0).select(down(), up()),
        UnaryOp::Trunc => down(),
        _ => nearest,
    };
    let bits = |x: Term<'f, 'a>| x.bitcast(ty.signed());
    size.lt(limit).select((bits(rounded) | (bits(x) ^ bits(size))).bitcast(ty), x)
}
