//! Any text gives errors that can be shown, or a kernel that the verifier accepts.

#![no_main]

use foldwork_mfg::Package;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let package = Package::from_text("fuzz.mfg", text);
    match foldwork_mfg::compile(&package, "en") {
        Ok(filter) => {
            package.source().render(&filter.warnings);
            filter.kernel.verify().unwrap();
        }
        Err(errors) => assert!(!package.source().render(&errors).is_empty()),
    }
});
