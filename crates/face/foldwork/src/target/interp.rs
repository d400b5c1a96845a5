//! The interpreter as a target.

use super::{Report, Runner};
use crate::{Error, Target};
use foldwork_ir::{Arguments, Verified};

pub(super) struct Interpreter;

impl Runner for Interpreter {
    fn target(&self) -> Target {
        Target::Interp
    }

    fn run(
        &self,
        kernel: &Verified,
        arguments: &mut Arguments,
        _: &mut Report,
    ) -> Result<(), Error> {
        let _mode = foldwork_native::IeeeMode::enter();
        foldwork_interp::run_until(kernel, arguments, foldwork_native::Interrupt::poll).map_err(
            |error| match error {
                foldwork_interp::Error::Call(_) => Error::usage(error),
                foldwork_interp::Error::OutOfMemory(_) => Error::machine(error),
                _ => Error::internal(error),
            },
        )
    }
}
