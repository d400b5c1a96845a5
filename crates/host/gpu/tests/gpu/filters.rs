//! Filters with the rewrites on the device, against the interpreter without them.

use crate::suite::{Call, GPU, Outputs, assert_same, cramped, seeds};
use foldwork::{Language, catalog};
use foldwork_gpu::{Error, Gpu};
use foldwork_ir::{BinaryOp, Expr, UnaryOp, Value, Verified};
use foldwork_mfg::{Package, Settings};
use foldwork_stress::{formulas, locals, stencils};

pub(crate) struct Filter {
    source: foldwork_mfg::Filter,
    pub kernel: Verified,
}

impl Filter {
    pub(crate) fn new(text: &str) -> Filter {
        let package = Package::from_text("test.mfg", text);
        let source = foldwork_mfg::compile(&package, "en")
            .unwrap_or_else(|errors| panic!("{}", package.source().render(&errors)));
        Filter {
            kernel: foldwork_passes::pipeline::Target::Gpu.optimise(source.kernel.clone()).unwrap(),
            source,
        }
    }

    /// On noise, with the default settings.
    pub(crate) fn call(&self, width: u32, height: u32) -> Call {
        let params = self.source.arguments(width, height, &Settings::default());
        let mut rng = fastrand::Rng::with_seed(0);
        let params = params.into_iter().map(|(_, value)| value).collect();
        Call::new(&self.kernel, params, |ty| Value::from_bits(ty, rng.u64(..)))
    }

    fn expected(&self, call: &Call) -> Outputs {
        call.interpreted(&self.source.kernel.clone().verify().unwrap())
    }

    fn divides(&self) -> bool {
        let arena = &self.kernel.arena;
        let divides = |&id: &_| {
            matches!(arena[id], Expr::Binary(BinaryOp::Div, ..) | Expr::Unary(UnaryOp::Sqrt, _))
        };
        arena
            .nodes_in(&self.kernel.body)
            .into_iter()
            .filter(divides)
            .any(|id| arena.ty(id).is_float())
    }
}

