//! The rules of the language, one table of expressions and their values to a topic.

use crate::harness::*;

#[test]
fn numbers() {
    values(&[
        ("[12, 0xfF, 0xffffffff, 0x80000000]", "12, 255, -1, -2147483648"),
        ("[7u, 0xffffffffu, 1.5, 0.1]", "7, 4294967295, 1.5, 0.1"),
        ("rsum(0..<4) |i| { i } # a comment", "6"),
    ]);
}

#[test]
fn line_breaks() {
    values(&[
        ("let a = 5\n-3", "-3"),
        ("let a = 5 -\n3\na", "2"),
        ("let a = 5 \\\n- 3\na", "2"),
        ("let a = 5 \\\r\n- 3\r\na", "2"),
        ("let a = 5\n(a)", "5"),
        ("let a = 5\nlet b = a\n[a, b]", "5, 5"),
        ("-4\n|> abs(...)", "4"),
        ("rsum(0..<3)\n|i|\n{ i }", "3"),
        ("max(\n1\n,\n2\n)", "2"),
    ]);
}

#[test]
fn precedence() {
    values(&[
        ("1 + 2 * 3 ^ 2", "19"),
        ("2 ^ 3 ^ 2", "512"),
        ("-3 ^ 2", "9"),
        ("10 - 3 - 2", "5"),
        ("1 << 2 + 1", "8"),
        ("6 & 3 << 1", "6"),
        ("1 | 2 & 0", "1"),
        ("2 == 2 | 1", "0"),
        ("1 || 1 && 0", "1"),
        ("3 > 2 > 1", "0"),
        ("1 - 4 |> abs(...) + 10", "13"),
        ("i32(4.0) | 1", "5"),
        ("rsum(0..<3) |i| { i } * 2 | 1", "7"),
    ]);
}

#[test]
fn calls_and_tuples() {
    values(&[
        ("f32[1, 2]", "1.0, 2.0"),
        ("let v = [1, 2]\n[*v * 3, 1]", "3, 6, 1"),
        ("clamp(*[9, 0], 5)", "5"),
        ("max(1, ...)\n2 + 3", "5"),
        ("-2 |> max(abs(...), 1)", "2"),
        ("-2 |> abs(...) |> min(7, ...)", "2"),
        ("[1, 2, 3] |> f32(...).zx", "3.0, 1.0"),
        ("let [a, _, c] = [1, 2.0, 3u]\n[c, a]", "3, 1"),
        ("[0, 1, 2, 3, 4, 5.0].5", "5.0"),
        ("[1, 2, 3].xxzy", "1, 1, 3, 2"),
        ("reduce(0..<3, init=5) |i, acc| { acc + i }", "8"),
        ("reduce(5, 0..<3) |i, acc| { acc + i }", "8"),
    ]);
}

#[test]
fn scopes() {
    value("let a = 1\nfn f || { a }\nlet a = 2", "[a, f()]", "2, 1");
    value("def t by [4]\nlet a = 1", "let t = 3\nlet a = a + t\na", "4");
    value("", "let i = 9\n[rsum(0..<2) |i| { let i2 = i\ni2 }, i]", "1, 9");
    value("fn half |v: f32v2| { v / 2.0 }", "half[1.0, 3.0]", "0.5, 1.5");
    value("fn wide |a: i32| { [*vec4(a), *vec4(1.0)] }", "[wide(2).3, wide(2).7]", "2, 1.0");
    value("fn less |a: i32, b: i32| { a - b }", "less(a=1, 5) + less(7, a=10)", "-1");
}

#[test]
fn operand_types() {
    types(&[
        ("1 + 1.0", "f32"),
        ("u8(1) * 2.0", "f32"),
        ("u8(1) + 1", "i32"),
        ("u8(1) + u8(1)", "u8"),
        ("u8(1) + u16(1)", "u16"),
        ("u16(1) + 1u", "u32"),
        ("u8[1, 2] + 1", "u8v2"),
        ("1 - u16[1, 2]", "u16v2"),
        ("u8[1, 2] / 255.0", "f32v2"),
        ("[1, 2.0] * [3, 4.0]", "[i32, f32]"),
        ("u8(1) << 3u", "u8"),
        ("2 ^ 0.5", "i32"),
        ("[1.0, 2.0] < 0", "i32v2"),
        ("!u8[1, 2]", "i32v2"),
    ]);
}

