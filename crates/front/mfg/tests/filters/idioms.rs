//! Each rewrite against the interpreter without it, and the near misses on which it must not fire.

use crate::gallery::gallery;
use crate::harness::*;
use foldwork_ir::{Stmt, each_stmt};
use foldwork_mfg::Value;

const PRELUDE: &str = "
    @param_i32 p(SLIDER, min=0, max=20, init=2)
    @param_i32 signed(SLIDER, min=-3, max=3, init=-2)
    def w by [[1, 2, 1], [2, 3, 2], [1, 2, 1]]
    def mixed by [[1, -2, 1], [2, 3, -4], [1, 2, 1]]
    @bounds(3, 3)
    def computed |i, j| { 3 - abs(i - 1) * abs(j - 1) }
    @bounds(3, 3)
    def bell |i, j| { i32(99.0 * exp(-0.3 * (rsum(0..<i) |k| { computed(k, j) }))) }
    @bounds(3, 3)
    def tuned |i, j| { ifel(i == j, p, 1) }
    let s = sampler<input_u8>(address=.ClampToEdge)
    let bordered = sampler<input_u8>(address=.ClampToBorderValue, border_value=u8[1, 2, 3, 255])";

/// Checks that the rewrites change no result of `body`, which gives an i32 or a pixel, and that
/// they leave `note`. Returns how many local buffers stay in memory.
fn rewritten(body: &str, note: &str) -> usize {
    let result = if body.contains("u8[") { "v" } else { "u8[v, v >> 8, v >> 16, v >> 24]" };
    let program =
        format!("{PRELUDE}\ndef result_u8 |x, y| {{\n{}\n{result}\n}}", with_last_line_bound(body));
    let mut runs = [Run::new(&program), Run::after(&program, crate::harness::idioms)];
    let kernel = runs[1].filter.kernel.clone();
    assert!(
        kernel.explain(None).iter().any(|found| found.contains(note)),
        "{body}\n{:#?}",
        kernel.explain(None)
    );
    for (p, picture) in
        [(2, Picture::noise(5, 4)), (0, Picture::noise(2, 2)), (9, Picture::noise(3, 1))]
    {
        runs.iter_mut()
            .for_each(|run| _ = run.settings.values.insert("p".into(), Value::Integer(p)));
        assert_eq!(runs[0].on(&picture), runs[1].on(&picture), "{body}\n{kernel}");
    }
    let mut locals = 0;
    for block in kernel.body.iter().flat_map(Stmt::blocks) {
        each_stmt(block, &mut |stmt| locals += usize::from(matches!(stmt, Stmt::Alloc(_))));
    }
    locals
}

fn with_last_line_bound(body: &str) -> String {
    let (statements, value) = body.rsplit_once('\n').unwrap();
    format!("{statements}\nlet v = {value}")
}

fn fires(body: &str, note: &str) {
    assert_eq!(rewritten(body, note), 0, "{body}");
}

fn misses(body: &str, note: &str) {
    assert!(rewritten(body, note) > 0, "{body}");
}

#[test]
fn the_gallery_explains_itself() {
    let notes = |name| {
        Run::after(&gallery(name), crate::harness::idioms).filter.kernel.explain(None).join("\n")
    };
    assert_eq!(
        notes("median3"),
        "`window` is sorted by a network of 30 minima and maxima, which finds 1 of 9 ranks, on four channels at once."
    );
    assert!(notes("histogram_median").starts_with(
        "The histogram `counts` is never built: its search is a rank selection by a network"
    ));
    assert!(notes("percentile").contains("21 of 21 ranks"));
    assert!(notes("equalise").contains("counted directly"));
}

fn sorted(length: usize, element: &str, read: &str) -> String {
    format!(
        "@bounds({length})\ndef t |k| {{ let c = i32(s(x + k % 5 - 2, y + k / 5))\n{element} }}\nmut! trans<t>.sort!(dim=0)\n{read}"
    )
}

