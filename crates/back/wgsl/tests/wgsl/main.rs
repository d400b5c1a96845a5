//! Emitted modules, as naga judges them. The tests of `foldwork-gpu` run such shaders.

use foldwork::{Filter, Format, Language, Options, Order, Precision, Program, catalog};
use foldwork_wgsl::{Findings, Limits};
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

fn program(name: &str, order: Order) -> Program {
    let mut options = Options::default();
    (options.order, options.precision) = (Some(order), Some(Precision::F32));
    Program::open(name, &options).unwrap()
}

fn recurrence(name: &str, order: Order) -> String {
    program(name, order).call().emit(Format::Wgsl).unwrap_or_else(|error| panic!("{name}: {error}"))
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

#[test]
fn gigabytes_are_cut_into_bindings_up_to_the_limit() {
    let kernel = program("iamax", Order::Tree).call().lower().unwrap();
    let kernel = foldwork_passes::pipeline::Target::Gpu.optimise(kernel).unwrap();
    let plan =
        |n: i64| foldwork_wgsl::plan(&kernel, &[n.into()], &Limits::HARDWARE, &Findings::default());
    for (n, pieces) in [(1 << 28, 1), (3 << 30, 7)] {
        let plan = plan(n).unwrap();
        assert_eq!((plan.inputs[0].len(), plan.launches.len()), (pieces, 2));
        assert_eq!(plan.inputs[0].iter().map(|piece| piece.bytes).sum::<u64>(), 4 * n as u64);
        assert!(plan.pages.iter().all(|&bytes| bytes <= Limits::HARDWARE.binding_bytes));
        assert!(plan.launches[0].groups[0] >= 4096);
        plan.shaders.iter().for_each(|shader| _ = validate(&shader.source));
    }
    assert!(plan(1 << 32).unwrap_err().to_string().contains("limit is 4294967295"));
}