#[test]
fn integer_arithmetic() {
    values(&[
        ("[0x7fffffff + 1, 0u - 1u, 65536 * 65536]", "-2147483648, 4294967295, 0"),
        ("[i32(u8(200) + u8(100)), u8(u8(200) + u8(100))]", "300, 44"),
        ("[-7 / 2, -7 % 2, 7 % -2]", "-3, -1, 1"),
        ("[5 / 0, 5 % 0, 0 / 0, 5u / 0u]", "5, 0, 0, 5"),
        ("[0x80000000 / -1, 0x80000000 % -1]", "-2147483648, 0"),
        ("[1 << 33, -8 >> 1, 0x80000000u >> 31, 1 << -1]", "2, -4, 1, -2147483648"),
        ("[0xffffffffu > 1u, 0xffffffff > 1]", "1, 0"),
        ("[3 ^ 19, 3 ^ 21, 0 ^ 0]", "1162261467, 1870418611, 1"),
        ("[2 ^ -1, 1 ^ -5, -1 ^ -5, -1 ^ -4, 0 ^ -1]", "0, 1, -1, 1, 0"),
        (
            "rsum(21..<22) |e| { [3 ^ e, -1 ^ -e, 2 ^ -e, 3u ^ u32(e)] }",
            "1870418611, -1, 0, 1870418611",
        ),
        ("[2 ^ 0.5, 4 ^ 1.5, 10 ^ 1.5]", "1, 8, 31"),
        ("[!0, !7, 2 && 4, 0 || 0, 5 & 4, 5 | 2, xor(5, 3)]", "1, 0, 1, 0, 4, 7, 6"),
    ]);
}

#[test]
fn float_arithmetic() {
    values(&[
        ("[2.0 ^ 3, -2.0 ^ 3, -2.0 ^ 2.0, -2.0 ^ 0.5]", "8.0, -8.0, 4.0, NaN"),
        ("[0.0 ^ 0, 0.0 ^ 2.5, (0.0 / 0.0) ^ 0]", "1.0, 0.0, 1.0"),
        ("[-7.5 % 2.0, 7.5 % -2]", "-1.5, 1.5"),
        ("[1.0 / -0.0, 16777216.0 + 1.0 + 1.0]", "inf, 16777216.0"),
        ("let nan = 0.0 / 0.0\n[nan == nan, nan != nan, nan < 1, nan >= 1]", "0, 1, 0, 0"),
    ]);
}

#[test]
fn casts() {
    values(&[
        ("i32[-1.9, 9999999999.0, -9999999999.0, 0.0 / 0.0]", "-1, 2147483647, -2147483648, 0"),
        ("u8[-3.0, 257.0, 255.9, -1, 256u]", "0, 1, 255, 255, 0"),
        ("[u16(65537), u32(-1), u32(-1.0), i32(0xffffffffu)]", "1, 4294967295, 0, -1"),
        ("[f32(0xffffffffu), u16(u8(7))]", "4294967300.0, 7"),
    ]);
}

#[test]
fn selection() {
    values(&[
        ("ifel([0, 1, 2], [3, 3.0, 3u], [5, 0.0, 1u])", "5, 3.0, 3"),
        ("ifel(u8(2), [1, 2], [3, 4])", "1, 2"),
        ("let n = 0\nifel(n < 0, -1, ...)\nelif(n > 0, 1, ...)\nelse(7)", "7"),
        ("ifel(1, 3, 1 / 0)", "3"),
    ]);
}

#[test]
fn loops() {
    values(&[
        ("rsum(3..<3) |i| { [1, 2.0] }", "0, 0.0"),
        ("reduce(init=7, 5..<2) |i, acc| { 0 }", "7"),
        ("reduce(init=0, 0..<2, 0..<2) |i, j, acc| { acc * 10 + 1 + i + 2 * j }", "1234"),
        ("reduce(init=[1, 2], 0..<3) |_, acc| { acc.yx }", "2, 1"),
        ("rsum(0x7ffffffe..<0x7fffffff) |i| { i }", "2147483646"),
        ("i32(rsum(0..<3) |_| { u8(200) })", "600"),
    ]);
    value("def k by [[4, 0, 7], [2, 9, -5]]", "k.sum |i, j, v| { v * (i + 3 * j) }", "31");
}

