//! Requests that can get no verdict say why.

use crate::{ASUM, SUM, compile, request, verify};
use foldwork_ir::Order;
use foldwork_verify::Signature;

#[test]
fn prototypes() {
    let parse = |text: &str| {
        text.parse::<Signature>().map(|it| it.text("f")).map_err(|error| error.to_string())
    };
    let plain = parse("uint64_t f(int64_t n, float *x, int8_t c)");
    assert!(plain.is_ok());
    let spelled = "extern \"C\" unsigned long long int f(const long n, // length\n float const*__restrict__ x /* data */, signed char c);";
    assert_eq!(parse(spelled), plain);
    let faults = [
        ("f", "expected a prototype"),
        ("float f(size_t, float *x)", "a type and a name, found `size_t`"),
        ("float f(unsigned int)", "a type and a name"),
        ("float f(half x)", "unknown type `half`"),
        ("float f(ggml_fp16_t x)", "spell it `_Float16`"),
        ("float f(long double x)", "unknown type `long double`"),
        ("float *f(float *x)", "returns a pointer"),
        ("float f(int n, int n)", "two parameters are called `n`"),
    ];
    for (text, wanted) in faults {
        assert!(
            parse(text).is_err_and(|error| error.contains(wanted)),
            "{text}: {:?}",
            parse(text)
        );
    }
}

#[test]
#[ignore = "needs qemu"]
fn bindings() {
    let kernel = compile("asum.s", ASUM, "").unwrap();
    let faults = [
        ("float f(long len, float *X)", "", "nothing gives `len` a value"),
        ("float f(long N, float *X)", "m=N", "parameters are N, X"),
        ("float f(long N, float *X)", "N=N N=1", "bound twice"),
        ("float f(long n, float *X)", "n=Q+1", "has no `Q`; it has N, X, S"),
        ("float f(long n, float *X)", "n=(N", "expected `)` at the end"),
        ("float f(long n, float *X)", "n=stride(N)", "takes the name of an array"),
        ("float f(long n, float *X)", "n=N/0", "no size suits"),
        ("void f(long N, float *X, int *S)", "", "points to int, but the program's `S` holds f32"),
        ("float f(long N, half *X)", "", "unknown type `half`"),
        ("float f(long N, float *X, float **work)", "", "pointer to a pointer; or, if"),
        ("float f(long N, float X)", "", "which is an array"),
        ("float f(long N, float *X)", "return=S+1", "only integers take arithmetic"),
        ("void f(long N, float *X)", "", "gives none of the program's outputs"),
        ("void f(long N, float *X)", "X=S:X", "an input or a number before the call"),
        ("void f(long N, float *X)", "X=N:S", "an input or a number before the call"),
        ("void f(long N, float *X, float S)", "", "must be a pointer"),
        ("float f(long N, float *X, float *S)", "", "say what the kernel returns"),
    ];
    for (signature, bindings, wanted) in faults {
        let error = verify(&kernel, &request("asum", Order::Any, signature, bindings)).unwrap_err();
        assert!(error.to_string().contains(wanted), "{signature} {bindings}: {error}");
    }
}

#[test]
#[ignore = "needs qemu"]
fn files() {
    let faults = [
        ("k.s", "vfoo v1\n".to_owned(), "k.s:1: Error"),
        ("k.o", "text".to_owned(), "is not a RISC-V object"),
        ("k.txt", String::new(), "is not a kernel"),
        ("k.s", ASUM.replace(".globl asum", ""), "no global function"),
        ("k.s", [ASUM, SUM].concat(), "name one of these in --signature: asum, sum"),
        ("k.s", ASUM.replace("ret\n", "tail helper\n"), "undefined reference to `helper'"),
    ];
    let request = request("asum", Order::Any, "float f(long N, float *X)", "");
    for (name, text, wanted) in faults {
        let error =
            compile(name, &text, "").and_then(|kernel| verify(&kernel, &request)).unwrap_err();
        assert!(error.to_string().contains(wanted), "{error}");
    }
}
