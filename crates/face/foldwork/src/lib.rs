//! Write a reduction as its plain sequential definition, and run it as a SIMD, multi-threaded
//! kernel that gives the same bits on every CPU.
//!
//! ```
//! use foldwork::{Options, Program};
//!
//! let iamax = Program::open("iamax", &Options::default())?;
//! let outputs = iamax.call().input("X", &[1.0f32, -5.0, 3.0, -2.0]).run()?;
//! assert_eq!(outputs[0].as_slice::<i64>(), Some(&[1][..]));
//! # Ok::<(), foldwork::Error>(())
//! ```
//!
//! A [`Program`] compiles at its first call, and again only for another element type: sizes are
//! run-time arguments. It can be shared between threads.

#![warn(missing_docs, clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod array;
mod call;
pub mod catalog;
#[cfg(feature = "gpu")]
mod device;
mod error;
mod export;
#[cfg(feature = "filters")]
mod filter;
mod hardware;
mod integers;
mod language;
mod lines;
mod options;
mod plan;
mod program;
mod schedule;
mod steps;
mod stored;
mod stream;
mod target;
mod view;

pub use array::{Array, Scalar, View};
pub use call::{Call, Prepared};
#[cfg(feature = "gpu")]
pub use device::DeviceArray;
pub use error::{Error, ErrorKind};
#[doc(hidden)]
pub use export::Exported;
#[cfg(feature = "filters")]
pub use filter::{Control, Filter, FilterCall, Filtered};
pub use foldwork_data::{Element, Encoding, Number};
#[doc(hidden)]
pub use foldwork_native::Interrupt;
pub use hardware::{Circuit, HardwareOptions, Simulated, Traffic};
pub use language::{Exception, Language, Parameter, Tensor};
#[doc(hidden)]
pub use language::{Function, Unfinished, function_dtype};
pub use options::{Format, Options, Order, Precision, Target};
pub use program::{Program, load_source};
pub use schedule::ScheduleOptions;
#[doc(hidden)]
pub use steps::Steps;
#[doc(hidden)]
pub use stored::Converted;
pub use stream::{Axis, Cut, State, Stream};
pub use target::Report;
pub use view::ViewOptions;

#[cfg(all(doctest, feature = "filters"))]
#[doc = include_str!("../README.md")]
struct ManualExamples;