#[test]
fn mixed_types_are_promoted_with_a_warning() {
    for (body, expected) in [
        ("ifel(1, 1, 0.5)", "1.0"),
        ("ifel(0, [300, 1], u8[2, 3])", "2, 3"),
        ("[1, 2] + [0.5, 0.5]", "1.5, 2.5"),
        ("reduce(init=0, 0..<3) |_, acc| { acc + 0.5 }", "1.5"),
        ("reduce(init=0.5, 0..<3) |i, acc| { i }", "2.0"),
    ] {
        value("", body, expected);
        assert_eq!(filter(&probe("", body, 1)).warnings.len(), 1, "{body}");
    }
    let narrowed = "def result_u8 |x, y| { [256, 257, -1, 3] }";
    assert_eq!(filter(narrowed).warnings.len(), 1);
    assert_eq!(Run::new(narrowed).on(&Picture::noise(1, 1)).pixels, [[0, 1, 255, 3]]);
}

#[test]
fn global_tensors() {
    let k = "def k by [[4, 0, 7], [2, 9, 5]]\ndef row by [1.5, -2.5]\n";
    value(k, "[*k.extent(), k(2, 0), k.extent(1), row.extent(), row(1)]", "3, 2, 7, 2, 2, -2.5");
    value(k, "[*k.extentf(), k.extentf(0)]", "3.0, 2.0, 3.0");
    value(k, "[k(-1, 1), k(3, 0), k(-9, 0), k(0, 9), row(5)]", "7, 2, 4, 5, -2.5");
    value(k, "[k(0x7fffffff, 0x7fffffff), k(u8(1), 1u)]", "4, 9");
    value(
        k,
        "[k.is_inside(2, 1), k.is_inside(3, 1), k.is_inside(0, -1), row.is_inside(1)]",
        "1, 0, 0, 1",
    );
    let mixed = "@bounds(2 + 1, 2)\ndef t |x, y| { [x, 0.5 * y, u8(x) * u8(200), u16(70000)] }";
    value(mixed, "t(2, 1)", "2, 0.5, 144, 4464");
    value("@bounds(2)\ndef t |x| { u8[x, 2, 3, 255] + 1 }", "t(1)", "2, 3, 4, 0");
    value("@bounds(5, 1)\ndef t |x, y| { to_ncoord([x, y]) }", "t(1, 0)", "0.25, 0.0");
    value(
        "fn f |x: i32| { to_ncoord[x, x] }\n@bounds(3, 5)\ndef t |x, y| { f(x) }",
        "t(1, 0)",
        "0.5, 0.25",
    );
    value("@bounds(1)\ndef n |_| { 4 }\n@bounds(n(0))\ndef t |x| { x }", "t.sum |_, v| { v }", "6");
}

#[test]
fn local_tensors() {
    let rows = "def k by [[1, 5, 2], [7, 0, 9]]";
    let local = |rest: &str| format!("@bounds(3, 2)\ndef t |i, j| {{ k(i, j) }}\n{rest}");
    let all = "[t(0, 0), t(1, 0), t(2, 0), t(0, 1), t(1, 1), t(2, 1)]";
    for (body, expected) in [
        ("def r by reduce<t>.find_first_index(dim=0) |_, _, v| { v > 4 }\n[r(0), r(1)]", "1, 0"),
        (
            "def r by reduce<t>.find_first_index(1) |_, _, v| { v > 4 }\n[r(0), r(1), r(2)]",
            "1, 0, 1",
        ),
        ("def r by reduce<t>.find_first_index(0) |_, _, v| { v > 8 }\n[r(0), r(1)]", "-1, 2"),
        (
            "def r by reduce<t>.accumulate(1, 0.5) |i, j, v, a| { a * 10 + v + i * j }\n[r(0), r(2)]",
            "67.0, 81.0",
        ),
        (&format!("mut! trans<t>.cumsum!(dim=1)\n{all}"), "1, 5, 2, 8, 5, 11"),
        (
            &format!("mut! trans<t>.accumulate!(dim=0) |i, _, v, a| {{ a * v + i }}\n{all}"),
            "1, 6, 14, 7, 1, 11",
        ),
        (&format!("mut! trans<t>.sort!(dim=0)\n{all}"), "1, 2, 5, 0, 7, 9"),
        (&format!("mut! trans<t>.sort!(dim=1)\n{all}"), "1, 0, 2, 7, 5, 9"),
        (&format!("mut! t(-1, 1) += 10\nmut! t(9, 9) += 1.9\n{all}"), "1, 5, 12, 7, 0, 10"),
        (&format!("t.for_each |i, j, v| {{ mut! t(i + 1, j) += v }}\n{all}"), "1, 6, 8, 15, 7, 32"),
        ("let before = t(0, 0)\nmut! t(0, 0) += 1\n[before, t(0, 0), *t.extent()]", "1, 2, 3, 2"),
        ("let a = ifel(0, rsum(0..<2) |_| { mut! t(0, 0) += 1\n1 }, 0)\n[a, t(0, 0)]", "0, 3"),
    ] {
        value(rows, &local(body), expected);
    }
    values(&[
        (
            "@bounds(2)\ndef t |i| { [2 - i, 1 + 8 * i] }\nmut! trans<t>.sort!(dim=0)\n[*t(0), *t(1)]",
            "1, 1, 2, 9",
        ),
        (
            "@bounds(3)\ndef t |i| { 0.0 * (1 - i) + (i == 0) }\nmut! trans<t>.sort!(0)\n[t(0), t(2)]",
            "0.0, 1.0",
        ),
        (
            "@bounds(2)\ndef t |i| { 0.0 * (0.5 - i) }\nmut! trans<t>.sort!(0)\n[t(0), t(1)]",
            "-0.0, 0.0",
        ),
        (
            "@bounds(2)\ndef t |i| { u8(200) }\nmut! trans<t>.cumsum!(0)\nmut! t(0) += 57\n[t(0), t(1)]",
            "1, 144",
        ),
        ("rsum(0..<3) |n| { @bounds(2)\ndef t |i| { n }\nmut! t(1) += 1\nt(1) }", "6"),
    ]);
}

