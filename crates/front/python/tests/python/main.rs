//! What lowering makes of a function, and what it refuses. What the kernels compute is held against
//! CPython in `python/tests`.

mod errors;
mod shapes;

use foldwork_diagnostic::Source;
use foldwork_ir::{Order, Type};
use foldwork_loops::{Lowered, Module, Options};
use std::sync::Arc;

/// The function `f`, for the signature that its text suggests; or else the errors.
fn lower(text: &str) -> Result<Lowered, String> {
    let source = Arc::new(Source::new("t.py", &format!("import math, numpy as np\n{text}\n")));
    let lowered = Module::read(&source, Some("f"))
        .and_then(|module| module.lower(&module.infer(Type::F64)?, &Options::new(Order::Tree)));
    let lowered = lowered.map_err(|failure| failure.source.render(&failure.errors))?;
    lowered.kernel.clone().verify().unwrap();
    Ok(lowered)
}
