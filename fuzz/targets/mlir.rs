//! Any text gives errors that can be shown, or a kernel that the verifier accepts.

#![no_main]

use foldwork_diagnostic::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("fuzz.mlir", text);
    match foldwork_mlir::lower(&source, Default::default()) {
        Ok(lowered) => drop(lowered.kernel.verify().unwrap()),
        Err(errors) => assert!(!source.render(&errors).is_empty()),
    }
});