#[test]
fn sorts_become_networks() {
    for length in [1, 2, 5, 16, 25, 49] {
        fires(&sorted(length, "c", &format!("u8[*t({})]", length / 2)), "four channels");
        fires(&sorted(length, "c.x - c.y", "t(0) + 1000 * t(t.extent() - 1)"), "by a network");
    }
    fires(&sorted(25, "c", "u8[*t(p + x)]"), "25 of 25 ranks");
    fires(&sorted(9, "c.y", "rsum(2..<7) |k| { t(k) }"), "5 of 9 ranks");
    fires(&sorted(9, "c.y", "rsum(0..<p) |k| { t(k) }"), "9 of 9 ranks");
    fires(&sorted(9, "u32(c.x) << 24", "i32(t(4))"), "by a network");
    fires(&sorted(9, "ifel(k < 4, c.x, c.y)", "t(4)"), "1 of 9 ranks.");
    fires(&sorted(9, "c.x", "mut! t(0) += 200\nmut! trans<t>.sort!(dim=0)\nt(1)"), "by a network");
    let grid = "@bounds(3, 4)\ndef t |i, j| { s(x + i, y + j).z }\n";
    fires(
        &format!("{grid}mut! trans<t>.sort!(dim=1)\nmut! trans<t>.sort!(dim=0)\ni32(t(1, 2))"),
        "by a network",
    );
}

#[test]
fn float_sorts_keep_zeros_and_nans_in_order() {
    let class = "let f = t(k)\nacc * 5 + isnan(f) + 2 * (1.0 / f < 0) + (f > 1)";
    let read =
        format!("reduce(init=0, 0..<9) |k, acc| {{ {class} }} |> else(...)").replace('\n', " ");
    fires(&sorted(9, "f32(c.x - 128) * f32(c.y) / f32(c.z)", &read), "9 of 9 ranks");
}

#[test]
fn a_weighted_median_by_repeating_values() {
    let body = "
        @bounds(9)
        def ends |k| { w(k % 3, k / 3) }
        mut! trans<ends>.cumsum!(dim=0)
        @bounds(15)
        def t |n| {
          let k = reduce<ends>.find_first_index(dim=0) |_, end| { n < end }
          i32(input_u8(x + k % 3, y + k / 3))
        }
        mut! trans<t>.sort!(dim=0)
        u8[*t(7)]";
    fires(body, "1 of 15 ranks, on four channels");
}

#[test]
fn sorts_that_stay() {
    for value in ["c.x", "c.x * 300 - c.y * 8000000", "f32(c.x - 128) / f32(c.y)"] {
        fires(&sorted(300, value, "i32(t(7) + t(p * 14))"), "never sorted");
    }
    misses(&sorted(300, "c.x", "rsum(0..<p) |n| { t(n) }"), "sorted in memory");
    let looped = "rsum(0..<p) |n| { mut! t(n) += 99 mut! trans<t>.sort!(dim=0) t(1) }";
    misses(&sorted(9, "c.x", looped), "written in a loop that is not unrolled");
}

#[test]
fn small_tensors_become_scalars() {
    let t = "@bounds(6)\ndef t |k| { s(x + k, y).x * 3 + k }\n";
    for rest in [
        "t(input_u8(x, y).y - 126)",
        "mut! t(s(x, y).y % 7) += t(p)\nt.sum |k, v| { v * (k + 1) }",
        "let a = t(1)\nt.for_each |k, v| { mut! t(k + 1) += v }\na + t(5) + t(1)",
        "mut! trans<t>.accumulate!(dim=0) |k, v, acc| { max(v, acc) - k }\nt(5)",
        "rsum(0..<p) |n| { @bounds(2) def u |k| { t(k + n) } mut! u(1) += n u(0) * u(1) }",
        "@bounds(3)\ndef u |k| { rand() }\ni32(1000.0 * (u(2) + rand())) + t(0)",
    ] {
        fires(&format!("{t}{rest}"), "in scalars");
    }
    misses(&format!("{t}rsum(0..<p) |n| {{ mut! t(n) += n t(0) }}"), "`t`");
    misses("@bounds(40)\ndef t |k| { k * x }\nt(s(x, y).x)", "its indices are not known");
}