#[test]
fn samplers() {
    let k = "def k by [[10.0, 20.0, 40.0], [30.0, 60.0, 80.0]]\n@bounds(2)\ndef b |i| { u8(i * 255) }\n";
    let border = "address=.ClampToBorderValue, border_value=-1.0";
    for (sampler, body, expected) in [
        ("<k>()", "[s(-1, 1), *s.extent()]", "40.0, 3, 2"),
        ("<k>(address=.ClampToEdge)", "[s(-1, 1), s(5, -5)]", "30.0, 40.0"),
        (&format!("<k>({border})"), "[s(-1, 1), s(3, 0), s(2, 1)]", "-1.0, -1.0, 80.0"),
        (
            "<k>(coord=.NormalizedNearest)",
            "[s(1.0, 1.0), s(0.34, 0.49), s(0.33, 0.5)]",
            "80.0, 20.0, 30.0",
        ),
        (
            "<k>(coord=.NormalizedLinear)",
            "[s(0.25, 0.5), s(1.0, 1.0), s(2.0, 0.0)]",
            "30.0, 80.0, 40.0",
        ),
        ("<k>(coord=.NormalizedLinear)", "s(-0.25, 0.0)", "5.0"),
        (&format!("<k>(coord=.NormalizedLinear, {border})"), "s(1.25, 0.0)", "19.5"),
        ("<b>(coord=.NormalizedLinear)", "s(0.5)", "127"),
    ] {
        value(&format!("{k}let s = sampler{sampler}"), body, expected);
    }
}

#[test]
fn built_ins() {
    values(&[
        ("[*ceil[1.2, -1.2], floor(-1.2), floor(2.0), trunc(-1.8)]", "2.0, -1.0, -2.0, 2.0, -1.0"),
        ("round[0.5, 1.5, 2.5, -2.6]", "0.0, 2.0, 2.0, -3.0"),
        (
            "[fract(-0.25), *saturate[-1.0, 0.5, 2.0], *sign[-3.0, 0.0, 2.0]]",
            "0.75, 0.0, 0.5, 1.0, -1.0, 0.0, 1.0",
        ),
        ("abs[-1, -2.5, 0xffffffffu]", "1, 2.5, 4294967295"),
        ("[*isnan[0.0 / 0.0, 1.0], *isinf[-1.0 / 0.0, 0.0 / 0.0]]", "1, 0, 1, 0"),
        (
            "[length[3.0, 4.0], distance([1.0, 1.0], [4.0, 5.0]), dot([1.0, 2.0], [3.0, 4.0])]",
            "5.0, 5.0, 11.0",
        ),
        (
            "[*normalize[3.0, 4.0], *normalize[0.0, 0.0], atan2(0.0, 0.0)]",
            "0.6, 0.8, 0.0, 0.0, 0.0",
        ),
        ("cross([1.0, 2.0, 3.0], [4.0, 5.0, 6.0])", "-3.0, 6.0, -3.0"),
        ("[*mix([0.0, 2.0], [4.0, 4.0], 0.25), *step(1.0, [0.5, 1.0])]", "1.0, 2.5, 0.0, 1.0"),
        ("smoothstep(0.0, 4.0, [-1.0, 1.0, 5.0])", "0.0, 0.15625, 1.0"),
        ("[*clamp([-1, 9], 0, 5), clamp(3, 5, 1)]", "0, 5, 1"),
        (
            "[*max([1, 2, 3], [3, 2, 1], [1, 3, 2]), min(0.0 / 0.0, 2.0), max(2.0, 0.0 / 0.0)]",
            "3, 3, 3, 2.0, 2.0",
        ),
        ("[all[1, 2], all[1, 0], any[0, 2], any(0), *vec3(2u)]", "1, 0, 1, 0, 2, 2, 2"),
        ("[*fore_color(), *back_color().xw]", "0.0, 0.0, 0.0, 1.0, 1.0, 1.0"),
    ]);
}

