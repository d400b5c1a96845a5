//! A checked function: typed values, each after its operands.
//!
//! Memory is gone: a write gives a new value, as it does to a tensor. A loop is a run of values:
//! each `Carried`, then `Loop`, the body, an `Assign` for each, `End`, and a `Final` for each.

use crate::ops::{Binary, Unary};
use crate::syntax::Flags;
use crate::types::{Element, Type};
use foldwork_diagnostic::Span;

pub(crate) struct Graph {
    pub(crate) name: String,
    pub(crate) values: Vec<Value>,
    pub(crate) outputs: Vec<Output>,
}

pub(crate) struct Output {
    pub(crate) name: String,
    /// An index into the graph's values. It has the output's type.
    pub(crate) value: usize,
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
                Node::Scan { combine, .. } => combine.is_unsigned().unwrap_or(inherits),
                Node::Read(_) | Node::Print => unsigned[operands[0]],
                Node::Write(_) => unsigned[operands[0]] || unsigned[operands[1]],
                &Node::Assign(carried) => {
                    unsigned[carried] = inherits;
                    inherits
                }
                &Node::Final(carried) => unsigned[carried],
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
    Fma,
    /// 0, 1, 2, ...
    Step,
    /// Of the first operand. An exclusive one starts from the second.
    Scan {
        combine: Binary,
        axis: usize,
        inclusive: bool,
    },
    /// Elements of the first operand. The others say where each of its dimensions starts.
    Read(Vec<Axis>),
    /// The first operand, with the elements of the second wherever the third is true. The others
    /// say where each of its dimensions starts.
    Write(Vec<Axis>),
    /// What a loop hands from one iteration to the next. It starts as the operand.
    Carried,
    /// Counts from 0 to its operand. `end` is the position of its `End`.
    Loop {
        end: usize,
    },
    /// Gives this carried value its next one.
    Assign(usize),
    End,
    /// What this carried value is after its loop.
    Final(usize),
    /// An output with a leading dimension for each loop around it. The operands are what is printed,
    /// and those loops' counters.
    Print,
}

/// How a read or a write moves along one dimension of an array.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// The vector's dimension that moves it, if one does, and by how much for each element.
    pub(crate) along: Option<usize>,
    pub(crate) step: i64,
    /// It has not been shown to stay within the array.
    pub(crate) may_stray: bool,
}

pub(crate) struct Reduction {
    pub(crate) combine: Binary,
    /// The reduced dimensions, ascending.
    pub(crate) axes: Vec<usize>,
    pub(crate) flags: Flags,
    pub(crate) masked: bool,
}
