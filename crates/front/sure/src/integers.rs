//! Whether integers can carry a system's arithmetic. The ends of their type stand for the infinities.

use crate::{Binary, Expr, Node, System, Unary};
use foldwork_diagnostic::{Diagnostic, Span};

/// A literal of this magnitude is an infinity to `i64`.
pub(crate) const INFINITE: f64 = -(i64::MIN as f64);

/// Refuses what has no meaning in an integer type.
pub(crate) fn check(system: &System) -> Result<(), Diagnostic> {
    let Some((what, span)) = float_only(system) else { return Ok(()) };
    let error = Diagnostic::error(format!("an integer type has no {what}")).at(span);
    Err(error.help("compute in f32 or f64"))
}

fn float_only(system: &System) -> Option<(String, Span)> {
    let name = |node: &Node| match *node {
        Node::Number(x) if x.is_nan() => Some("`nan`".to_owned()),
        Node::Number(x) if x.is_finite() && x.fract() != 0.0 => Some(format!("number {x:?}")),
        Node::Unary(op @ (Unary::Sqrt | Unary::Exp | Unary::Log), _) => {
            Some(format!("`{op:?}`").to_lowercase())
        }
        _ => None,
    };
    system.exprs().find_map(|expr| Some((expr.nodes.iter().find_map(name)?, expr.span)))
}

/// Whether it makes whole numbers of whole numbers. A finite literal that `i64` lacks can only be
/// a seed, which stands for an infinity.
pub(crate) fn is_closed(system: &System) -> bool {
    let is_seed = |expr: &Expr| expr.literal(expr.nodes.len() - 1).is_some();
    let mut nodes = system.exprs().filter(|expr| !is_seed(expr)).flat_map(|expr| &expr.nodes);
    let rounds = |node: &Node| match *node {
        Node::Number(x) => x.is_finite() && x > INFINITE,
        other => matches!(other, Node::Binary(Binary::Div, ..)),
    };
    float_only(system).is_none() && !nodes.any(rounds)
}

pub(crate) fn has_infinity(system: &System) -> bool {
    let mut nodes = system.exprs().flat_map(|expr| &expr.nodes);
    nodes.any(|node| matches!(node, Node::Number(x) if *x >= INFINITE))
}
