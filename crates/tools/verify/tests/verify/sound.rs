//! Right kernels in many styles raise no alarm.

use crate::{
    ASUM, IAMAX, LIBRARY, PLAIN, ROWMAX, SUM, compile, judge, once, open, request, rows, says,
};
use foldwork::Format;
use foldwork_ir::{Order, Type};
use foldwork_verify::{Kind, Request, Verdict};

const GEMV: &str = "M = 2; N = 2; input A[M][N]; input X[N];
    system ((i, j) | 0 <= i < M, 0 <= j < N) { s(i, j) = s(i, j-1) + A[i][j] * X[j]; }
    input ((i, j) | 0 <= i < M, j = -1) : s(i, j) = 0;
    output Y[M] ((i, j) | 0 <= i < M, j = N-1) : Y[i] = s(i, j);";

const PRODUCT: &str = "N = 4; input X[N];
    system ((i) | 0 <= i < N) { p(i) = p(i-1) * X[i]; }
    input ((i) | i = -1) : p(i) = 1;
    output P[1] ((i) | i = N-1) : P[0] = p(i);";

#[test]
#[ignore = "needs qemu"]
fn assembly() {
    let kernels = compile("all.s", &[ASUM, SUM, IAMAX, ROWMAX].concat(), "").unwrap();
    assert_eq!(kernels.float_type(), Some(Type::F32));
    judge(&kernels, &request("asum", Order::Any, "float asum(size_t n, const float x[])", ""), &[]);
    judge(&kernels, &request("iamax", Order::Any, "size_t iamax(size_t N, float *X);", ""), &[]);
    judge(&kernels, &request(&rows("maxnumf"), Order::Any, "", ""), &[]);
    let ordered = request("sum", Order::Sequential, "float sum(unsigned N, const float *X)", "");
    let report = judge(&compile("sum.s", SUM, "").unwrap(), &ordered, &[]);
    assert!(
        report.verdicts.iter().any(|it| matches!(it, (Kind::Order, Verdict::Pass))),
        "{report}"
    );
}

