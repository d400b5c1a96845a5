//! The limits that the manual states.

pub(crate) const SOURCE_BYTES: usize = 16 << 20;
/// Operations in one function, with those in its loops.
pub(crate) const OPERATIONS: usize = 10_000;
pub(crate) const RANK: usize = 8;
/// Elements of one vector, at vscale 1.
pub(crate) const ELEMENTS: u64 = 1 << 24;
/// Elements of one tensor or memref.
pub(crate) const ARRAY_ELEMENTS: u64 = 1 << 32;
/// Names, numbers, signs and parentheses in one affine map.
pub(crate) const MAP_TERMS: usize = 64;
/// Of one vector. With more, a count of elements could overflow at a large vscale.
pub(crate) const SCALABLE_DIMS: usize = 3;
/// Modules and regions within one another.
pub(crate) const NESTING: usize = 16;
/// Errors reported in one run.
pub(crate) const ERRORS: usize = 50;
