//! Compiles a kernel's C text with the machine's own compiler, keeps the result, loads it, and
//! lends it threads.

mod cache;
mod compiler;
mod floats;
mod interrupt;
mod library;
mod pool;

pub use compiler::{Compiler, Effort};
pub use floats::IeeeMode;
pub use interrupt::Interrupt;
pub use library::Library;
pub use pool::all_cores;

use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// The command names no program. The caller can still interpret the kernel.
    NoCompiler {
        command: String,
    },
    /// The compiler ran and failed, or cannot be used as it was given.
    Compiler {
        command: String,
        message: String,
    },
    /// The temporary folder could not be used.
    Scratch(io::Error),
    Load(libloading::Error),
    Call(foldwork_ir::CallError),
    /// The kernel refused its parameters.
    Sizes,
    OutOfMemory,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::NoCompiler { command } => write!(f, "the C compiler `{command}` was not found"),
            Error::Compiler { command, message } => {
                write!(f, "the C compiler `{command}` failed: {message}")
            }
            Error::Scratch(error) => write!(f, "cannot compile in the temporary folder: {error}"),
            Error::Call(error) => error.fmt(f),
            Error::Sizes => write!(f, "the kernel cannot run at these sizes"),
            Error::OutOfMemory => {
                write!(f, "there is not enough memory for the kernel's own arrays")
            }
            Error::Load(error) => write!(f, "cannot load the compiled kernel: {error}"),
        }
    }
}

impl std::error::Error for Error {}
