//! Errors, as the user reads them.

use crate::harness::*;
use foldwork_mfg::{Package, compile};

const RESULT: &str = "def result_u8 |x, y| { input_u8(x, y) }";

/// Each program must give exactly one error, which holds the text beside it.
fn assert_one_error(program: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let text = errors(&program(source));
        assert!(text.contains(expected), "{source}\n{text}");
        assert_eq!(text.lines().filter(|line| line.starts_with("error")).count(), 1, "{text}");
    }
}

fn at_top_level(cases: &[(&str, &str)]) {
    assert_one_error(|items| format!("{items}\n{RESULT}"), cases);
}

fn in_a_tensor(cases: &[(&str, &str)]) {
    assert_one_error(|body| probe("def k by [[1, 2], [3, 4]]", body, 1), cases);
}

#[test]
fn several_errors_are_shown_with_their_places() {
    let program = "\
let gain = 2.0
def result_u8 |x, y| {
  let pixel = input_u8(x * 0.5, y)
  let level = gian + pixel.x
  [1.0, 2.0] + [1.0, 2.0, 3.0]
}";
    let expected = "\
error: expected an integer index, found `f32`
 --> test.mfg:3:24
  |
3 |   let pixel = input_u8(x * 0.5, y)
  |                        ^^^^^^^
  |
  = help: convert it with `i32(..)`

error: cannot find `gian`
 --> test.mfg:4:15
  |
4 |   let level = gian + pixel.x
  |               ^^^^
  |
  = help: did you mean `gain`?

error: `+` cannot pair tuples of different lengths
 --> test.mfg:5:14
  |
5 |   [1.0, 2.0] + [1.0, 2.0, 3.0]
  |   ---------- ^ --------------- this is `f32v3`
  |   |
  |   this is `f32v2`";
    assert_eq!(errors(program), expected);
}

#[test]
fn parsing_resumes_at_the_next_statement() {
    let text = errors(
        "let a = (1\nlet b = 2\ndef t |x| {\n let c = *\n let d = 1 2\n d\n}\nfn f |v| { v }\nlet e = }",
    );
    let places: Vec<&str> =
        text.lines().filter_map(|line| line.split("test.mfg:").nth(1)).collect();
    assert_eq!(places, ["2:1", "4:10", "5:12", "8:8", "9:9"], "{text}");
}

#[test]
fn tokens() {
    at_top_level(&[
        ("let a = 1.", "`1.` is not a number"),
        ("let a = 1e-3", "`1e-3` is not a number"),
        ("let a = 007", "`007` is not a number"),
        ("let a = .5", "digits on both sides"),
        ("let a = 2147483648", "does not fit in i32"),
        ("let a = 0x100000000", "does not fit in 32 bits"),
        ("let a = 1;", "remove the `;`"),
        ("// note", "a comment starts with `#`"),
        ("let größe = 1", "only ASCII"),
        ("let a = 1 ?", "unexpected character `?`"),
        ("@title \"open", "not closed"),
    ]);
}

#[test]
fn grammar() {
    in_a_tensor(&[
        ("1\n+ 2", "put the operator at the end of the line before"),
        ("[1\n- 2]", "put the operator at the end of the line before"),
        ("1 |> abs", "`|>` needs a call that ends with `...`"),
        ("1 |> max(2 |> abs(...), ...)", "a second `|>`"),
        ("max(..., 1)", "`)` after `...`"),
        ("rsum(0:3) |i| { i }", "a range is written `a..<b`"),
        ("(1, 2)", "a tuple is written `[a, b]`"),
        ("k(0, 0) += 1", "an assignment starts with `mut!`"),
        ("mut! k(0, 0) = 1\n1", "`+=` is the only assignment"),
        ("let n = 1\ninput_u8[n](0, 0)", "a layer's number"),
        ("let a = 1", "this block has no value"),
    ]);
    assert_one_error(str::to_owned, &[("def result_u8 |x, y| {\n1", "this block is not closed")]);
}

#[test]
fn names() {
    at_top_level(&[
        ("let a = 1\nlet a = 2", "`a` is defined twice"),
        ("def a by [1]\n@title \"\"\nlet a = 2", "`a` is defined twice"),
        ("let length = 1", "`length` is a built-in function"),
        ("let a = b\nlet b = 1\nlet c = a + 1", "cannot find `b`"),
        ("fn f |n: i32| { f(n) }\nlet a = f(1)", "cannot find `f`"),
        ("fn f |n: int| { n }", "unknown type `int`"),
        ("let a = input(0, 0)", "did you mean `input_u8`?"),
        ("let a = input_u8", "`input_u8` is a tensor"),
        ("let a = 1\nlet b = a(0)", "`a` is a value"),
        ("let a = to_ncoord([0, 0])", "outside any tensor"),
    ]);
}