#[test]
fn values_are_read_before_later_stores() {
    let body = "
        @bounds(100)
        def big |k| { k * y + s(x, y).x }
        @bounds(3)
        def t |k| { big(k) }
        let total = rsum(0..<3) |k| { mut! big(k) += 7 big(0) }
        mut! big(0) += 1000
        total + t(0) + t(1) * big(0)";
    assert_eq!(rewritten(body, "`big`"), 1);
}

const ZEROS: &str = "@bounds(256)\ndef h |_| { 0 }";
const FILL: &str = "w.for_each |i, j, n| { mut! h(s(x + i, y + j).y) += n }";
const CUMSUM: &str = "mut! trans<h>.cumsum!(dim=0)";
const FIND: &str = "reduce<h>.find_first_index(dim=0) |i, v| { v >= h(255) / 2 }";
const NETWORK: &str = "rank selection by a network";
const BISECTION: &str = "rank selection by bisection";

fn lines(parts: [&str; 4]) -> String {
    parts.join("\n")
}

fn find(test: &str) -> String {
    lines([ZEROS, FILL, CUMSUM, &format!("reduce<h>.find_first_index(dim=0) |i, v| {{ {test} }}")])
}

#[test]
fn any_monotone_test_is_a_rank() {
    for test in [
        "v > 7",
        "v",
        "v == h(255)",
        "2 * v >= h(255)",
        "v >= h(255) - v",
        "!(v < 2 * p)",
        "v * 100 >= 15 * (5 * p)",
        "f32(v) / f32(h(255)) >= 0.05 * p",
        "v + 0.5 > 0.3 * s(x, y).x",
        "v >> 1 > p && x > 0",
        "v >= h(s(x, y).x)",
        "v < p",
    ] {
        fires(&find(test), NETWORK);
    }
}

#[test]
fn any_spelling_of_the_search() {
    let accumulate = |init: &str, step: &str| {
        format!("reduce<h>.accumulate(dim=0, init={init}) |i, v, a| {{ {step} }}")
    };
    for search in [
        accumulate("-1", "ifel(a != -1, a, ...) elif(v < h(255) / 2, -1, i)"),
        accumulate("-1", "ifel(a == -1 && v > 2 * p, i, a)"),
        accumulate("999", "ifel(v > 2 * p, min(a, i), a)"),
        accumulate("0", "ifel(v <= 2 * p, i + 1, a)"),
        accumulate("7", "ifel(v <= p, i, a)"),
        accumulate("[0, 0]", "ifel(!a.y && v > 2 * p, [2 * i, 1], a)") + ".x",
        "h.sum |_, v| { v < 2 * p }".to_owned(),
        "reduce(init=-1, 0..<256) |i, a| { ifel(a < 0 && h(i) > p, i, a) }".to_owned(),
    ] {
        fires(&lines([ZEROS, FILL, CUMSUM, &search]), NETWORK);
    }
    for sum in ["v + a", "a + v", "a - -v"] {
        fires(
            &lines([
                ZEROS,
                FILL,
                &format!("mut! trans<h>.accumulate!(dim=0) |_, v, a| {{ {sum} }}"),
                FIND,
            ]),
            NETWORK,
        );
    }
}

#[test]
fn any_window_and_weights() {
    let add = |index: &str, weight: &str| {
        format!("w.for_each |i, j, n| {{ let c = s(x + i, y + j)\nmut! h({index}) += {weight} }}")
    };
    for (fill, note) in [
        (add("c.x - c.y", "n"), NETWORK),
        (add("i32(0.3 * c.x + 0.7 * c.z)", "n - 1"), NETWORK),
        (add("c.x", "1000 * n"), BISECTION),
        (add("c.x", "c.w"), BISECTION),
        (add("c.x", "p * n"), BISECTION),
        (add("c.x", "ifel(c.w > 0, n, 0)"), BISECTION),
        (add("c.x", "i32(clamp(9.0 - 0.1 * c.y, 0.0, 9.0))"), BISECTION),
        (add("c.x", "computed(i, j)"), NETWORK),
        (add("c.x", "bell(i, j)"), BISECTION),
        (add("c.x", "tuned(i, j)"), BISECTION),
        (add("c.x", "9000 * n"), "in 8 rounds."),
        (
            "let _ = rsum(-p..<p + 1, -1..<2) |i, j| { mut! h(s(x + i, y + j).x) += 1 + abs(j) 0 }"
                .to_owned(),
            BISECTION,
        ),
        (
            "let _ = rsum(x - p..<x + p, y..<y + p) |i, j| { mut! h(s(i, j).x) += 3 0 }".to_owned(),
            BISECTION,
        ),
        (
            format!("{FILL}\nlet _ = rsum(0..<p) |_| {{ mut! h(i32(256.0 * rand())) += 1 0 }}"),
            BISECTION,
        ),
    ] {
        fires(&lines([ZEROS, &fill, CUMSUM, FIND]), note);
    }
}

