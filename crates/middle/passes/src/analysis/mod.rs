//! What passes and back ends ask about a kernel. Each question is answered here alone.

mod affine;
pub(crate) mod bounds;
pub(crate) mod channel;
mod cost;
mod effects;
mod extent;
mod interior;
mod interval;
mod ranges;
mod varying;
mod work;

pub use affine::{
    Affine, are_apart, constant_stride, is_multiple, split_constant, stride, stride_of,
};
pub use channel::Channel;
pub use cost::costs;
pub(crate) use effects::{Effects, invariants};
pub use effects::{accesses, hoistable, is_irregular};
pub(crate) use extent::Extent;
pub use interior::Interior;
pub use interval::Interval;
pub use ranges::Ranges;
pub use varying::Varying;
pub use work::Work;