#[test]
fn operands_and_arguments() {
    in_a_tensor(&[
        ("1 + 1u", "cannot mix i32 and u32"),
        ("1.0 & 1", "expected integers, found `f32`"),
        ("ifel(0.5, 1, 2)", "expected integers"),
        ("ifel(1, [1, 2], 3)", "the arms have different types"),
        ("ifel([1, 0, 1], [1, 2], [3, 4])", "one for each element"),
        ("sin(1)", "expected `f32`, found `i32`"),
        ("min(1.0, 2)", "convert it with `f32(..)`"),
        ("max([1, 2])", "spread the tuple with `*`"),
        ("vec3(1.0, 2.0, 3.0)", "`vec3` takes 1 argument, not 3"),
        ("length(1.0)", "a vector of 2 to 4 floats"),
        ("[[1, 2], 3]", "spread it with `*`"),
        ("[1, 2].a", "`.a` is not a swizzle"),
        ("[1, 2].z", "passes the end of the tuple"),
        ("[1, 2, 3].xy.z", "passes the end of the tuple"),
        ("let [a, b] = [1, 2, 3]\na", "the pattern has 2 names"),
        ("k([0, 0])", "this tensor takes 2 indices, not 1"),
        ("k.extent(2)", "the literal `0` or `1`"),
        ("k.size()", "no method `size`"),
        ("rsum(0..<2.0) |i| { i }", "at each end of a range"),
        ("rsum(0..<2) |i, j| { i }", "this block takes 1 parameter, not 2"),
        ("reduce(0..<2) |i, a| { a }", "`init` is missing"),
        ("reduce(init=0, 0..<2) |i, a| { [a, a] }", "`init` and the block have different types"),
        ("k.for_each |i, j, v| { v }\n1", "a `for_each` block has no value"),
    ]);
    at_top_level(&[
        ("fn f |n: i32| { n }\nlet a = f(1.0)", "expected `i32`, found `f32`"),
        ("fn f |n: i32| { n }\nlet a = f()", "`n` is missing"),
        ("fn f |n: i32| { n }\nlet a = f(1, 2)", "too many arguments"),
    ]);
}

#[test]
fn tensors() {
    at_top_level(&[
        ("def t |x| { x }", "`t` has no bounds"),
        ("@bounds(0)\ndef t |x| { x }", "at least 1"),
        ("@bounds(1, 2, 3)\ndef t |x| { x }", "one or two bounds"),
        ("def t by [[1, 2], [3]]", "the rows have different lengths"),
        ("def t by [1, 2.0]", "must have one type"),
        (
            "def result_u8 |x, y| { input_u8(x, y) }\ndef result_u16 |x, y| { input_u16(x, y) }",
            "a second result",
        ),
        ("def result_u16 |x, y| { 1.0 }", "a pixel of `u16v4`"),
        ("fn f || { @bounds(2)\ndef t |i| { i }\nt(0) }", "a function or a top-level `let`"),
        ("let s = sampler<input_u8>(address=.Wrap)", "`.ClampToEdge`"),
        ("let s = sampler<input_u8>(address=.ClampToBorderValue)", "needs a `border_value`"),
        ("let s = sampler<input_u8>(coord=.NormalizedLinear)\nlet a = s(0, 0.0)", "expected `f32`"),
    ]);
    assert_one_error(
        str::to_owned,
        &[
            ("", "defines no result"),
            ("def result |x, y| { input_u8(x, y) }", "call it `result_u8`"),
            ("@bounds(2, 2)\ndef result_u8 |x, y| { input_u8(x, y) }", "no `@bounds`"),
            ("def result_u8 |x, y| { vec4(1.0) }", "`to_u8color(..)`"),
            (&format!("{RESULT}\nlet a = result_u8(0, 0)"), "cannot be read"),
        ],
    );
}

