//! `emit` with a library's prototype.

use crate::bench::Bench;

const STRIDES: &str = "incx=stride(X),incy=stride(Y)";
const AXPY: &str = "void saxpy(int n, float alpha, const float *x, int incx, float *y, int incy)";

/// Each element takes in its left neighbour, which an update in place would have overwritten.
const NEIGHBOURS: &str = "N = 4; input X[N];
    system ((i) | 0 <= i < N) { x(i) = X[i]; y(i) = x(i-1) + X[N-1-i]; }
    input ((i) | i = -1) : x(i) = 0;
    output Y[N] ((i) | 0 <= i < N) : Y[i] = y(i);";

const LOOPS: &str = "
def dot(x, y, zero):
    total = 0
    for i in range(len(x)):
        total += (x[i] - zero) * y[i]
    return total

def scale(n, x, alpha):
    for i in range(n):
        x[i] *= alpha

def shares(x, y):
    total = 0.0
    for i in range(len(x)):
        y[i] = abs(x[i]) + 1
        total += y[i]
    for i in range(len(x)):
        y[i] /= total
";

const CALLER: &str = r#"
    #include "sdot.h"
    #include "saxpy.h"
    #include "isamax.h"
    #include <stdio.h>
    int main(void) {
        float x[] = {1, 2, -30, 4, 5}, y[] = {1, 10, 100};
        int three = 3, back = -1, none = -4;
        printf("%g %g %g %g ", sdot(3, x, 1, y, 1), sdot(3, x, -2, y, 1), sdot(3, x, 0, y, -1), sdot(-1, x, 1, y, 1));
        printf("%d %d ", isamax_(&three, x, &back), isamax_(&none, x, &back));
        saxpy(3, 2, x, 2, y, -1);
        printf("%g %g %g ", y[0], y[1], y[2]);
        saxpy(5, 1, x, 1, y, 0);
        printf("%g %g", y[0], y[1]);
    }"#;
const PRINTED: &str = "-2979 -195 111 0 1 0 11 -50 102 -7 -50";

fn blas(bench: &Bench, format: &str, extension: &str) {
    for (name, program, signature, bindings) in [
        (
            "sdot",
            "dot",
            "float f(int n, const float *x, int incx, const float *y, int incy)",
            STRIDES,
        ),
        ("saxpy", "axpy", AXPY, &format!("y=Y:Z,{STRIDES}")),
        (
            "isamax",
            "iamax",
            "blasint f(const int *n, const float *x, const int *incx)",
            "incx=stride(X),return=I+1",
        ),
    ] {
        let symbol = name.replace("isamax", "isamax_");
        bench.ok(&format!(
            "foldwork emit {program} --to {format} -o {name}.{extension} --header {name}.h \
             --name {symbol} --signature '{signature}' --bind '{bindings}'"
        ));
    }
    bench.write("main.c", CALLER);
}

#[test]
fn c_is_called_as_blas_is() {
    let bench = Bench::new();
    blas(&bench, "c", "c");
    assert_eq!(bench.ok("cc -Wall -Werror *.c -lm && ./a.out"), PRINTED);
}

#[test]
#[ignore = "needs qemu and clang"]
fn assembly_is_too_and_needs_no_flag() {
    let bench = Bench::new();
    blas(&bench, "rvv", "s");
    bench.ok("clang-22 --target=riscv64-linux-gnu -march=rv64gc -Werror -c *.s");
    let run = "riscv64-linux-gnu-gcc -march=rv64gc -static main.c *.s && qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0 a.out";
    assert_eq!(bench.ok(run), PRINTED);
}

#[test]
#[ignore = "needs g++ and clang"]
fn c_and_its_header_are_cpp_too() {
    let bench = Bench::new();
    blas(&bench, "c", "c");
    assert_eq!(bench.ok("g++ -xc++ -Wall -Werror *.c && ./a.out"), PRINTED);
    for program in
        ["matmul", "softmax --order any", "running_sum --order any", "lu", "best_run --type i32"]
    {
        compiles_as_cpp(&bench, program);
    }
}

fn compiles_as_cpp(bench: &Bench, program: &str) {
    bench.ok(&format!("foldwork emit {program} --to c -o k.cpp"));
    let flags = "-march=native -Wall -Werror -shared -fPIC -Wl,--no-undefined";
    bench.ok(&format!("g++ {flags} k.cpp && clang++-22 {flags} k.cpp"));
}

#[test]
fn a_kernel_may_have_the_name_of_one_of_its_own_helpers() {
    let bench = Bench::new();
    for name in ["kernel", "max_f64"] {
        bench.ok(&format!("foldwork emit amax --to c --name {name} -o k.c && cc -Werror -c k.c"));
        assert!(bench.ok("nm k.o").contains(&format!("T {name}\n")));
    }
}

#[test]
#[cfg(feature = "filters")]
#[ignore = "needs g++ and clang"]
fn so_are_filters() {
    ["median7", "gaussian_blur", "histogram_median"]
        .into_iter()
        .for_each(|filter| compiles_as_cpp(&Bench::new(), filter));
}

