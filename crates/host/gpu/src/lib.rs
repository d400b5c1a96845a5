//! Runs kernels on a GPU, through wgpu's Vulkan and Metal back ends.
//!
//! A [`Gpu`] is an open device. A [`Runner`] belongs to one kernel, and keeps its pipelines and its
//! buffers from one call to the next. A [`Resident`] is an array that stays on the device.

mod device;
mod launch;
mod queue;
mod resident;
mod runner;

pub use device::Gpu;
pub use resident::Resident;
pub use runner::{Runner, Source, Times};

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The kernel, or this call of it, is beyond the target.
    Plan(foldwork_wgsl::Error),
    NoAdapter,
    /// None of the adapters that were `found` has `wanted` in its name.
    NoSuchAdapter {
        wanted: String,
        found: Vec<String>,
    },
    OutOfMemory,
    Lost(String),
    /// A submission did not run to its end, and the driver did not say so.
    Dropped,
    /// The driver, or wgpu, refused something.
    Driver(String),
}

impl From<foldwork_wgsl::Error> for Error {
    fn from(error: foldwork_wgsl::Error) -> Error {
        Error::Plan(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Plan(error) => error.fmt(f),
            Error::NoAdapter => write!(
                f,
                "there is no GPU adapter for Vulkan or Metal. Install the GPU's driver, or Mesa's \
                 software one (mesa-vulkan-drivers), or choose the cpu target"
            ),
            Error::NoSuchAdapter { wanted, found } => {
                write!(
                    f,
                    "no GPU adapter's name contains `{wanted}`; there is {}",
                    found.join(", ")
                )
            }
            Error::OutOfMemory => write!(f, "the GPU does not have enough memory"),
            Error::Lost(cause) => write!(f, "the GPU device was lost: {cause}"),
            Error::Dropped => write!(
                f,
                "the GPU did not finish the work that it was given, so there is no result: a \
                 display's watchdog, or a fault in another program, may have stopped it"
            ),
            Error::Driver(cause) => write!(f, "the GPU's driver failed: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
