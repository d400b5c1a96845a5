//! A checked function: typed values, each after its operands.

use crate::ops::{Binary, Unary};
use crate::syntax::Flags;
use crate::types::Type;

pub(crate) struct Graph {
    pub(crate) name: String,
    pub(crate) values: Vec<Value>,
    /// Indices into `values`.
    pub(crate) results: Vec<usize>,
}

pub(crate) struct Value {
    /// Without `%`.
    pub(crate) name: String,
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