#[test]
#[ignore = "needs qemu and clang"]
fn verify_passes_what_emit_writes() {
    let bench = Bench::new();
    bench.write("neighbours.sure", NEIGHBOURS).write("loops.py", LOOPS);
    let in_place = format!("--bind 'y=Y:Z,{STRIDES}'");
    for (program, signature, options, instruction) in [
        ("dot", "int32_t k(size_t n, const int8_t *x, const int8_t *y)", "", "vwmul.vv"),
        ("dot", "int32_t k(size_t n, const uint8_t *x, const int8_t *y)", "", "vwmulsu.vv"),
        ("dot", "int64_t k(unsigned n, const uint16_t *x, const uint16_t *y)", "", "vwaddu.wv"),
        (
            "dot",
            "float k(size_t n, const _Float16 *x, const _Float16 *y)",
            "--order tree",
            "vfwmacc.vv",
        ),
        ("dot", "__bf16 k(size_t n, const __bf16 *x, const __bf16 *y)", "--order any", "vzext.vf2"),
        (
            "sum",
            "void k(size_t bytes, const float *x, double *s, struct p *p)",
            "--order any --bind bytes=4*N,p=NULL",
            "vfwadd.wv",
        ),
        (
            "scal",
            "void k(long n, _Float16 alpha, _Float16 *x)",
            "--order sequential --bind x=X:Y",
            "vfncvt.f.f.w",
        ),
        ("axpy", AXPY, &in_place, "vsse32.v"),
        ("softmax", "void k(size_t n, float *x)", "--order any --set M=1 --bind x=X:P", "vminu.vx"),
        (
            "gemv",
            "int k(long m, long n, const float *a, long lda, const float *x, float *y)",
            "--set M=3 --bind 'lda=stride(A)'",
            "vle32.v",
        ),
        (
            "loops.py",
            "int32_t k(size_t n, const int8_t *x, const int8_t *y, int8_t zero)",
            "--func dot",
            "e32",
        ),
        (
            "loops.py",
            "void k(size_t n, const float *x, float *y)",
            "--func shares --order any",
            "vfmul.vf",
        ),
        ("loops.py", "void k(int n, float alpha, float *x)", "--func scale", "vfmul.vf"),
        ("neighbours.sure", "void k(size_t n, double *x)", "--bind x=X:Y", "malloc"),
    ] {
        let shared = format!("--signature '{signature}' {options}");
        bench.ok(&format!("foldwork emit {program} --to rvv -o k.s {shared}"));
        assert!(bench.read("k.s").contains(instruction), "{signature}: {}", bench.read("k.s"));
        bench.ok(&format!("foldwork verify k.s --against {program} --vlen 1024 {shared}"));
    }
}

/// The kernel stops in a signal at each of its loads, and the handler must find its way back to `main`.
#[test]
#[ignore = "needs qemu"]
fn an_unwinder_gets_past_the_kernel() {
    let bench = Bench::new();
    bench.write(
        "main.c",
        r#"#include "k.h"
        #include <signal.h>
        #include <unistd.h>
        #include <unwind.h>
        int main(void);
        static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
            if (_Unwind_GetRegionStart(frame) == (_Unwind_Ptr)main) _exit(0);
            return _URC_NO_REASON;
        }
        static void stop(int signal) { _Unwind_Backtrace(visit, 0); _exit(1); }
        int main(void) { signal(SIGSEGV, stop); k(ARGUMENTS); return 2; }"#,
    );
    for (program, arguments, frame) in [
        ("sum --order any", "9,0,0", "ret"),
        ("lu", "9,0,0,0", ".cfi_offset"),
        ("gemv_t", "9,9,0,0,0", ".cfi_escape"),
    ] {
        bench.ok(&format!("foldwork emit {program} --to rvv --name k -o k.s --header k.h"));
        assert!(bench.read("k.s").contains(frame), "{program}");
        bench.ok(&format!(
            "riscv64-linux-gnu-gcc -static -funwind-tables -DARGUMENTS={arguments} main.c k.s \
             && qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0 a.out"
        ));
    }
}

#[test]
fn what_cannot_be_given_is_refused() {
    let bench = Bench::new();
    let sum = "foldwork emit sum --to c --signature 'float f(long n, const float *x)'";
    bench.refuses(&format!("{sum} --name class"), &["`class` cannot name a function"]);
    bench.refuses(&format!("{sum} --name 'a;b'"), &["cannot name a function"]);
    bench.refuses(&format!("{sum} --bind n=N*N"), &["`n` alone does not tell"]);
    bench.refuses(&format!("{sum} --set X=1"), &["`X` is an argument"]);
    bench.refuses(&format!("{sum} -o k.c --header ./k.c"), &["the code goes there"]);
    bench.refuses("foldwork emit sum --to llvm --name f", &["`--to c` or `--to rvv`"]);
    bench.refuses(
        "foldwork emit dot --to c --signature 'float f(long n, float *x)'",
        &["does not take the input `Y`"],
    );
    bench.refuses(
        "foldwork emit sum --to c --signature 'void f(long n, float *x)' --bind x=X:S",
        &["another shape"],
    );
}
