//! MLIR's scalars, vectors, tensors and memrefs.

use foldwork_ir::Stored;
use half::{bf16, f16};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    I1,
    I8,
    I16,
    I32,
    I64,
    Index,
    F16,
    BF16,
    F32,
    F64,
}

const ELEMENTS: [(&str, Element, u32); 10] = [
    ("i1", Element::I1, 1),
    ("i8", Element::I8, 8),
    ("i16", Element::I16, 16),
    ("i32", Element::I32, 32),
    ("i64", Element::I64, 64),
    ("index", Element::Index, 64),
    ("f16", Element::F16, 16),
    ("bf16", Element::BF16, 16),
    ("f32", Element::F32, 32),
    ("f64", Element::F64, 64),
];

impl Element {
    pub(crate) fn named(name: &str) -> Option<Element> {
        ELEMENTS.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    pub(crate) fn bits(self) -> u32 {
        ELEMENTS[self as usize].2
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Element::F16 | Element::BF16 | Element::F32 | Element::F64)
    }

    /// For a float of 16 bits, which is computed on as an `f32` and rounded.
    pub(crate) fn half_format(self) -> Option<Stored> {
        match self {
            Element::F16 => Some(Stored::Half),
            Element::BF16 => Some(Stored::BFloat),
            _ => None,
        }
    }

    /// The bits of the `f32` that equals a float of 16 bits. Any other's stay as they are.
    pub(crate) fn widened_bits(self, bits: u64) -> u64 {
        match self {
            Element::F16 => f16::from_bits(bits as u16).to_f32().to_bits().into(),
            Element::BF16 => bits << 16,
            _ => bits,
        }
    }

    /// The value whose bits are all ones.
    pub(crate) fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits of the float of this type that is nearest to `value`.
    pub(crate) fn float_bits(self, value: f64) -> u64 {
        match self {
            Element::F16 => f16::from_f64(value).to_bits().into(),
            Element::BF16 => bf16::from_f64(value).to_bits().into(),
            Element::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(ELEMENTS[*self as usize].0)
    }
}

/// One dimension of a vector. A scalable one holds `size` times vscale elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dim {
    pub(crate) size: u64,
    pub(crate) scalable: bool,
}

impl Dim {
    pub(crate) const UNIT: Dim = Dim::fixed(1);
    /// `?`, which only a slice of a tensor or of a memref may have.
    pub(crate) const DYNAMIC: Dim = Dim::fixed(u64::MAX);

    pub(crate) const fn fixed(size: u64) -> Dim {
        Dim { size, scalable: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Scalar,
    Vector,
    Tensor,
    /// Its layout has no bearing on its values, and is dropped.
    Memref,
    /// Of an operand whose type the custom form leaves to be worked out.
    Unstated,
}

/// `f32` and `vector<f32>` differ in their kind alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) element: Element,
    pub(crate) dims: Vec<Dim>,
    pub(crate) kind: Kind,
}

impl Type {
    pub(crate) const INDEX: Type = Type::scalar(Element::Index);
    pub(crate) const UNSTATED: Type =
        Type { element: Element::I1, dims: Vec::new(), kind: Kind::Unstated };

    pub(crate) const fn scalar(element: Element) -> Type {
        Type { element, dims: Vec::new(), kind: Kind::Scalar }
    }

    pub(crate) fn vector(element: Element, dims: Vec<Dim>) -> Type {
        Type { element, dims, kind: Kind::Vector }
    }

    /// A vector with these dimensions, or a scalar if there are none.
    pub(crate) fn shaped(element: Element, dims: Vec<Dim>) -> Type {
        if dims.is_empty() { Type::scalar(element) } else { Type::vector(element, dims) }
    }

    pub(crate) fn is_vector(&self) -> bool {
        self.kind == Kind::Vector
    }

    /// Whether it is a tensor or a memref.
    pub(crate) fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Tensor | Kind::Memref)
    }

    pub(crate) fn is_static(&self) -> bool {
        !self.dims.contains(&Dim::DYNAMIC)
    }

    pub(crate) fn with_element(&self, element: Element) -> Type {
        Type { element, ..self.clone() }
    }

    pub(crate) fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The number of elements at vscale 1.
    pub(crate) fn count(&self) -> u64 {
        self.dims.iter().fold(1, |count, dim| count.saturating_mul(dim.size))
    }

    pub(crate) fn scalable_dims(&self) -> usize {
        self.dims.iter().filter(|dim| dim.scalable).count()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.kind {
            Kind::Scalar | Kind::Unstated => return self.element.fmt(f),
            Kind::Vector => "vector<",
            Kind::Tensor => "tensor<",
            Kind::Memref => "memref<",
        })?;
        for dim in &self.dims {
            match *dim {
                Dim::DYNAMIC => f.write_str("?x")?,
                Dim { size, scalable: true } => write!(f, "[{size}]x")?,
                Dim { size, .. } => write!(f, "{size}x")?,
            }
        }
        write!(f, "{}>", self.element)
    }
}
