//! Decides which values are indices and counts, and so `i64`.
//!
//! A value is an integer only where f64 arithmetic would give the same number: it is never -0, and
//! it grows no faster than a small multiple of the number of points. So `s + 1` is an integer, while
//! `s + s`, a sum of indices and `-s` are not.
//!
//! An output that is an index or a count, but may be NaN, infinite or -0, is computed in `f64`.

use super::Context;
use super::value::{Builder, Op, Source, Value};
use crate::integers::INFINITE;
use crate::{Binary, Expr, Node, Unary, graph};
use foldwork_ir::{self as ir, Type};
use foldwork_poly::{Affine, Result};
use std::cell::Cell;

const MAX_FIXED: f64 = (1u64 << 52) as f64;
const MAX_PER_POINT: f64 = 1024.0;
/// No parameter that is within its limit overflows when it is multiplied by this.
const SAFE_FACTOR: f64 = 4.0;

/// A bound on a magnitude: `fixed + per_point * n`, where `n` counts the points of `axes` axes.
#[derive(Clone, Copy, Default)]
struct Size {
    fixed: f64,
    per_point: f64,
    axes: usize,
}

impl Size {
    fn merge(self, other: Size, how: fn(f64, f64) -> f64) -> Size {
        let (fixed, per_point) =
            (how(self.fixed, other.fixed), how(self.per_point, other.per_point));
        Size { fixed, per_point, axes: self.axes.max(other.axes) }
    }

    fn plus(self, other: Size) -> Size {
        self.merge(other, |a, b| a + b)
    }

    fn times(self, factor: f64) -> Size {
        Size { fixed: self.fixed * factor, per_point: self.per_point * factor, ..self }
    }
}

/// What is known of a whole number.
#[derive(Clone, Copy, Default)]
struct Whole {
    /// Its size where it does not come from the recurrence that is being defined.
    size: Size,
    /// The most that it adds to an earlier value of that recurrence, if it can come from one.
    step: Option<Size>,
    may_be_negative: bool,
    /// It may be NaN, infinite or -0.
    needs_float: bool,
    /// Whether it is more than a choice among literals.
    counts: bool,
    literal: Option<f64>,
}

impl Whole {
    fn either(self, other: Whole) -> Whole {
        Whole {
            size: self.size.merge(other.size, f64::max),
            step: self.step.into_iter().chain(other.step).reduce(|a, b| a.merge(b, f64::max)),
            may_be_negative: self.may_be_negative || other.may_be_negative,
            needs_float: self.needs_float || other.needs_float,
            counts: self.counts || other.counts,
            literal: None,
        }
    }

    fn plus(self, other: Whole) -> Option<Whole> {
        let step = match (self.step, other.step) {
            (Some(_), Some(_)) => return None,
            (Some(step), None) => Some(step.plus(other.size)),
            (None, step) => step.map(|step| step.plus(self.size)),
        };
        Some(Whole { size: self.size.plus(other.size), step, ..self.either(other) })
    }

    fn times(self, factor: Whole) -> Option<Whole> {
        let most = factor.size.fixed;
        let bounded = factor.step.is_none() && factor.size.axes == 0;
        let stable = self.step.is_none() || most <= 1.0;
        let positive = |whole: Whole| whole.literal.is_some_and(|value| value > 0.0);
        let product = Whole { size: self.size.times(most), ..self.either(factor) };
        let zero_is_plus = positive(self) || positive(factor) || !product.may_be_negative;
        let needs_float = product.needs_float || !zero_is_plus;
        (bounded && stable).then_some(Whole { needs_float, ..product })
    }

    fn literal(value: f64) -> Option<Whole> {
        let needs_float = !value.is_finite() || value.to_bits() == (-0f64).to_bits();
        let size = Size { fixed: if needs_float { 0.0 } else { value.abs() }, ..Size::default() };
        let (may_be_negative, literal) = (value < 0.0, Some(value));
        let whole = Whole { size, may_be_negative, needs_float, literal, ..Whole::default() };
        (needs_float || value.fract() == 0.0).then_some(whole)
    }
}

pub(super) struct Types<'a> {
    context: &'a Context<'a>,
    /// How many axes of the domain have more than one point.
    axes: usize,
    variables: Vec<Option<Whole>>,
    /// Variables whose values flow into each other share a number.
    recurrences: Vec<usize>,
    /// The variables that flow into an output which is `f64` whatever the element type.
    wide: Vec<bool>,
    /// Some type was decided by how large the parameters are.
    pub(super) depend_on_sizes: Cell<bool>,
}