#[test]
fn local_tensors() {
    let local = |rest: &str| {
        probe("def k by [1]", &format!("@bounds(2, 2)\ndef t |i, j| {{ [i, j] }}\n{rest}\n1"), 1)
    };
    assert_one_error(
        local,
        &[
            ("mut! k(0) += 1", "`k` is global"),
            ("let n = 2\n@bounds(n)\ndef u |i| { i }", "an integer literal"),
            ("mut! trans<t>.accumulate!(dim=0) |i, j, v, a| { v.x }", "have different types"),
            ("mut! trans<t>.sort!(dim=2)", "the literal `0` or `1`"),
            ("mut! trans<t>.sort!()", "`dim` is missing"),
            ("mut! trans<t>.reverse!(dim=0)", "no method `reverse`"),
            ("mut! t(0, 0) += [1, 2, 3]", "something to add to `i32v2`"),
            ("let s = sampler<t>()", "a global tensor or a layer"),
            (
                "@bounds(2, 2)\ndef u |i, j| { i }\nlet r = reduce<u>.find_first_index(0) |i, j, v| { v }",
                "gives a tensor",
            ),
            (
                "@bounds(2)\ndef u |i| { i }\nlet r = reduce<u>.accumulate(0, 0) |i, v, _| { v }",
                "needs a name",
            ),
        ],
    );
}

#[test]
fn attributes() {
    at_top_level(&[
        ("@name \"a\"", "unknown attribute `@name`"),
        ("@param_u8 n(SLIDER)", "unknown attribute `@param_u8`"),
        ("@param_f32 n(CHECKBOX)", "`SLIDER`, `DIRECTION`"),
        ("@param_f32 n(SLIDER, init=1)", "`init` must be an f32"),
        ("@param_i32 n(SLIDER, min=5, max=4)", "`min` is above its `max`"),
        ("@param_i32 n(DROPDOWN)", "needs `items`"),
        ("@param_pos p(POINTER, init=[0.0, 0.0])", "no option `init`"),
        ("@print_expr([1, 2])", "expected a scalar"),
    ]);
}

#[test]
fn limits_are_named() {
    let doubling: String = (1..60)
        .map(|n| format!("fn f{n} |v: f32| {{ f{0}(v) + f{0}(v + 1.0) }}\n", n - 1))
        .collect();
    let calling: String =
        (1..300).map(|n| format!("fn f{n} |v: f32| {{ f{}(v) }}\n", n - 1)).collect();
    let spreading: String =
        (1..40).map(|n| format!("let t{n} = [*t{0}, *t{0}]\n", n - 1)).collect();
    let around = |open: &str, close: &str, n: usize| {
        format!("let a = {}1{}", open.repeat(n), close.repeat(n))
    };
    at_top_level(&[
        (&around("(", ")", 5000), "limit of 200 levels"),
        (&around("-", "", 5000), "limit of 200 levels"),
        (&around("2 ^ ", "", 5000), "limit of 200 levels"),
        (&around("elif(0, 1, ...) ", "", 5000), "limit of 200 levels"),
        (&around("rsum(0..<1) |i| { ", " }", 5000), "limit of 200 levels"),
        (&around("rsum(0..<1) |i| { ", " }", 33), "limit of 32 levels"),
        (&format!("fn f0 |v: f32| {{ v }}\n{doubling}"), "limit of 100000 operations"),
        (&format!("fn f0 |v: f32| {{ v }}\n{calling}"), "limit of 200 levels"),
        (&format!("let t0 = 1\n{spreading}"), "limit of 64 elements"),
        ("@bounds(65536, 65536)\ndef t |x, y| { x }", "limit of 268435456 elements"),
        (&"#".repeat(1 << 20), "limit of 1 MiB"),
    ]);
    in_a_tensor(&[(
        "@bounds(2147483647, 2147483647)\ndef t |i, j| { vec4(i) }\n1",
        "limit of 131072 values",
    )]);
    assert!(errors(&"?".repeat(1000)).ends_with("950 more are not shown"));
}

#[test]
fn programs_just_within_the_limits_run() {
    value("", &format!("{}7", "elif(0, 1, ...) ".repeat(190)), "7");
    value("let n = input_u8.extent(0)", &format!("{}0", "n + ".repeat(5000)), "5000");
}

#[test]
fn damaged_programs_never_panic() {
    let program = include_str!("../../../../../docs/MFG/percentile.mfg");
    let words: Vec<&str> =
        program.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for n in 0..words.len() {
        let other = words[n * 7 % words.len()];
        for parts in [[&words[..n], &words[n + 1..], &[]], [&words[..n], &[other], &words[n + 1..]]]
        {
            let package = Package::from_text("test.mfg", &parts.concat().concat());
            match compile(&package, "en") {
                Ok(filter) => drop(filter.kernel.verify().unwrap()),
                Err(errors) => assert!(package.source().render(&errors).contains("error")),
            }
        }
    }
}
