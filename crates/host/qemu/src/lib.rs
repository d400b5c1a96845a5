//! Finds the RISC-V cross tools, links assembly from `foldwork_rvv`, and runs it under `qemu-riscv64`.

mod counter;
mod executable;
mod job;
mod toolchain;

pub use executable::{Call, Executable};
pub use toolchain::{Machine, Toolchain, VLENS};

use foldwork_ir::CallError;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// These programs are not on `PATH`. The packages are Debian's.
    Missing {
        programs: Vec<&'static str>,
        packages: Vec<&'static str>,
    },
    /// It is not one of [`VLENS`].
    Vlen(u32),
    /// A tool failed, and printed this.
    Tool {
        name: String,
        message: String,
    },
    /// The arguments do not suit the kernel, or it refused them.
    Call(CallError),
    /// The kernel could not have the temporary memory that it needs.
    OutOfMemory,
    /// The call at this position crashed, ran out of time or broke the calling convention.
    Fault {
        call: usize,
        what: String,
    },
    Io(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Missing { programs, packages } => write!(
                f,
                "cannot find {} on PATH; on Debian or Ubuntu, run `sudo apt-get install {}`",
                programs.join(" or "),
                packages.join(" ")
            ),
            Error::Vlen(vlen) => {
                write!(f, "qemu runs a VLEN of 128, 256, 512 or 1024 bits, not {vlen}")
            }
            Error::Tool { name, message } => write!(f, "{name} failed: {message}"),
            Error::Call(error) => error.fmt(f),
            Error::OutOfMemory => write!(f, "there is not enough memory for the kernel"),
            Error::Fault { what, .. } => write!(f, "under qemu, the kernel {what}"),
            Error::Io(error) => write!(f, "cannot run under qemu: {error}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Io(error)
    }
}
