//! A checked function: typed values, each after its operands.

use crate::ops::{Binary, Unary};
use crate::syntax::Flags;
use crate::types::{Element, Type};
use foldwork_diagnostic::Span;

pub(crate) struct Graph {
    pub(crate) name: String,
    pub(crate) values: Vec<Value>,
    /// Indices into `values`.
    pub(crate) results: Vec<usize>,
}

impl Graph {
    /// For each value, whether it is an integer that the last operation to care read without a sign.
    pub(crate) fn unsigned_values(&self) -> Vec<bool> {
        let mut unsigned: Vec<bool> = Vec::new();
        for Value { ty, node, operands, .. } in &self.values {
            let inherits = operands.iter().any(|&operand| unsigned[operand]);
            let is_unsigned = match node {
                Node::Binary(function) | Node::Reduce(Reduction { combine: function, .. }) => {
                    function.is_unsigned().unwrap_or(inherits)
                }
                // A number that was widened with zeros reads the same either way.
                Node::Convert { signed } => {
                    let from = self.values[operands[0]].ty.element;
                    let narrows = !from.is_float() && from.bits() > ty.element.bits();
                    if narrows { inherits } else { !signed && from.is_float() }
                }
                _ => inherits,
            };
            unsigned.push(is_unsigned && !ty.element.is_float() && ty.element != Element::I1);
        }
        unsigned
    }
}

pub(crate) struct Value {
    /// Without `%`.
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) ty: Type,
    pub(crate) node: Node,
    /// Indices into the graph's values.
    pub(crate) operands: Vec<usize>,
}

pub(crate) enum Node {
    Input,
    /// The bits of each element in row-major order, or of one that stands for all.
    Constant(Vec<u64>),
    Vscale,
    /// True below each operand, in that operand's dimension.
    CreateMask,
    /// True below each bound; a scalable dimension's bound is a multiple of vscale.
    ConstantMask(Vec<u64>),
    Broadcast,
    Transpose(Vec<usize>),
    Reshape,
    Extract(Vec<u64>),
    /// The first operand in place of the second's part at this position.
    Insert(Vec<u64>),
    FromElements,
    Unary(Unary),
    Binary(Binary),
    /// `signed` is how an integer operand, or else an integer result, is read.
    Convert {
        signed: bool,
    },
    Bitcast,
    /// One of `ops::FLOAT_PREDICATES` or `ops::INTEGER_PREDICATES`, by the operands' type.
    Compare(&'static str),
    Select,
    /// The operands are the source, the mask if `masked`, and the accumulator if there is one.
    Reduce(Reduction),
}

pub(crate) struct Reduction {
    pub(crate) combine: Binary,
    /// The reduced dimensions, ascending.
    pub(crate) axes: Vec<usize>,
    pub(crate) flags: Flags,
    pub(crate) masked: bool,
}