#[test]
fn any_bins() {
    for (zeros, weight) in [
        ("@bounds(10) def h |_| { 0 }", "n"),
        ("@bounds(300) def h |_| { 0u }", "u32(n)"),
        ("@bounds(256) def h |_| { u8(0) }", "n"),
        ("@bounds(256) def h |_| { 0.0 }", "n"),
    ] {
        let search = "reduce<h>.find_first_index(dim=0) |i, v| { i32(f32(v) > p) }";
        fires(
            &lines([zeros, &FILL.replace("+= n", &format!("+= {weight}")), CUMSUM, search]),
            NETWORK,
        );
        fires(
            &lines([
                zeros,
                &FILL.replace("+= n", &format!("+= {weight} + u8(p > 1)")),
                CUMSUM,
                search,
            ]),
            BISECTION,
        );
    }
}

#[test]
fn any_layout_of_channels() {
    let body = |bounds: &str, dim: usize, level: &str| {
        let at = |level: &str, channel: usize| {
            if dim == 0 { format!("{level}, {channel}") } else { format!("{channel}, {level}") }
        };
        let adds: String =
            (0..3).map(|c| format!("mut! h({}) += n\n", at(&format!("c.{c}{level}"), c))).collect();
        format!(
            "@bounds({bounds})\ndef h |_, _| {{ 0 }}\nw.for_each |i, j, n| {{ let c = s(x + i, y + j)\n{adds}}}
             mut! trans<h>.cumsum!(dim={dim})
             def m by reduce<h>.find_first_index(dim={dim}) |_, _, v| {{ v > p }}
             u8[m(0), m(1), m(2), m(2) >> 8]"
        )
    };
    fires(&body("256, 3", 0, ""), "four channels");
    fires(&body("3, 256", 1, ""), "four channels");
    fires(&body("32, 3", 0, " / 8"), NETWORK);
    // These indices run off their lines, into others.
    fires(&body("200, 3", 0, ""), BISECTION);
    fires(&body("3, 200", 1, " - 9"), BISECTION);
}

/// The filling of one line for each channel, `c`, with the weight `n`.
fn by_channel(fill: &str, test: &str) -> String {
    let adds: String = (0..4).map(|c| format!("mut! h(c.{c}, {c}) += n\n")).collect();
    format!(
        "@bounds(256, 4)\ndef h |_, _| {{ 0 }}\n{}\n{CUMSUM}
         def m by reduce<h>.find_first_index(dim=0) |_, k, v| {{ {test} }}
         u8[m(0), m(1), m(2), m(3)]",
        fill.replace("ADD", &adds)
    )
}

#[test]
fn channels_are_bisected_together() {
    let window =
        |n: &str| format!("w.for_each |i, j, k| {{ let c = s(x + i, y + j)\nlet n = {n}\nADD}}");
    let looped = |n: &str| {
        format!(
            "let _ = rsum(0..<p, -1..<2) |i, j| {{ let c = s(x + i, y + j)\nlet n = {n}\nADD 0 }}"
        )
    };
    // The whole weights lie on each side of what a byte holds, and at what two hold.
    let fills = [
        window("17 * k"),
        window("17 * k + (i == 1 && j == 1)"),
        window("4369 * k"),
        window("c.w"),
        looped("1"),
        looped("12"),
        looped("c.y"),
        format!("{}\n{}", window("k"), looped("9")),
    ];
    let tests = ["2 * v > h(255, k)", "v >= h(255, k)", "v > 40 * k + p", "v >= 0"];
    for (n, fill) in fills.iter().enumerate() {
        for test in [tests[n % 2], tests[2 + n / 4]] {
            fires(&by_channel(fill, test), "bisection, in 8 rounds, on four channels");
        }
    }
    let median = by_channel(&looped("1"), tests[0]);
    let program = format!("{PRELUDE}\ndef result_u8 |x, y| {{\n{median}\n}}");
    let kernel = Run::after(&program, crate::harness::idioms).filter.kernel;
    assert_eq!(kernel.to_string().matches("in 0 .. 8").count(), 1, "{kernel}");
}