impl<'a> Types<'a> {
    pub(super) fn infer(context: &'a Context<'a>) -> Result<Types<'a>> {
        let system = context.system;
        let domain = system.domain.tightened()?;
        let pinned = domain.constraints().iter().filter(|each| each.is_equality).count();
        let (axes, count) = (system.rank().saturating_sub(pinned).max(1), system.variables.len());
        let mut types = Types {
            context,
            axes,
            variables: vec![None; count],
            recurrences: vec![0; count],
            wide: vec![false; count],
            depend_on_sizes: Cell::new(false),
        };
        let flows = |variable| types.definitions(variable).flat_map(sources).collect();
        let flows: Vec<Vec<usize>> = (0..count).map(flows).collect();
        for (number, members) in graph::components(&flows).into_iter().enumerate() {
            members.iter().for_each(|&member| types.recurrences[member] = number + 1);
            let found = types.solve(&members, Whole::default());
            members.iter().for_each(|&member| types.variables[member] = found);
        }
        let is_wide = |output| types.of_output(output) == Type::F64;
        let faces = system.output_faces.iter().filter(|face| is_wide(face.target.tensor));
        let mut pending: Vec<usize> = faces.flat_map(|face| sources(&face.value)).collect();
        while let Some(variable) = pending.pop() {
            if !std::mem::replace(&mut types.wide[variable], true) {
                pending.extend(&flows[variable]);
            }
        }
        Ok(types)
    }

    pub(super) fn of_variable(&self, variable: usize) -> Type {
        match self.variables[variable] {
            Some(whole) if !whole.needs_float => Type::I64,
            _ if self.wide[variable] => Type::F64,
            _ => self.context.options.element,
        }
    }

    pub(super) fn of_output(&self, output: usize) -> Type {
        let element = self.context.options.element;
        let faces =
            self.context.system.output_faces.iter().filter(|face| face.target.tensor == output);
        let wholes: Option<Vec<Whole>> = faces.map(|face| self.result(&face.value, None)).collect();
        match wholes.into_iter().flatten().reduce(Whole::either) {
            Some(whole) if whole.counts && !whole.needs_float => Type::I64,
            Some(whole) if whole.size.axes > 0 && element.is_float() => Type::F64,
            _ => element,
        }
    }

    /// An expression as a value of type `wanted`. `owner` is the variable that it defines.
    pub(super) fn value(&self, expr: &Expr, owner: Option<usize>, wanted: Type) -> Value {
        let (wholes, element) = (self.wholes(expr, owner), self.context.options.element);
        let mut builder = Builder::default();
        let mut terms: Vec<(usize, Type)> = Vec::new();
        for (position, (&node, whole)) in expr.nodes.iter().zip(&wholes).enumerate() {
            let ty = match (node, whole) {
                (Node::Tap(n), _) => self.of_variable(expr.taps[n].variable),
                (_, Some(whole)) if !whole.needs_float => Type::I64,
                (_, Some(_)) if wanted == Type::F64 => Type::F64,
                _ => element,
            };
            let mut operand = |node: usize, ty| builder.cast(terms[node], ty);
            let read = |source, at: &[Affine]| (Op::Read(source), vec![], at.to_vec());
            let (op, operands, at) = match node {
                Node::Number(x) => (Op::Constant(constant(expr, position, x, ty)), vec![], vec![]),
                // An integer's least value is not the negation of its greatest.
                _ if let Some(x) = expr.literal(position).filter(|x| x.abs() >= INFINITE) => {
                    (Op::Constant(ir::Value::float(ty, x)), vec![], vec![])
                }
                Node::Parameter(n) => {
                    read(Source::Position, &[self.context.system.parameters[n].form.clone()])
                }
                Node::Index(axis) => read(Source::Position, &[Affine::column(axis)]),
                Node::Tap(n) => read(Source::Variable(expr.taps[n].variable), &expr.taps[n].map),
                Node::Read(n) => {
                    read(Source::Input(expr.reads[n].tensor), &expr.reads[n].subscripts)
                }
                Node::Unary(op, a) => (Op::Unary(op), vec![operand(a, ty)], vec![]),
                Node::Binary(op, a, b) => {
                    let ty = match (op, wholes[a].and(wholes[b])) {
                        (Binary::Gt, Some(_)) => terms[a].1.max(terms[b].1),
                        (Binary::Gt, None) => element,
                        _ => ty,
                    };
                    (Op::Binary(op), vec![operand(a, ty), operand(b, ty)], vec![])
                }
                Node::Select(c, a, b) => {
                    (Op::Select, vec![terms[c].0, operand(a, ty), operand(b, ty)], vec![])
                }
            };
            terms.push((builder.add(op, operands, at), ty));
        }
        builder.cast(terms[terms.len() - 1], wanted);
        builder.finish()
    }

    fn definitions(&self, variable: usize) -> impl Iterator<Item = &'a Expr> + use<'a> {
        let system = self.context.system;
        system.definitions(variable).map(|definition| system.defined(definition).1)
    }

    /// What the variables of one recurrence have in common, from a guess that is revised until it holds.
    fn solve(&mut self, members: &[usize], guess: Whole) -> Option<Whole> {
        members.iter().for_each(|&member| self.variables[member] = Some(guess));
        let mut exprs = members.iter().flat_map(|&member| self.definitions(member));
        let mut whole = exprs
            .try_fold(guess, |all, expr| Some(all.either(self.result(expr, Some(members[0]))?)))?;
        let Whole { may_be_negative, needs_float, .. } = whole;
        if (may_be_negative, needs_float) != (guess.may_be_negative, guess.needs_float) {
            return self.solve(members, Whole { may_be_negative, needs_float, ..guess });
        }
        if let Some(step) = whole.step.take().filter(|step| step.fixed + step.per_point > 0.0) {
            let total =
                Size { fixed: 0.0, per_point: step.fixed + step.per_point, axes: step.axes + 1 };
            whole = Whole { size: whole.size.plus(total), counts: true, ..whole };
        }
        Some(whole).filter(|whole| self.fits(whole))
    }

    fn fits(&self, whole: &Whole) -> bool {
        let size = whole.size.plus(whole.step.unwrap_or_default());
        size.fixed <= MAX_FIXED && size.per_point <= MAX_PER_POINT && size.axes <= self.axes
    }

    fn result(&self, expr: &Expr, owner: Option<usize>) -> Option<Whole> {
        self.wholes(expr, owner).pop().flatten()
    }

    fn wholes(&self, expr: &Expr, owner: Option<usize>) -> Vec<Option<Whole>> {
        let mut wholes = Vec::new();
        for &node in &expr.nodes {
            let whole = self.whole(expr, node, owner, &wholes);
            if whole.is_some_and(|whole| whole.size.per_point > SAFE_FACTOR) {
                self.depend_on_sizes.set(true);
            }
            wholes.push(whole.filter(|whole| self.fits(whole)));
        }
        wholes
    }

    fn whole(
        &self,
        expr: &Expr,
        node: Node,
        owner: Option<usize>,
        known: &[Option<Whole>],
    ) -> Option<Whole> {
        let counted = |size| Whole { size, counts: true, ..Whole::default() };
        let per_point = (self.context.magnitude as f64 / MAX_FIXED).max(1.0);
        let index = counted(Size { fixed: 0.0, per_point, axes: self.axes });
        let signed = |whole, may_be_negative| Whole { may_be_negative, literal: None, ..whole };
        match node {
            Node::Number(value) => Whole::literal(value),
            Node::Parameter(_) | Node::Index(_) => Some(signed(index, true)),
            Node::Read(n) => self.context.is_iota(expr.reads[n].tensor).then_some(index),
            Node::Tap(n) => {
                let variable = expr.taps[n].variable;
                let whole = self.variables[variable]?;
                let own = owner
                    .is_some_and(|owner| self.recurrences[owner] == self.recurrences[variable]);
                Some(if own {
                    Whole { size: Size::default(), step: Some(Size::default()), ..whole }
                } else {
                    whole
                })
            }
            Node::Unary(Unary::Neg, a) => match known[a]?.literal {
                Some(value) => Whole::literal(-value),
                None => Some(Whole { needs_float: true, ..signed(known[a]?, true) }),
            },
            Node::Unary(Unary::Abs, a) => Some(signed(known[a]?, false)),
            Node::Unary(Unary::Sqrt | Unary::Exp | Unary::Log, _)
            | Node::Binary(Binary::Div, ..) => None,
            Node::Binary(Binary::Gt, ..) => Some(counted(Size { fixed: 1.0, ..Size::default() })),
            Node::Binary(Binary::Add, a, b) => known[a]?.plus(known[b]?),
            // `1 - gt(x,y)` is the usual way to say "not".
            Node::Binary(Binary::Sub, a, b) => match (known[a]?, known[b]?) {
                (one, flag) if one.literal == Some(1.0) && is_flag(flag) => {
                    Some(signed(flag, false))
                }
                (a, b) => a.plus(signed(b, true)),
            },
            Node::Binary(Binary::Mul, a, b) => {
                known[a]?.times(known[b]?).or(known[b]?.times(known[a]?))
            }
            Node::Binary(Binary::Min | Binary::Max, a, b) | Node::Select(_, a, b) => {
                Some(known[a]?.either(known[b]?))
            }
        }
    }
}

