//! A fold's summary as the host holds it: words, which merge there. Their order is part of the
//! stored form of a stream's state.

use foldwork_ir::{Arena, Expr, ExprId, Field, Value};
use std::ops::Range;

/// The layout of a fold's partial results. For each cell it has a word for each field of each of the
/// fold's merges, which holds the value's bits, padded with zeros.
#[derive(Clone, Debug)]
pub struct Record {
    identity: Vec<Value>,
    /// What computes a combination, with operands first.
    nodes: Vec<(ExprId, Node)>,
    combined: Vec<ExprId>,
    /// The words of each selection that keeps several steps, and the words in a step.
    pub(super) steps: Vec<(Range<usize>, usize)>,
}

#[derive(Clone, Copy, Debug)]
enum Node {
    Earlier(usize),
    Later(usize),
    Operation(Expr),
}

impl Record {
    pub(super) fn new(arena: &Arena, fields: &[Field]) -> Record {
        let combined: Vec<ExprId> = fields.iter().map(|field| field.combine).collect();
        let node = |id| {
            let var = arena.as_var(id);
            let earlier =
                fields.iter().position(|field| Some(field.earlier) == var).map(Node::Earlier);
            let later = fields.iter().position(|field| Some(field.later) == var).map(Node::Later);
            (id, earlier.or(later).unwrap_or(Node::Operation(arena[id])))
        };
        Record {
            identity: fields.iter().filter_map(|field| arena.as_const(field.identity)).collect(),
            nodes: arena.nodes(combined.clone()).into_iter().map(node).collect(),
            combined,
            steps: Vec::new(),
        }
    }

    /// Makes `words` the record of no steps.
    pub fn clear(&self, words: &mut [u64]) {
        words
            .iter_mut()
            .zip(self.identity.iter().cycle())
            .for_each(|(own, &value)| *own = word(value));
    }

    /// Extends `left` by the steps of `right`, which follow its own.
    pub fn merge(&self, left: &mut [u64], right: &[u64]) {
        let count = self.nodes.iter().map(|(id, _)| id.index() + 1).max().unwrap_or(0);
        let (mut values, width) = (vec![None; count], self.identity.len());
        for (left, right) in left.chunks_exact_mut(width).zip(right.chunks_exact(width)) {
            for &(id, node) in &self.nodes {
                values[id.index()] = match node {
                    Node::Earlier(n) => Some(Value::from_bits(self.identity[n].ty(), left[n])),
                    Node::Later(n) => Some(Value::from_bits(self.identity[n].ty(), right[n])),
                    Node::Operation(expr) => expr.apply(|operand| values[operand.index()]),
                };
            }
            for (own, id) in left.iter_mut().zip(&self.combined) {
                *own = word(values[id.index()].expect("summaries combine on their own"));
            }
        }
    }

    /// The form of which a stored state has the hash: each selection's steps in order, once each.
    pub fn settled(&self, words: &[u64]) -> Vec<u64> {
        let mut words = words.to_vec();
        for cell in words.chunks_exact_mut(self.identity.len()) {
            for (place, width) in &self.steps {
                let mut kept: Vec<&[u64]> = cell[place.clone()].chunks(*width).collect();
                kept.sort_by_key(|step| step[0]);
                kept.dedup_by_key(|step| step[0]);
                let mut kept = kept.concat();
                kept.extend(self.identity[place.clone()][kept.len()..].iter().copied().map(word));
                cell[place.clone()].copy_from_slice(&kept);
            }
        }
        words
    }
}

fn word(value: Value) -> u64 {
    value.bits() & (u64::MAX >> (64 - value.ty().bits()))
}
