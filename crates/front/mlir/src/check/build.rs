//! Adds values to the graph, and does arithmetic on indices, keeping track of their bounds.

use crate::graph::{Axis, Node, Value};
use crate::ops::Binary;
use crate::syntax::Term;
use crate::types::{Dim, Element, Type};
use foldwork_diagnostic::Span;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Builder {
    pub(super) values: Vec<Value>,
    /// What each memref holds at this point.
    pub(super) cells: Vec<usize>,
    pub(super) poison: HashSet<usize>,
    /// The least and the greatest value of an index, where they are known.
    bounds: HashMap<usize, (i64, i64)>,
    /// Equal indices are one value, so that equal slices can be told.
    numbers: HashMap<i64, usize>,
    formulas: HashMap<(Binary, usize, usize), usize>,
    /// Those of the operation in hand.
    name: String,
    span: Span,
}

impl Builder {
    pub(super) fn begin(&mut self, name: &str, span: Span) {
        (self.name, self.span) = (name.to_owned(), span);
    }

    pub(super) fn ty(&self, id: usize) -> &Type {
        &self.values[id].ty
    }

    pub(super) fn push(&mut self, ty: Type, node: Node, operands: Vec<usize>) -> usize {
        let id = self.values.len();
        let bounds = match (&node, &operands[..]) {
            _ if ty != Type::INDEX => None,
            (Node::Constant(bits), _) => Some((bits[0] as i64, bits[0] as i64)),
            (Node::Binary(op), &[a, b]) => self.bounds_of(*op, a, b),
            (Node::Loop { .. }, &[count]) => self.bounds(count).map(|it| (0, it.1.max(1) - 1)),
            _ => None,
        };
        self.bounds.extend(bounds.map(|bounds| (id, bounds)));
        self.values.push(Value { name: self.name.clone(), span: self.span, ty, node, operands });
        id
    }

    /// What a loop's body has computed is out of reach after it.
    pub(super) fn forget_from(&mut self, first: usize) {
        self.formulas.retain(|_, id| *id < first);
    }

    pub(super) fn bounds(&self, index: usize) -> Option<(i64, i64)> {
        self.bounds.get(&index).copied()
    }

    pub(super) fn as_number(&self, index: usize) -> Option<i64> {
        self.bounds(index).filter(|(low, high)| low == high).map(|bounds| bounds.0)
    }

    fn bounds_of(&self, op: Binary, a: usize, b: usize) -> Option<(i64, i64)> {
        let (a, b) = (self.bounds(a)?, self.bounds(b)?);
        let apply = |x: i64, y: i64| match op {
            Binary::Add => x.checked_add(y),
            Binary::Sub => x.checked_sub(y),
            Binary::Mul => x.checked_mul(y),
            Binary::Div if b.0 > 0 => Some(x / y),
            Binary::MinSigned => Some(x.min(y)),
            Binary::MaxSigned => Some(x.max(y)),
            _ => None,
        };
        let corners = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
        corners.into_iter().min().zip(corners.into_iter().max())
    }

    pub(super) fn number(&mut self, n: i64) -> usize {
        if let Some(&known) = self.numbers.get(&n) {
            return known;
        }
        let id = self.push(Type::INDEX, Node::Constant(vec![n as u64]), Vec::new());
        *self.numbers.entry(n).or_insert(id)
    }

    pub(super) fn index(&mut self, op: Binary, a: usize, b: usize) -> usize {
        if let Some((n, _)) = self.bounds_of(op, a, b).filter(|(low, high)| low == high) {
            return self.number(n);
        }
        let [a, b] = [a, b].map(|id| self.as_number(id).map_or(id, |n| self.number(n)));
        match (op, self.as_number(a), self.as_number(b)) {
            (Binary::Add, Some(0), _) | (Binary::Mul, Some(1), _) => return b,
            (Binary::Add | Binary::Sub, _, Some(0)) | (Binary::Mul | Binary::Div, _, Some(1)) => {
                return a;
            }
            _ => {}
        }
        if let Some(&known) = self.formulas.get(&(op, a, b)) {
            return known;
        }
        let id = self.push(Type::INDEX, Node::Binary(op), vec![a, b]);
        *self.formulas.entry((op, a, b)).or_insert(id)
    }

    pub(super) fn index_by(&mut self, op: Binary, a: usize, n: i64) -> usize {
        let b = self.number(n);
        self.index(op, a, b)
    }

    /// For a divisor above 0.
    pub(super) fn divide_up(&mut self, a: usize, divisor: usize) -> usize {
        let spare = self.index_by(Binary::Sub, divisor, 1);
        let raised = self.index(Binary::Add, a, spare);
        self.divide_down(raised, divisor)
    }

    fn divide_down(&mut self, a: usize, divisor: usize) -> usize {
        // Division truncates, so a negative number first goes down by one less than the divisor.
        let negative = self.index_by(Binary::MinSigned, a, 0);
        let sign = self.index_by(Binary::MaxSigned, negative, -1);
        let spare = self.index_by(Binary::Sub, divisor, 1);
        let drop = self.index(Binary::Mul, sign, spare);
        let lowered = self.index(Binary::Add, a, drop);
        self.index(Binary::Div, lowered, divisor)
    }

    /// One result of an affine map.
    pub(super) fn affine(&mut self, terms: &[Term], operands: &[usize]) -> usize {
        let mut stack = Vec::new();
        for &term in terms {
            let value = match term {
                Term::Operand(n) => operands[n],
                Term::Number(n) => self.number(n),
                _ => {
                    let pair = stack.split_off(stack.len() - 2);
                    self.affine_operation(term, pair[0], pair[1])
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    fn affine_operation(&mut self, operator: Term, a: usize, b: usize) -> usize {
        match operator {
            Term::Add => self.index(Binary::Add, a, b),
            Term::Mul => self.index(Binary::Mul, a, b),
            Term::CeilDiv => self.divide_up(a, b),
            Term::FloorDiv => self.divide_down(a, b),
            _ => {
                let quotient = self.divide_down(a, b);
                let whole = self.index(Binary::Mul, quotient, b);
                self.index(Binary::Sub, a, whole)
            }
        }
    }

    /// The number of elements along a dimension.
    pub(super) fn extent(&mut self, dim: Dim) -> usize {
        if !dim.scalable {
            return self.number(dim.size as i64);
        }
        let vscale = self.push(Type::INDEX, Node::Vscale, Vec::new());
        self.index_by(Binary::Mul, vscale, dim.size as i64)
    }

    /// To another element type, with integers read as signed.
    pub(super) fn convert(&mut self, id: usize, element: Element) -> usize {
        if self.ty(id).element == element {
            return id;
        }
        self.push(self.ty(id).with_element(element), Node::Convert { signed: true }, vec![id])
    }

    /// A vector of `dims` whose dimension `axes[n]` runs along dimension `n` of `source`. It repeats
    /// along the others.
    pub(super) fn spread(&mut self, source: usize, axes: &[usize], dims: &[Dim]) -> usize {
        let axis = |&along| Axis { along: Some(along), step: 1, may_stray: false };
        let operands = [vec![source], vec![self.number(0); axes.len()]].concat();
        let ty = Type::vector(self.ty(source).element, dims.to_vec());
        self.push(ty, Node::Read(axes.iter().map(axis).collect()), operands)
    }
}