#[test]
#[ignore = "needs qemu and clang"]
fn intrinsics_in_the_shapes_of_libraries() {
    let kernels = compile("library.c", LIBRARY, "-DSTRIDE=8*inc_x").unwrap();
    let blas = "BLASLONG idamax_k(BLASLONG n, double *x, BLASLONG inc_x)";
    judge(&kernels, &request("iamax", Order::Any, blas, "n=N inc_x=stride(X) return=I+1"), &[]);
    let ggml =
        "void vec_dot_f32(int n, float * GGML_RESTRICT s, size_t bs, const void * GGML_RESTRICT vx,
        size_t bx, const void * GGML_RESTRICT vy, size_t by, int nrc)";
    judge(&kernels, &request("dot", Order::Any, ggml, "vx=X vy=Y bs=0 bx=0 by=0 nrc=1"), &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn scalar_c_that_rounds_otherwise() {
    let kernels = compile("plain.c", PLAIN, "-DERROR=1").unwrap();
    let fortran = "float snrm2_(int a, int b, int c, int d, int e, int f, int g, const int *n, const float *x, const int *incx)";
    judge(
        &kernels,
        &once(request("nrm2", Order::Any, fortran, "a=1 b=1 c=1 d=1 e=1 f=1 g=1 incx=stride(X)")),
        &[],
    );
    let gemv =
        "void gemv(long M, long N, const float *A, long lda, const float *X, float *Y, long incy)";
    judge(&kernels, &once(request(GEMV, Order::Any, gemv, "lda=stride(A) incy=stride(Y)")), &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_long_product_in_a_wider_type() {
    let request = once(request(PRODUCT, Order::Any, "float product(long N, const float *X)", ""));
    let report = judge(&compile("plain.c", PLAIN, "-DERROR=1").unwrap(), &request, &[]);
    says(&report, &["No length above N = 66001 was tried."]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn a_rounded_exponent_and_a_flattened_sum() {
    let kernels = compile("plain.c", PLAIN, "-DERROR=1").unwrap();
    let passes = |program, signature, sizes: &[(&str, i64)]| {
        let mut request = once(request(program, Order::Any, signature, ""));
        request
            .settings
            .extend(sizes.iter().map(|(name, n)| (name.to_string(), vec![(*n).into()])));
        judge(&kernels, &request, &[]);
    };
    let softmax = "void softmax_in_base_2(long M, long N, const float *X, float *P)";
    passes("softmax", softmax, &[("M", 100), ("N", 3)]);
    let conv2d = "void conv2d(long P, long Q, const float *X, const float *W, float *Y)";
    passes("conv2d", conv2d, &["M", "N", "P", "Q"].map(|name| (name, 95)));
}

#[test]
#[ignore = "needs qemu and clang"]
fn kernels_that_work_in_place() {
    let kernels = compile("plain.c", PLAIN, "-DERROR=1").unwrap();
    let axpy = "void axpy(long n, float alpha, const float *x, float *y, long incy)";
    judge(&kernels, &once(request("axpy", Order::Any, axpy, "y=Y:Z incy=stride(Y)")), &[]);
    let adds = |bindings| {
        once(request("sum", Order::Any, "void add_to(long n, float *x, float *s)", bindings))
    };
    judge(&kernels, &adds("s=0:S"), &[]);
    judge(&kernels, &adds("s=1:S"), &[Kind::Seed]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn an_approximation_needs_a_tolerance() {
    let mut request = once(request(
        "softmax",
        Order::Any,
        "void softmax(long n, const float *x, float *y)",
        "y=P",
    ));
    request.settings.push(("N".into(), vec![9i64.into()]));
    request.settings.push(("M".into(), vec![1i64.into()]));
    request.assumptions.push(foldwork_verify::Assumption::Finite);
    judge(&compile("plain.c", PLAIN, "-DERROR=1").unwrap(), &request, &[]);
    let rough = compile("plain.c", PLAIN, "-DERROR=1.0001f").unwrap();
    judge(&rough, &request, &[Kind::Value]);
    judge(&rough, &Request { tolerance: Some(2e-4), ..request }, &[]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn assembly_that_clang_writes() {
    let folder = foldwork_cleanup::Scratch::new().unwrap();
    std::fs::write(folder.path().join("plain.c"), PLAIN).unwrap();
    let mut clang = foldwork_qemu::Toolchain::find().unwrap().clang().unwrap();
    let output = clang
        .args(["-O3", "-ffast-math", "-DERROR=1", "-S", "-o", "-"])
        .arg(folder.path().join("plain.c"))
        .output();
    let kernels =
        compile("plain.s", &String::from_utf8(output.unwrap().stdout).unwrap(), "").unwrap();
    let textbook = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/SURE/nrm2.sure");
    let unscaled = "float unscaled(long N, const float *X)";
    judge(&kernels, &request(textbook, Order::Any, unscaled, ""), &[]);
    let by_name = once(request("nrm2", Order::Any, unscaled, ""));
    judge(&kernels, &by_name, &[foldwork_verify::Kind::Range]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn what_foldwork_emits() {
    let masked = "%r = vector.mask %k { vector.multi_reduction <mul>, %x, %a [1] : vector<3x[4]xi16> to vector<3xi16> } : vector<3x[4]xi1> -> vector<3xi16>";
    let rows = [
        ("dot", Order::Tree, Format::Rvv, "k.s"),
        ("iamax", Order::Any, Format::Rvv, "k.s"),
        (masked, Order::Any, Format::Llvm, "k.ll"),
    ];
    for (program, order, format, file) in rows {
        let text = open(program, order, true).call().emit(format).unwrap();
        judge(&compile(file, &text, "").unwrap(), &request(program, order, "", ""), &[]);
    }
}
