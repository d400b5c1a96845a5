//! Faults that show only at certain sizes, strides or values.

use crate::{compile, judge, once, request, says};
use foldwork_ir::Order;
use foldwork_verify::{Assumption, Kind, Objects, Request};

const COUNT: &str = "N = 4; input X[N]; input T[1];
    system ((i) | 0 <= i < N) { c(i) = c(i-1) + gt(X[i], T[0]); }
    input ((i) | i = -1) : c(i) = 0;
    output C[1] ((i) | i = N-1) : C[0] = c(i);";

fn faulty(packed: &str) -> Objects {
    compile("faulty.c", include_str!("kernels/faulty.c"), &format!("-DPACKED={packed}")).unwrap()
}

fn plainly(program: &str, signature: &str, bindings: &str) -> Request {
    let assumptions = vec![Assumption::Finite, Assumption::Moderate];
    Request { assumptions, ..once(request(program, Order::Any, signature, bindings)) }
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_fault_that_needs_several_rows_of_several_strips() {
    let gemv = "void gemv(long M, long N, const float *A, const float *X, float *Y)";
    let report = judge(&faulty("0"), &plainly("gemv", gemv, ""), &[Kind::Value]);
    says(&report, &["several sizes are large at once", "above M = 16385 or N = 16385 was"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn what_is_lost_between_cache_blocks() {
    let kernels = faulty("0");
    let judge = |program, name, kind| {
        let signature = format!("float {name}(long N, const float *X)");
        judge(&kernels, &plainly(program, &signature, ""), &[kind])
    };
    says(
        &judge("sum", "sum_of_blocks", Kind::Value),
        &["N = 8193,", "one cache block to the next"],
    );
    says(&judge("sum", "sum_with_a_seam", Kind::Value), &["N = 16385,", "the blocks' edges"]);
    says(&judge("amax", "amax_of_the_last_block", Kind::SeedReset), &["last block of up to 8192"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_softmax_whose_maximum_starts_from_zero_or_is_not_taken() {
    let kernels = faulty("0");
    let judge = |name, kind| {
        let signature = format!("void {name}(long N, const float *X, float *P)");
        let mut request = plainly("softmax", &signature, "");
        request
            .settings
            .extend([("M", 1i64), ("N", 5)].map(|(name, n)| (name.into(), vec![n.into()])));
        judge(&kernels, &request, &[kind])
    };
    says(&judge("softmax_from_zero", Kind::Seed), &["`m` starts from 0.0", "X = [-1000.0,"]);
    says(&judge("softmax_unshifted", Kind::Value), &["the maximum was not taken"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_fast_path_that_is_taken_for_the_wrong_strides() {
    let dot = "float dot(long N, const float *X, long incx, const float *Y, long incy)";
    let request = plainly("dot", dot, "incx=stride(X) incy=stride(Y)");
    for (packed, strides, cause) in [
        ("incx==1", "stride(X) = 1, stride(Y) = 3", "tests one stride"),
        ("incx==incy", "stride(X) = 2, stride(Y) = 2", "equal strides"),
    ] {
        says(&judge(&faulty(packed), &request, &[Kind::Stride]), &[strides, cause]);
    }
}

#[test]
#[ignore = "needs qemu and clang"]
fn keys_that_are_narrowed() {
    let request = plainly("iamax", "long idamax_in_floats(long N, const double *X)", "");
    says(&judge(&faulty("0"), &request, &[Kind::Value]), &["N = 2,", "one ulp apart"]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_count_that_takes_in_its_threshold() {
    let request = plainly(COUNT, "long count_at_least(long N, const float *X, float T)", "");
    says(&judge(&faulty("0"), &request, &[Kind::Tie]), &["`>=` where the program has `>`"]);
}