/// The literal `x`, which is at a position in an expression. An integer type gets all its digits.
fn constant(expr: &Expr, position: usize, x: f64, ty: Type) -> ir::Value {
    if ty.is_float() || x >= INFINITE {
        return ir::Value::float(ty, x);
    }
    let long = expr.long_literals.iter().find(|(at, _)| *at == position);
    ir::Value::int(ty, long.map_or(x as i64, |&(_, n)| n))
}

fn is_flag(whole: Whole) -> bool {
    whole.step.is_none()
        && !whole.needs_float
        && !whole.may_be_negative
        && whole.size.axes == 0
        && whole.size.fixed == 1.0
}

/// The variables whose values can flow into the result, other than through a condition.
fn sources(expr: &Expr) -> Vec<usize> {
    let (mut pending, mut found) = (vec![expr.nodes.len() - 1], Vec::new());
    while let Some(node) = pending.pop() {
        match expr.nodes[node] {
            Node::Tap(tap) => found.push(expr.taps[tap].variable),
            Node::Binary(Binary::Gt, ..) => {}
            Node::Unary(_, a) => pending.push(a),
            Node::Binary(_, a, b) | Node::Select(_, a, b) => pending.extend([a, b]),
            Node::Number(_) | Node::Parameter(_) | Node::Index(_) | Node::Read(_) => {}
        }
    }
    found
}
