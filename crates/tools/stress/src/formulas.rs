//! Random filters from a grammar of typed expressions.

use crate::pick;
use fastrand::Rng;

/// A symbol, the forms that end a branch, and the forms that go on. `§F` is an f32, `§I` an i32,
/// `§U` a u32, `§V` an f32v4 and `§C` a u8v4. `§f` and the other lower-case symbols are words.
const GRAMMAR: &[(char, &[&str], &[&str])] = &[
    (
        'F',
        &["f32(§I)", "f32(§C.§c)", "§V.§c", "§V.§c", "0.5", "-0.0", "255.0", "0.1", "rand()"],
        &[
            "(§F §a §F)",
            "(§F §a §F)",
            "(§F §a §I)",
            "(§F ^ §F)",
            "(§F ^ 2)",
            "§f(§F)",
            "§f(§F)",
            "§g(§F, §F)",
            "§h(§F, §F, §F)",
            "(-§F)",
            "f32(§U)",
            "ifel(§I, §F, §F)",
            "length(§V)",
            "dot(§V, §V)",
            "distance(§V.xy, §V.zw)",
            "cross(§V.xyz, §V.wzy).y",
            "to_ncoord([x, y]).y",
            "(rsum(§r) |x| { §F })",
            "(rsum(§r, §r) |x, y| { §F })",
            "(reduce(init=§F, §r) |x, a| { §m(a, §F) })",
            "(reduce(init=§F, §r) |y, a| { a * 0.5 + §F })",
            "(weights.sum |x, y, v| { v * §F })",
        ],
    ),
    (
        'I',
        &["x", "y", "p", "w", "i32(§C.§c)", "i32(§C.§c)", "1", "-3", "256", "0x7fffffff"],
        &[
            "(§I §a §I)",
            "(§I §b §I)",
            "(§I §t §I)",
            "(§F §t §F)",
            "(§U §t §U)",
            "(§I ^ §I)",
            "(§I && !§I || §I)",
            "i32(§F)",
            "i32(§U)",
            "i32(u8(§F))",
            "i32(u16(§I))",
            "i32(§C.§c §a §C.§c)",
            "abs(§I)",
            "xor(§I, §I)",
            "§m(§I, §I)",
            "clamp(§I, §I, §I)",
            "ifel(§I, §I, §I)",
            "all(§V §t §V)",
            "any(i32(§C) §t §I)",
            "input_u8.is_inside(§I, §I)",
            "(rsum(§r) |x| { §I })",
            "(reduce(init=-1, §r) |x, a| { ifel(§F §t §F, x, a) })",
            "(reduce(init=[0.0, 0], §r) |x, a| { ifel(f32(edge(x, y).y) §t a.x, [f32(edge(x, y).y), x], a) }).y",
        ],
    ),
    (
        'U',
        &["u32(§I)", "u32(§C.§c)", "7u", "4000000000u"],
        &["(§U §a §U)", "(§U §b §U)", "u32(§F)", "§m(§U, §U)", "(rsum(§r) |y| { §U })"],
    ),
    (
        'V',
        &["f32(§C)", "to_ncolor(§C)", "to_lbgra(§C)", "[0.25, -1.0, 3.0, 0.0]", "earlier(x, y)"],
        &[
            "(§V §a §V)",
            "(§V §a §F)",
            "§f(§V)",
            "§g(§V, §V)",
            "§h(§V, §V, §V)",
            "normalize(§V)",
            "linear2gammaA(§V)",
            "to_xyza(§C)",
            "(§V.wxzz)",
            "[§F, *§V.xy, §F]",
            "ifel(§V §t §V, §V, §V)",
            "earlier(§I, §I)",
            "(rsum(§r) |x| { §V })",
        ],
    ),
    (
        'C',
        &["input_u8(x, y)", "input_u8(x, y)", "edge(x + 1, y)", "edge(x, y - p)"],
        &[
            "edge(§I, §I)",
            "input_u8(§I, y)",
            "nearest(§F, §F)",
            "linear(§F, §F)",
            "to_u8color(§V)",
            "lbgra_to_u8color(§V)",
            "u8(§C §a §C)",
            "u8(§m(§C, §C))",
        ],
    ),
    ('a', &["+", "+", "-", "*", "*", "/", "%"], &[]),
    ('b', &["&", "|", "<<", ">>"], &[]),
    ('t', &["<", "<=", ">", ">=", "==", "!="], &[]),
    ('c', &["x", "y", "z", "w"], &[]),
    ('m', &["min", "max"], &[]),
    ('g', &["min", "max", "atan2", "step"], &[]),
    ('h', &["mix", "clamp", "smoothstep"], &[]),
    ('r', &["0..<3", "-1..<p", "0..<5", "0..<1", "x..<x + 2", "0..<y % 3"], &[]),
    (
        'f',
        &[
            "sin", "cos", "tan", "exp", "exp2", "log", "log2", "sqrt", "ceil", "floor", "round",
            "trunc", "fract", "saturate", "sign", "abs",
        ],
        &[],
    ),
];

/// The result shows the low bits of a float, and a fold over a whole row reaches the lanes.
const PROGRAM: &str = "\
@param_i32 p(SLIDER, min=-1, max=5, init=1)
let [w, h] = input_u8.extent()
def weights by [[0.1, -2.0], [0.7, 1.0]]
let edge = sampler<input_u8>(address=.ClampToEdge)
let nearest = sampler<input_u8>(coord=.NormalizedNearest)
let linear = sampler<input_u8>(coord=.NormalizedLinear)
@bounds(w, h)
def earlier |x, y| { f32(input_u8(x, y)) / 7 - 9.0 }
@bounds(h)
def rows |y| {
  rsum(0..<w) |x| { §F }
}
def result_u16 |x, y| {
  let [f, g] = [§F, §V.§c + rows(y)]
  u16[i32(f * 65536.0), i32(g * 4096.0), §I, i32(§U) + isnan(f) + i32(§C.§c)]
}
";

pub fn formulas(seed: u64) -> String {
    expand(&mut Rng::with_seed(seed), PROGRAM, 3)
}

fn expand(rng: &mut Rng, form: &str, depth: u32) -> String {
    let mut pieces = form.split('§');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rule = GRAMMAR.iter().find(|(symbol, ..)| piece.starts_with(*symbol));
        let (_, ends, goes_on) = rule.expect("every symbol has a rule");
        let stops = depth == 0 || goes_on.is_empty() || rng.u8(..4) == 0;
        let form = pick(rng, if stops { ends } else { goes_on });
        text += &expand(rng, form, if stops { 0 } else { depth - 1 });
        text += &piece[1..];
    }
    text
}