#[test]
fn a_border_colour_keeps_channels_together() {
    fires(&sorted(9, "i32(bordered(x + k - 4, y))", "u8[*t(4)]"), "four channels");
}

#[test]
fn a_few_ranks_of_a_long_sort_are_bisected() {
    fires(&sorted(121, "c", "u8[*t(60)]"), "by bisection, which finds 1 of 121 ranks");
}

#[test]
fn single_bins_are_counted() {
    fires(&lines([ZEROS, FILL, "let a = h(128)", "a + 100 * h(s(x, y).x)"]), "counted directly");
    let signed = "mixed.for_each |i, j, n| { mut! h(s(x + i, y + j).y) += n }";
    fires(&lines([ZEROS, signed, CUMSUM, "h(s(x, y).y) + 100 * h(p)"]), "counted directly");
    fires(
        &lines([ZEROS, FILL, "let a = h(0)\nmut! h(s(x, y).x) += a", "a + 100 * h(0)"]),
        "counted directly",
    );
}

#[test]
fn histograms_that_stay() {
    let weighted = |weight: &str| FILL.replace("+= n", &format!("+= {weight}"));
    let later = format!("{CUMSUM}\nmut! h(s(x, y).x) += 9");
    for (parts, reason) in [
        ([ZEROS, &FILL.replace("w.", "mixed."), CUMSUM, FIND], "a weight may be negative"),
        ([ZEROS, &weighted("signed"), CUMSUM, FIND], "a weight may be negative"),
        ([ZEROS, &weighted("0x30000000"), CUMSUM, FIND], "its counts may overflow"),
        ([ZEROS, &weighted("0.5"), CUMSUM, FIND], "something other than adding a weight"),
        (
            ["@bounds(256) def h |_| { u8(0) }", &weighted("40 * n"), CUMSUM, FIND],
            "its counts may overflow",
        ),
        (["@bounds(256) def h |_| { 0.0 }", &weighted("0.1"), CUMSUM, FIND], "whole numbers"),
        (["@bounds(256) def h |i| { i == 9 }", FILL, CUMSUM, FIND], "does not start as all zeros"),
        ([ZEROS, FILL, "", FIND], "not a running sum"),
        ([ZEROS, FILL, &later, FIND], "changes after its running sum"),
        ([ZEROS, FILL, &format!("{CUMSUM}\n{CUMSUM}"), FIND], "is kept"),
        (
            [ZEROS, FILL, "mut! trans<h>.accumulate!(dim=0) |_, v, a| { max(v, a) }", FIND],
            "is kept",
        ),
        (
            [ZEROS, FILL, "mut! trans<h>.accumulate!(dim=0) |_, v, a| { v + a + 1 }", FIND],
            "is kept",
        ),
        (
            [
                ZEROS,
                FILL,
                CUMSUM,
                "reduce(init=-1, 9..<256) |i, a| { ifel(a < 0 && h(i) > p, i, a) }",
            ],
            "not a search for a rank",
        ),
        ([ZEROS, FILL, CUMSUM, "h.sum |i, v| { i * (v > p) }"], "does not give the first index"),
        (
            [ZEROS, FILL, CUMSUM, "reduce<h>.accumulate(0, x) |i, v, a| { ifel(v < p, i, a) }"],
            "does not give the first index",
        ),
    ] {
        misses(&lines(parts), reason);
    }
    for test in [
        "v == 6",
        "v % 4 > 1",
        "v * signed > -9",
        "v * 0x20000000 > 0",
        "v > 2 && v < 6",
        "abs(v - 8) < 3",
    ] {
        misses(&find(test), "not known to be monotone");
    }
    misses(&find("v * 20 < i"), "just one test");
}
