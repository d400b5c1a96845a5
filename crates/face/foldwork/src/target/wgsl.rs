//! The kernel as WGSL text, which needs no device.

use super::{Pipeline, optimise};
use crate::{Error, Options, Order};
use foldwork_ir::Kernel;

pub(super) fn emit(kernel: Kernel, options: &Options) -> Result<String, Error> {
    let kernel = optimise(kernel, Pipeline::Gpu, Some(options.vscale()))?;
    foldwork_wgsl::emit(&kernel, order(options)).map_err(explain)
}

/// Only the user's own `any` frees all arithmetic. MLIR's `reassoc` frees one reduction.
pub(super) fn order(options: &Options) -> foldwork_ir::Order {
    options.order.unwrap_or(Order::Tree).to_ir()
}

pub(super) fn notes(kernel: Kernel, options: &Options) -> Result<Vec<String>, Error> {
    foldwork_wgsl::explain(&optimise(kernel, Pipeline::Gpu, Some(options.vscale()))?)
        .map_err(explain)
}

pub(super) fn explain(error: foldwork_wgsl::Error) -> Error {
    match error {
        foldwork_wgsl::Error::F64 => Error::usage(format_args!(
            "{error}. For the GPU, give a recurrence the type f32 (--type f32), or f32 arrays"
        )),
        foldwork_wgsl::Error::LoopCut => Error::machine(error),
        _ => Error::usage(error),
    }
}
