//! Any text gives errors that can be shown, or a kernel that the verifier accepts.

#![no_main]

use foldwork_diagnostic::Source;
use foldwork_ir::{Order, Type};
use foldwork_loops::{Failure, Module, Options};
use std::sync::Arc;

fn lower(text: &str) -> Result<(), Failure> {
    let module = Module::read(&Arc::new(Source::new("fuzz.py", text)), None)?;
    let signature = module.infer(Type::F32)?;
    let sizes = vec![text.len() as i64 % 3; signature.params().len()];
    for params in [None, Some(&sizes[..])] {
        let options = Options { params, ..Options::new(Order::Tree) };
        module.lower(&signature, &options)?.kernel.verify().unwrap();
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(Failure { source, errors, .. }) = lower(text) {
        assert!(!source.render(&errors).is_empty());
    }
});
