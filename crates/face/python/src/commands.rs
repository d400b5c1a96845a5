//! The `foldwork` and `dfactl` commands, which the wheel's scripts run.

use pyo3::prelude::*;
use std::ffi::OsString;

/// Takes over the process's signals, and gives the exit status.
#[pyfunction]
pub(crate) fn foldwork_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| foldwork_cli::foldwork(arguments))
}

/// The same for `dfactl`.
#[pyfunction]
pub(crate) fn dfactl_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| foldwork_cli::dfactl(arguments))
}
