//! `foldwork._native`: the library face, for the package in `python/foldwork`.
//!
//! A call on plain arrays and numbers runs here from end to end, since it must be cheap. Whatever
//! can take its time, such as converting other arguments, is the package's.

mod along;
mod arguments;
mod arrays;
mod commands;
#[cfg(feature = "gpu")]
mod device;
mod error;
mod filter;
mod jit;
mod program;
mod schedule;
mod source;
mod stream;
mod waiting;

// Without the GIL, another thread could resize an array while its shape and memory are being read.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        commands::{dfactl_command, foldwork_command},
        filter::Filter,
        jit::{Dispatcher, Function, Window, is_unchanged},
        program::{Program, Tensor},
        source::{Options, catalog, read_filter, read_program},
        stream::{Axis, Cut, State, Stream},
        waiting::{after_fork_in_child, after_fork_in_parent, before_fork},
    };

    #[cfg(feature = "gpu")]
    #[pymodule_export]
    use crate::device::{Resident, apply_on_device, run_on_device};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