#[test]
fn transcendentals_are_close() {
    let x = 0.7_f64;
    for (body, expected) in [
        ("sin(0.7)", x.sin()),
        ("cos(0.7)", x.cos()),
        ("tan(0.7)", x.tan()),
        ("exp(0.7)", x.exp()),
        ("exp2(0.7)", x.exp2()),
        ("log(0.7)", x.ln()),
        ("log2(0.7)", x.log2()),
        ("sqrt(0.7)", x.sqrt()),
        ("atan2(0.7, -2.0)", x.atan2(-2.0)),
        ("gamma2linear(0.7)", ((x + 0.055) / 1.055).powf(2.4)),
        ("gamma2linear(0.04)", 0.04 / 12.9231),
        ("linear2gamma(0.7)", 1.055 * x.powf(1.0 / 2.4) - 0.055),
        ("linear2gamma(0.003)", 0.003 * 12.9231),
        ("lbgr_to_xyz([1.0, 2.0, 4.0]).y", 0.0722 + 2.0 * 0.7152 + 4.0 * 0.2127),
        ("xyz_to_lbgr([1.0, 2.0, 4.0]).x", 0.05564 - 2.0 * 0.204 + 4.0 * 1.0572),
        ("to_xyza(u8[255, 0, 0, 0]).z", 0.9502),
    ] {
        let found: f64 = Run::new(&probe("", body, 1)).printed().parse().unwrap();
        assert!((found / expected - 1.0).abs() < 1e-6, "{body} is {found}, not {expected}");
    }
}

#[test]
fn colours() {
    values(&[
        ("to_ncolor(u8[0, 51, 255, 255])", "0.0, 0.2, 1.0, 1.0"),
        ("to_u8color[0.5, -1.0, 2.0, 0.0 / 0.0]", "127, 0, 255, 0"),
        ("lbgra_to_u8color(vec4(1.0))", "254, 254, 254, 255"),
        (
            "[gamma2linearA(vec4(0.2)).w, linear2gammaA(vec4(0.2)).w, to_lbgra(u8(vec4(51))).w]",
            "0.2, 0.2, 0.2",
        ),
        (
            "all(abs(i32(xyza_to_u8color(to_xyza(u8[40, 90, 200, 77]))) - [40, 90, 200, 77]) <= 1)",
            "1",
        ),
    ]);
}

fn random(keys: [u32; 5]) -> u32 {
    keys.into_iter().fold(0, |state, key| {
        let mut v = (state ^ key).wrapping_add(0x9e3779b9);
        v = (v ^ v >> 16).wrapping_mul(0x7feb352d);
        v = (v ^ v >> 15).wrapping_mul(0x846ca68b);
        v ^ v >> 16
    })
}

