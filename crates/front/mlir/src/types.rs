//! MLIR's scalar and vector types.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    I1,
    I8,
    I16,
    I32,
    I64,
    Index,
    F32,
    F64,
}

const ELEMENTS: [(&str, Element, u32); 8] = [
    ("i1", Element::I1, 1),
    ("i8", Element::I8, 8),
    ("i16", Element::I16, 16),
    ("i32", Element::I32, 32),
    ("i64", Element::I64, 64),
    ("index", Element::Index, 64),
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
        matches!(self, Element::F32 | Element::F64)
    }

    /// The value whose bits are all ones.
    pub(crate) fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits of the float of this type that is nearest to `value`.
    pub(crate) fn float_bits(self, value: f64) -> u64 {
        if self == Element::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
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
    pub(crate) const UNIT: Dim = Dim { size: 1, scalable: false };
}

/// A scalar, or a vector of any rank: `f32` and `vector<f32>` differ in `vector` alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) element: Element,
    pub(crate) dims: Vec<Dim>,
    pub(crate) vector: bool,
}

impl Type {
    pub(crate) fn scalar(element: Element) -> Type {
        Type { element, dims: Vec::new(), vector: false }
    }

    /// A vector with these dimensions, or a scalar if there are none.
    pub(crate) fn shaped(element: Element, dims: Vec<Dim>) -> Type {
        Type { element, vector: !dims.is_empty(), dims }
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
        if !self.vector {
            return self.element.fmt(f);
        }
        f.write_str("vector<")?;
        for Dim { size, scalable } in &self.dims {
            if *scalable { write!(f, "[{size}]x")? } else { write!(f, "{size}x")? }
        }
        write!(f, "{}>", self.element)
    }
}
