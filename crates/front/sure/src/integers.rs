//! Whether integers can carry a system's arithmetic.
//!
//! The ends of an integer type stand for the infinities. That serves where they are only compared
//! and chosen, as the seed of a maximum is.

use crate::{Binary, Definition, Expr, Node, System, Unary};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_poly::Polyhedron;
use std::collections::HashMap;

/// A literal of this magnitude is an infinity to `i64`.
pub(crate) const INFINITE: f64 = -(i64::MIN as f64);

/// Which infinities a value may be.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Infinities {
    pub(crate) negative: bool,
    pub(crate) positive: bool,
}

impl Infinities {
    pub(crate) fn any(self) -> bool {
        self.negative || self.positive
    }

    pub(crate) fn either(self, other: Infinities) -> Infinities {
        let negative = self.negative || other.negative;
        Infinities { negative, positive: self.positive || other.positive }
    }

    pub(crate) fn max(self, other: Infinities) -> Infinities {
        Infinities { negative: self.negative && other.negative, ..self.either(other) }
    }

    pub(crate) fn min(self, other: Infinities) -> Infinities {
        Infinities { positive: self.positive && other.positive, ..self.either(other) }
    }
}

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

/// Whether it makes whole numbers of whole numbers, and does no arithmetic on an infinity.
pub(crate) fn is_closed(system: &System) -> bool {
    let mut nodes = system.exprs().flat_map(|expr| &expr.nodes);
    float_only(system).is_none()
        && !nodes.any(|node| matches!(node, Node::Binary(Binary::Div, ..)))
        && (!has_infinity(system) || only_chooses_infinities(system))
}

pub(crate) fn has_infinity(system: &System) -> bool {
    let mut nodes = system.exprs().flat_map(|expr| &expr.nodes);
    nodes.any(|node| matches!(node, Node::Number(x) if *x >= INFINITE))
}

fn only_chooses_infinities(system: &System) -> bool {
    let definitions = || (0..system.variables.len()).flat_map(|each| system.definitions(each));
    let mut known = HashMap::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for definition in definitions() {
            let (region, expr) = system.defined(definition);
            let Some(found) = infinities(system, region, expr, &known) else { return false };
            changed |= found.any() && known.insert(definition, found) != Some(found);
        }
    }
    let mut outputs = system.output_faces.iter();
    outputs.all(|face| infinities(system, &face.region, &face.value, &known).is_some())
}

/// `None` if one can be an operand of arithmetic.
fn infinities(
    system: &System,
    region: &Polyhedron,
    expr: &Expr,
    known: &HashMap<Definition, Infinities>,
) -> Option<Infinities> {
    let mut values: Vec<Infinities> = Vec::new();
    for (position, &node) in expr.nodes.iter().enumerate() {
        let value = match node {
            _ if let Some(x) = expr.literal(position) => {
                Infinities { negative: x <= -INFINITE, positive: x >= INFINITE }
            }
            Node::Tap(n) => {
                let is_read = |definition| {
                    let source = system.defined(definition).0.preimage(&expr.taps[n].map);
                    !region.intersect(&source).is_empty().unwrap_or(false)
                };
                let sources = system.definitions(expr.taps[n].variable);
                let read = sources.filter_map(|each| known.get(&each).filter(|_| is_read(each)));
                read.copied().fold(Infinities::default(), Infinities::either)
            }
            Node::Select(_, a, b) => values[a].either(values[b]),
            Node::Binary(Binary::Max, a, b) => values[a].max(values[b]),
            Node::Binary(Binary::Min, a, b) => values[a].min(values[b]),
            Node::Binary(Binary::Gt, ..) => Infinities::default(),
            Node::Binary(_, a, b) if values[a].either(values[b]).any() => return None,
            Node::Unary(_, a) if values[a].any() => return None,
            _ => Infinities::default(),
        };
        values.push(value);
    }
    values.pop()
}
