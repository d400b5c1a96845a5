//! Kernels as libraries have them: narrow types, shortcuts, signed strides and fast functions.

use crate::{compile, judge, once, request, says};
use foldwork_ir::Order;
use foldwork_verify::{Assumption, Kind, Objects, Report, Request};

macro_rules! misjudged {
    ($file:literal) => {
        include_str!(concat!("kernels/misjudged/", $file))
    };
}

const SCAL: &str = "void k(size_t n, float alpha, const float *x, float *y)";
const EXPSUM: &str = "float k(size_t n, const float *x, float max, float *y)";

fn kernel(text: &str) -> Objects {
    compile("k.c", text, "").unwrap()
}

fn narrow() -> Objects {
    kernel(include_str!("kernels/narrow.c"))
}

fn ask(program: &str, signature: &str, bindings: &str) -> Request {
    once(request(program, Order::Any, signature, bindings))
}

fn advises(report: &Report) -> bool {
    report.to_string().contains("--assume")
}

#[test]
#[ignore = "needs qemu and clang"]
fn shortcuts_for_special_scalars() {
    let mut request = ask("scal", SCAL, "");
    let report =
        judge(&kernel(misjudged!("scal_alpha0.c")), &request, &[Kind::Nan, Kind::Infinity]);
    says(&report, &["only where `Alpha` is 0:", "--assume nnan", "--assume ninf"]);
    request.assumptions.push(Assumption::Distinct);
    let report = judge(&kernel(misjudged!("scal_alpha1.c")), &request, &[Kind::Value]);
    says(&report, &["only where `Alpha` is 1 or -1"]);
    assert!(!advises(&report), "{report}");
}

#[test]
#[ignore = "needs qemu and clang"]
fn strides_of_zero_and_below() {
    let unsigned = kernel(misjudged!("dot_unsigned_stride.c"));
    let dot = |ty| format!("float k(long n, const float *x, {ty} inc_x, const float *y)");
    let mut request = ask("dot", &dot("long"), "inc_x=stride(X)");
    let report = judge(&unsigned, &request, &[Kind::Stride]);
    says(&report, &["at a stride of 0", "at a negative stride", "--assume forward"]);
    request.assumptions.push(Assumption::Forward);
    judge(&unsigned, &request, &[]);
    judge(&unsigned, &ask("dot", &dot("size_t"), "inc_x=stride(X)"), &[]);
    let blas = "float blas_dot(int n, const float *x, int incx, const float *y, int incy)";
    let report = judge(&narrow(), &ask("dot", blas, "incx=stride(X) incy=stride(Y)"), &[]);
    assert!(!report.to_string().contains("OpenBLAS"), "{report}");
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_result_that_promises_a_wider_sum() {
    let request = ask("dot", "double k(size_t n, const float *x, const float *y)", "");
    let report =
        judge(&kernel(misjudged!("dsdot_in_f32.c")), &request, &[Kind::Value, Kind::Range]);
    says(&report, &["would be right if it returned f32"]);
    let ggml = "ggml_float exp_sum(int n, float *y, const float *x, float max)";
    judge(&narrow(), &ask(misjudged!("expsum.sure"), ggml, ""), &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn floats_of_16_bits() {
    let kernels = narrow();
    let dot = |head| {
        ask("dot", &format!("{head}(size_t n, const _Float16 *x, const ggml_fp16_t *y)"), "")
    };
    judge(&kernels, &dot("float dot_f16"), &[]);
    judge(&kernels, &dot("float dot_wrongly_in_f16"), &[Kind::Value]);
    let moderate = vec![Assumption::Moderate];
    judge(&kernels, &Request { assumptions: moderate, ..dot("_Float16 dot_all_in_f16") }, &[]);
    let scale = "void scale_bf16(size_t n, __bf16 alpha, const __bf16 *x, __bf16 *y,
        const struct xnn_params params[restrict XNN_MIN_ELEMENTS(1)])";
    judge(&kernels, &ask("scal", scale, "params=NULL"), &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn bytes_into_32_bits() {
    let dot = |name| {
        ask("dot", &format!("int32_t {name}(size_t n, const int8_t *x, const int8_t *y)"), "")
    };
    let (kernels, mut paired) = (narrow(), dot("dot_i8_wrongly_paired"));
    judge(&kernels, &dot("dot_i8"), &[]);
    assert!(!crate::verify(&kernels, &paired).unwrap().passed());
    paired.ranges.push(("x".into(), (-127.0, 127.0)));
    judge(&kernels, &paired, &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_kernel_that_counts_on_full_strips() {
    let full = kernel(misjudged!("full_strips.c"));
    let mut request = ask("sum", "float k(long n, const float *x)", "");
    says(&judge(&full, &request, &[Kind::Vl]), &["N = 33,", "ceil(AVL / 2)"]);
    request.settings.push(("N".into(), vec![256i64.into()]));
    says(&judge(&full, &request, &[]), &["warning:", "a row of 256 leaves no tail"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn one_fault_gets_one_name() {
    let iamin = request(misjudged!("iamin.sure"), Order::Any, "long k(long n, const float *x)", "");
    judge(&kernel(misjudged!("iamin_lane_tie.c")), &iamin, &[Kind::Tie]);
    let shifted = "float k(size_t n, const float *x, float *y)";
    let shifted = ask(misjudged!("shifted_exp.sure"), shifted, "");
    judge(&kernel(misjudged!("exp_floor.c")), &shifted, &[Kind::Nan, Kind::Infinity]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_clamped_exp_needs_a_range_or_an_absolute_tolerance() {
    let clamped = kernel(misjudged!("exp_clamped.c"));
    let open = ask(misjudged!("expsum.sure"), EXPSUM, "");
    assert!(!crate::verify(&clamped, &open).unwrap().passed());
    let ranges = vec![("X".into(), (-40.0, 0.0)), ("max".into(), (0.0, 40.0))];
    judge(&clamped, &Request { ranges, ..open.clone() }, &[]);
    let ranges = vec![("X".into(), (-1e4, 0.0)), ("max".into(), (0.0, 1e4))];
    judge(&clamped, &Request { ranges, absolute_tolerance: Some(1e-30), ..open }, &[]);
}
