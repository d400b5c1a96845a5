//! Any text gives errors that can be shown, or a kernel that the verifier accepts.

#![no_main]

use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{Order, Type};
use foldwork_sure::{Options, Spec};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("fuzz.sure", text);
    if let Err(errors) = compile(&source) {
        assert!(!source.render(&errors).is_empty());
    }
});

fn compile(source: &Source) -> Result<(), Vec<Diagnostic>> {
    let spec = Spec::parse(source)?;
    let Ok(sizes) = spec.bind(&[], &[]) else { return Ok(()) };
    let (name, element, order) = ("fuzz".to_owned(), Type::F32, Order::Tree);
    let options = Options { name, element, exact: None, order, iota: Vec::new(), scalar: Vec::new() };
    spec.lower(&sizes, &options)?.verify().unwrap();
    Ok(())
}
