//! Emitted modules, as naga judges them. The tests of `foldwork-gpu` run such shaders.

use foldwork::{Filter, Format, Language, Options, Order, Precision, Program, catalog};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// With no optional capability, so that any WebGPU device can run it.
#[track_caller]
fn validate(text: &str) -> naga::Module {
    let module = naga::front::wgsl::parse_str(text)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    let outcome = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    outcome.unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    module
}

fn recurrence(name: &str, order: Order) -> String {
    let mut options = Options::default();
    (options.order, options.precision) = (Some(order), Some(Precision::F32));
    Program::open(name, &options)
        .unwrap()
        .call()
        .emit(Format::Wgsl)
        .unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
fn the_whole_catalog_is_valid() {
    for entry in catalog::entries() {
        let texts = match entry.language() {
            Language::Mfg => vec![
                Filter::open(entry.name(), &Options::default())
                    .unwrap()
                    .emit(Format::Wgsl)
                    .unwrap(),
            ],
            _ => [Order::Tree, Order::Any].map(|order| recurrence(entry.name(), order)).to_vec(),
        };
        for text in texts {
            assert!(!validate(&text).entry_points.is_empty() && !text.contains("atomic"));
        }
    }
}

#[test]
fn a_whole_array_is_reduced_in_two_passes_of_vector_loads() {
    for name in ["asum", "iamax", "dot"] {
        let text = recurrence(name, Order::Tree);
        assert_eq!(validate(&text).entry_points.len(), 2, "{text}");
        assert!(text.contains("var<storage, read> X_s0b0: array<vec4<u32>>"), "{text}");
    }
}

#[test]
fn a_histogram_median_needs_no_memory_of_its_own() {
    let text =
        Filter::open("histogram_median", &Options::default()).unwrap().emit(Format::Wgsl).unwrap();
    assert!(!text.contains(": array<i32") && !text.contains("for ("), "{text}");
}

#[test]
fn a_users_names_stay_names() {
    let text = "@param_i32 loop(SLIDER)\nlet __struct = loop + 1\n@bounds(fw_zero_, 2)\ndef thread |place, local| { place }";
    let text =
        text.replace("fw_zero_", "__struct") + "\ndef result_u8 |x, y| { u8(vec4(thread(x, y))) }";
    let filter = Filter::from_source("a\n}\u{2028}fn.mfg", &text, &Options::default()).unwrap();
    assert_eq!(validate(&filter.emit(Format::Wgsl).unwrap()).entry_points.len(), 2);
}
