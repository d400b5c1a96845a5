//! Compiles a kernel to commented assembly for RV64GCV.
//!
//! `lower` turns the IR into instructions on virtual registers, and `machine` makes them real.

mod lower;
mod machine;
mod text;

use foldwork_abi::Export;
use foldwork_ir::Verified;
use std::fmt;

/// The least VLEN of the V extension, and the greatest, in bits.
const LEAST_VLEN: u32 = 128;
const GREATEST_VLEN: u32 = 65536;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The least VLEN on which the code must run. Without it, the code runs on all.
    pub vlen: Option<u32>,
    /// The registers in a group of a loop's widest type. Without it, register pressure decides.
    pub lmul: Option<u32>,
    /// All float arithmetic may be in `any` order, outside the folds too.
    pub any_order: bool,
    /// The machine may have no vector instructions for f16.
    pub lacks_zvfh: bool,
}

#[derive(Clone, Debug)]
pub struct Assembly {
    /// One statement a line. Each instruction is one of the machine's, but `lla` and `jump` are two.
    pub text: String,
    /// What became of each loop, in sentences for the user.
    pub notes: Vec<String>,
}

/// The exported function returns 0; or 1 for sizes or a VLEN that it cannot serve, 2 if memory
/// runs out, and `3 + n` if late requirement `n` fails.
pub fn emit(kernel: &Verified, options: Options) -> Result<Assembly, Error> {
    emit_as(kernel, options, &Export::plain(kernel))
}

/// The same, with the function that `export` describes.
pub fn emit_as(kernel: &Verified, options: Options, export: &Export) -> Result<Assembly, Error> {
    options.check()?;
    let lower::Lowered { function, needs, notes } = lower::lower(kernel, options, export);
    Ok(Assembly { text: text::file(kernel, export, needs, &machine::finish(function)), notes })
}

impl Options {
    fn check(self) -> Result<(), Error> {
        let allows = |n: u32, least, greatest| n.is_power_of_two() && least <= n && n <= greatest;
        match (self.vlen, self.lmul) {
            (Some(vlen), _) if !allows(vlen, LEAST_VLEN, GREATEST_VLEN) => Err(Error::Vlen(vlen)),
            (_, Some(lmul)) if !allows(lmul, 1, 8) => Err(Error::Lmul(lmul)),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Vlen(u32),
    Lmul(u32),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Vlen(vlen) => {
                write!(f, "VLEN is a power of two from {LEAST_VLEN} to {GREATEST_VLEN}, not {vlen}")
            }
            Error::Lmul(lmul) => write!(f, "LMUL is 1, 2, 4 or 8, not {lmul}"),
        }
    }
}

impl std::error::Error for Error {}
