//! What a function is lowered for, and what comes of it.

use crate::Kind;
use foldwork_diagnostic::{Source, Span};
use foldwork_ir::{Kernel, Order, Type};
use std::sync::Arc;

/// One argument for each parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature(pub Vec<Argument>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// It is left out, and takes its default.
    Default,
    None,
    /// A float is an input with no axes. Any other number is a parameter, and so may set a size.
    Number(Kind),
    /// A row-major input. Truth values are bytes.
    Array {
        dtype: Type,
        rank: usize,
    },
    /// Elements at any strides in a flat input, which other arguments may share. The input bears
    /// the name of the first argument that has it, whose place is `memory`.
    Window {
        dtype: Type,
        rank: usize,
        memory: usize,
    },
}

/// A parameter of the kernel, which is an `i64`. The first number is an argument's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    Value(usize),
    Extent(usize, usize),
    /// Of a window, in elements: the length of its memory, its first element, and an axis's stride.
    Memory(usize),
    Offset(usize),
    Stride(usize, usize),
    /// The elements that each [`Delivery::Measured`] output has room for.
    Capacity,
}

impl Signature {
    /// The kernel's parameters, but for [`Param::Capacity`], which would come last.
    pub fn params(&self) -> Vec<Param> {
        let mut params = Vec::new();
        for (n, &argument) in self.0.iter().enumerate() {
            match argument {
                Argument::Array { rank, .. } => {
                    params.extend((0..rank).map(|axis| Param::Extent(n, axis)))
                }
                Argument::Window { rank, memory, .. } => {
                    params.extend((memory == n).then_some(Param::Memory(n)));
                    params.push(Param::Offset(n));
                    params.extend(
                        (0..rank).flat_map(|axis| [Param::Extent(n, axis), Param::Stride(n, axis)]),
                    );
                }
                _ => {}
            }
        }
        let is_whole = |&n: &usize| matches!(self.0[n], Argument::Number(kind) if !kind.is_float());
        params.extend((0..self.0.len()).filter(is_whole).map(Param::Value));
        params
    }
}

/// The name of the parameter for one extent of an array with several.
pub(crate) fn extent_name(array: &str, axis: usize) -> String {
    format!("{array}_shape{axis}")
}

/// Writes those parameters as Python does, in a text about the kernel.
pub fn spell_extents(mut text: String, kernel: &Kernel) -> String {
    let arena = &kernel.arena;
    for array in kernel.inputs().chain(kernel.outputs()).map(|id| &arena[id]) {
        for axis in 0..array.shape.len() {
            let name = extent_name(&array.name, axis);
            if kernel.params.iter().any(|&param| arena[param].name == name) {
                text = text.replace(&name, &format!("{}.shape[{axis}]", array.name));
            }
        }
    }
    text
}

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub order: Order,
    /// The values of [`Signature::params`] in the call that the kernel must serve. With none, it
    /// serves the calls in which no index that follows from the sizes is bad.
    pub params: Option<&'a [i64]>,
    /// For each of them, the place of the first that is taken to equal it, which alone is one of the
    /// kernel's. It may be empty.
    pub ties: &'a [usize],
    /// An argument that is written to is an output alone, whose memory holds it at the start.
    /// Otherwise it is also an input, which the kernel copies.
    pub in_place: bool,
    /// The outputs of another lowering for this signature, whose layout this one is to keep.
    pub like: Option<&'a [Output]>,
    /// What Python's own floats are computed in.
    pub float: Type,
    /// The inputs can be read only once, so no loop goes ahead to test indices.
    pub is_streamed: bool,
}

impl Options<'_> {
    /// For no call in particular.
    pub fn new(order: Order) -> Options<'static> {
        Options {
            order,
            params: None,
            ties: &[],
            in_place: false,
            like: None,
            float: Type::F64,
            is_streamed: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Lowered {
    /// Its inputs bear the names of the parameters.
    pub kernel: Kernel,
    /// In the kernel's order, but for the extents of those that are measured, which come last.
    pub outputs: Vec<Output>,
    pub returned: Returned,
    pub faults: Vec<Fault>,
    /// Pairs of extents that the function walks in step, as places in [`Signature::params`].
    pub in_step: Vec<[usize; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: String,
    /// An array's is strong.
    pub kind: Kind,
    pub rank: usize,
    pub delivery: Delivery,
    /// Its number among the results, if each `return` copies it.
    pub(crate) copied: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Its shape follows from the parameters.
    Sized,
    /// Its shape depends on the data, and is an output of its own. This one starts with its
    /// elements if it has room for them, which it may owe to [`Param::Capacity`].
    Measured,
    /// It is the argument at this place, or its memory, as the function leaves it.
    Written(usize),
}

/// The function's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    None,
    /// A place among the outputs.
    Output(usize),
    /// The very array that was given at this place, and the output that has its elements.
    Argument(usize, usize),
    Tuple(Vec<Returned>),
}

/// An exception that the kernel may end with.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The text of the requirement that then fails.
    pub requirement: String,
    /// As the function spells it.
    pub class: String,
    pub message: String,
    /// It comes from a `raise` or an `assert`, so the message is the user's.
    pub is_explicit: bool,
    /// A place among the module's functions.
    pub function: usize,
    pub source: Arc<Source>,
    pub span: Span,
}