#[test]
fn rand_follows_its_formula() {
    assert_eq!(random([0, 1, 2, 3, 0]), 0xd8131fb4);
    let unit = |keys| (random(keys) >> 8) as f32 / 16777216.0;
    let program = "
        let first = rand()
        def literal by [1]
        fn twice || { rand() + rand() }
        @bounds(3, 4)
        def t |x, y| {
          let looped = rsum(0..<x) |_| { twice() }
          let skipped = ifel(0, rand(), 0.0)
          @bounds(2, 2)
          def filled |_, _| { rand() }
          [looped, filled(0, 1), rand()]
        }
        let second = rand()
        @bounds(3)
        def line |x| { rand() }";
    let mut run = Run::new(&probe(program, "[first, second, *t(1, 3), line(2)]", 6));
    run.settings.seed = 9;
    let of_t = |count| unit([9, 1, 1, 3, count]);
    let top = |count| unit([9, 0, 0, 0, count]);
    let expected = [top(0), top(1), of_t(0) + of_t(1), of_t(4), of_t(7), unit([9, 2, 2, 0, 0])];
    assert_eq!(run.printed(), expected.map(|x| format!("{x:?}")).join(", "));
}

#[test]
fn layers_and_depths() {
    let picture = Picture::noise(3, 2);
    let copy = Run::new("def result_u8 |x, y| { input_u8(x, y) }");
    assert_eq!(copy.on(&picture).pixels, picture.pixels);
    let red = Run::new("def result_u8 |x, y| { u8[0, 0, 255, input_u8[-1](x, y).w] }");
    assert_eq!(red.raw(&picture), [u64::from(u32::from_le_bytes([255, 0, 0, 0])); 6]);
    let deep = Run::new("def result_u16 |x, y| { u16[input_u16(x, y).x, 2, 3, 4] }");
    assert_eq!(
        deep.raw(&picture)[0],
        3 | 2 << 16 | (u64::from(picture.pixels[0][0]) * 257) << 32 | 4 << 48
    );
    let sizes = Run::new("def result_u8 |x, y| { u8[*input_u16[2].extent(), x, y] }");
    assert_eq!(sizes.on(&picture).pixels[5], [3, 2, 2, 1]);
    assert!(sizes.filter.images.is_empty());
}

#[test]
fn bounds_are_checked_when_the_filter_runs() {
    let failure = |bounds: &str| {
        let program =
            format!("let n = input_u8.extent(0)\n@bounds({bounds})\ndef t |x, y| {{ 1.0 }}");
        Run::new(&probe(&program, "t(0, 0)", 1)).failure()
    };
    assert!(failure("n - 1, 5").contains("each bound of `t` to be at least 1"));
    assert!(failure("n * 65536, n * 65536").contains("`t` to stay within the limit"));
}

#[test]
fn a_swizzle_may_follow_a_swizzle() {
    values(&[
        ("[1, 2, 3, 4].zyxw.yxzw", "2, 3, 1, 4"),
        ("let t = [1, 2.5, 3, 4, 5]\n[t.wzy.2, -t.zx.yx.y, t.wy.1]", "2.5, -3, 2.5"),
    ]);
    assert!(errors(&probe("", &format!("[1, 2]{}", ".yx".repeat(10_000)), 1)).contains("limit"));
}

#[test]
fn tensors_of_tuples_are_folded_and_scanned() {
    let line = "@bounds(3)\ndef t |i| { [(i + 1) % 3, 0.5 * f32(i)] }";
    let grid = "@bounds(3, 2)\ndef t |i, j| { [i + j, i * j] }";
    let bytes = "@bounds(2)\ndef t |i| { u8([200, 3]) }";
    let cases = [
        (
            line,
            "reduce<t>.accumulate(dim=0, init=[0, 0.0]) |_, v, m| { [max(v.x, m.x), v.y + m.y] }",
            "2, 1.5",
        ),
        (line, "reduce<t>.accumulate(dim=0, init=0.0) |_, v, s| { s + v.x * v.y }", "1.0"),
        (line, "reduce<t>.find_first_index(dim=0) |_, v| { v.x < v.y }", "2"),
        (line, "mut! trans<t>.cumsum!(dim=0)\n[*t(1), *t(2)]", "3, 0.5, 3, 1.5"),
        (
            grid,
            "def r by reduce<t>.accumulate(dim=1, init=[1, 1]) |_, _, v, a| { a + v }\nr(2)",
            "6, 3",
        ),
        (
            grid,
            "mut! trans<t>.accumulate!(dim=0) |_, _, v, a| { a.yx + v }\n[*t(1, 1), *t(2, 1)]",
            "2, 2, 5, 4",
        ),
        (bytes, "mut! trans<t>.cumsum!(dim=0)\ni32(t(1))", "144, 6"),
    ];
    for (tensor, rest, expected) in cases {
        value("", &format!("{tensor}\n{rest}"), expected);
    }
}
