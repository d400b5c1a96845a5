//! The library's errors, as the package's exceptions.

use foldwork::ErrorKind;
use pyo3::prelude::*;

pyo3::import_exception!(foldwork._errors, Error);
pyo3::import_exception!(foldwork._errors, MachineError);
pyo3::import_exception!(foldwork._errors, ProgramError);
pyo3::import_exception!(foldwork._errors, SplitError);
pyo3::import_exception!(foldwork._errors, UsageError);

pub(crate) fn raised(error: foldwork::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Program => ProgramError::new_err(message),
        ErrorKind::Usage => UsageError::new_err(message),
        ErrorKind::Indivisible => SplitError::new_err(message),
        ErrorKind::Machine => MachineError::new_err(message),
        _ => Error::new_err(message),
    }
}

pub(crate) fn unconverted() -> PyErr {
    UsageError::new_err("an argument is not a plain array or a number")
}

/// Blames the nearest caller outside the package.
pub(crate) fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    for warning in warnings {
        py.import("foldwork._errors")?.call_method1("warn", (warning,))?;
    }
    Ok(())
}
