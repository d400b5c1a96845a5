//! Emitted modules, as naga judges them. The tests of `foldwork-gpu` run such shaders.

use foldwork::{Filter, Format, Language, Options, Order, Precision, Program, catalog};
use foldwork_wgsl::{Error, Findings, Launch, Limits, Plan};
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

fn plan(name: &str, order: Order, sizes: &[i64], limits: &Limits) -> Result<Plan, Error> {
    let kernel = program(name, order).call().lower().unwrap();
    let kernel = foldwork_passes::pipeline::Target::Gpu.optimise(kernel).unwrap();
    let ir_order =
        if order == Order::Any { foldwork_ir::Order::Any } else { foldwork_ir::Order::Tree };
    let params: Vec<_> = sizes.iter().map(|&size| size.into()).collect();
    foldwork_wgsl::plan(&kernel, ir_order, &params, limits, &Findings::default())
}

#[test]
fn a_large_product_needs_no_scratch_and_no_long_launch() {
    for order in [Order::Sequential, Order::Tree] {
        for side in [8192, 20_000] {
            let plan = plan("matmul", order, &[side; 3], &Limits::HARDWARE).unwrap();
            assert!(plan.pages.iter().sum::<u64>() <= 3 * 4 * (side * side) as u64 + 16);
            // A workgroup takes 64 by 64 sums. No launch has more than 2^35 steps of them.
            let steps =
                |launch: &Launch| i64::from(launch.groups[0] * launch.groups[1]) * 4096 * side;
            assert!(plan.launches.iter().map(steps).all(|steps| steps <= 1 << 35));
            assert!(plan.shaders[0].source.contains("var<workgroup>"));
        }
    }
}

#[test]
fn a_long_scan_has_a_submission_for_each_run_of_steps() {
    let plan = plan("ema", Order::Sequential, &[1 << 22], &Limits::HARDWARE).unwrap();
    let long = plan.launches.iter().filter(|launch| launch.work > Limits::HARDWARE.work / 2);
    assert_eq!(long.count(), 16);
}

#[test]
fn a_softmax_of_many_rows_is_one_dispatch_with_a_barrier_for_each_fold() {
    let limits = Limits { subgroup: 32, ..Limits::HARDWARE };
    let plan = plan("softmax", Order::Tree, &[1 << 16, 4096], &limits).unwrap();
    assert_eq!(plan.launches.len(), 1);
    assert_eq!(plan.shaders[0].source.matches("workgroupBarrier").count(), 2);
}

#[test]
fn any_order_lets_the_driver_fuse() {
    let hidden = |order| recurrence("dot", order).matches("fw_exact(").count();
    assert!(4 * hidden(Order::Any) < hidden(Order::Tree));
}

#[test]
fn a_large_median_takes_one_channel_at_a_time() {
    let text = Filter::open("median7", &Options::default()).unwrap().emit(Format::Wgsl).unwrap();
    assert!(text.contains("for (var byte") && !text.contains("fw_unpack"), "{text}");
}

#[test]
fn gigabytes_are_cut_into_bindings_up_to_the_limit() {
    let plan = |n: i64| plan("iamax", Order::Tree, &[n], &Limits::HARDWARE);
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