/// Exact, unless the filter divides floats on a device that rounds them in its own way.
#[track_caller]
fn check(gpu: &Gpu, text: &str, (width, height): (u32, u32)) {
    let filter = Filter::new(text);
    let call = filter.call(width, height);
    let (found, expected) = (call.on_any(gpu, &filter.kernel), filter.expected(&call));
    if gpu.limits().exact_division || !filter.divides() {
        return assert_same(found, &expected, text);
    }
    for (found, expected) in found.unwrap()[0].iter().zip(&expected[0]) {
        let bits = found.ty().bits() / 4;
        let level = |pixel: &Value, n: u32| (pixel.bits() >> (n * bits)) % (1 << bits);
        assert!((0..4).all(|n| level(found, n).abs_diff(level(expected, n)) <= 1), "{text}");
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn the_gallery_gives_the_interpreters_pixels() {
    let as_hardware =
        GPU.with_limits(foldwork_wgsl::Limits { exact_division: false, ..GPU.limits() });
    let filters = catalog::entries().iter().filter(|entry| entry.language() == Language::Mfg);
    for entry in filters {
        check(&GPU, entry.text(), (19, 15));
        if ["gaussian_blur", "sobel"].contains(&entry.name()) {
            check(&as_hardware, entry.text(), (19, 15));
        }
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn random_filters_give_the_interpreters_pixels() {
    for seed in seeds(12) {
        let text = [stencils, locals, formulas][seed as usize % 3](seed);
        let gpu = if seed % 2 == 0 { GPU.clone() } else { cramped(1024, 12) };
        // In such a filter a quotient may well feed a threshold.
        if gpu.limits().exact_division || !Filter::new(&text).divides() {
            check(&gpu, &text, if seed % 5 == 4 { (1, 1) } else { (21, 13) });
        }
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn local_tensors_of_any_size_are_sorted_and_changed() {
    for (length, element) in [(301, "f32"), (2500, "i32")] {
        let text = format!(
            "def result_u8 |x, y| {{
               @bounds({length})
               def own |k| {{ {element}(input_u8(x + k, y + k / 7).x) - 99 }}
               mut! own(x) += {element}(y)
               mut! trans<own>.sort!(dim=0)
               u8(i32[own(x), own(x * 11), own({length} - 1 - y), own(y * 70)] + 99)
             }}"
        );
        check(&GPU, &text, (5, 4));
    }
    let text = "def result_u8 |x, y| {
        @bounds(2100)
        def own |k| { k * y }
        mut! own(i32(input_u8(x, y).x)) += x
        u8[own(x), own(i32(input_u8(x, y).x)), own(2099), own(y)]
      }";
    check(
        &GPU.with_limits(foldwork_wgsl::Limits { binding_bytes: 1 << 20, ..GPU.limits() }),
        text,
        (30, 9),
    );
}

/// Each loop is past the software driver's limit on steps.
#[test]
#[ignore = "needs Vulkan"]
fn long_loops_go_on_in_further_dispatches() {
    let text = "let whole = input_u8.sum |x, y, pixel| { i32(pixel.x) }
        @print_expr(whole)
        @bounds(2)
        def counts |k| { input_u8.sum |x, y, pixel| { i32(pixel.z) % 3 == k } }
        @bounds(2)
        def wedge |k| { rsum(0..<300, 0..<i32(input_u8(k, 0).x)) |i, j| { i * j } }
        @bounds(2)
        def in_order |k| { input_u8.sum |x, y, pixel| { f32(pixel.y) * 0.3 + k } }
        @bounds(2)
        def ragged |k| { reduce(init=0, 0..<k * 300, k..<k * 250) |i, j, hash| { hash * 31 + i * j } }
        def result_u8 |x, y| { u8[whole, i32(in_order(x % 2)), ragged(x % 2), counts(y) + wedge(x)] }";
    check(&GPU, text, (280, 240));
}

#[test]
#[ignore = "needs Vulkan"]
fn a_loop_that_the_driver_cuts_short_is_never_taken_for_a_result() {
    let filter = Filter::new(
        "def result_u8 |x, y| {
           let end = reduce(init=1, 0..<17 + x) |i, n| { n * 2 }
           u8(vec4(reduce(init=0, 0..<end) |i, hash| { hash * 31 + i }))
         }",
    );
    let call = filter.call(1, 1);
    match call.on(&GPU, &filter.kernel) {
        Err(error) => assert_eq!(error, Error::Plan(foldwork_wgsl::Error::LoopCut)),
        found => assert_same(found, &filter.expected(&call), "a long loop"),
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn the_size_of_a_tensor_may_depend_on_the_pixels() {
    let text = |least: i32| {
        format!(
            "let side = i32(input_u8(0, 0).x) % 5 + {least}
             @bounds(side, 3)
             def t |x, y| {{ x * 9 + y }}
             def result_u8 |x, y| {{ u8[t(x, y), t.extent(0), 0, 0] }}"
        )
    };
    check(&GPU, &text(2), (9, 4));
    let empty = Filter::new(&text(-7));
    let error = empty.call(9, 4).on(&GPU, &empty.kernel).unwrap_err();
    assert!(error.to_string().contains("each bound of `t`"), "{error}");
}

#[test]
#[ignore = "needs Vulkan"]
fn more_tensors_than_bindings_share_them() {
    let tensor = |n| format!("@bounds(7, 5)\ndef t{n} |x, y| {{ i32(input_u8(x + {n}, y)) }}\n");
    let terms: Vec<String> = (0..3).map(|n| format!("t{n}(x, y)")).collect();
    let text = (0..3).map(tensor).collect::<String>()
        + &format!("def result_u8 |x, y| {{ u8({}) }}", terms.join(" + "));
    check(&GPU.with_limits(foldwork_wgsl::Limits { bindings: 4, ..GPU.limits() }), &text, (7, 5));
}
