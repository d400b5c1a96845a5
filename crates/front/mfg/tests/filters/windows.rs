//! Generated filters over windows, after the CPU's passes, against the same filters as written.

use crate::harness::*;
use fastrand::Rng;
use foldwork_mfg::Value;
use foldwork_passes::pipeline::{self, Target};
use std::collections::BTreeMap;

const PRELUDE: &str = "
@param_i32 r(SLIDER, min=0, max=200, init=2)
@param_i32 q(SLIDER, min=1, max=9, init=3)
let [w, h] = input_u8.extent()
let edge = sampler<input_u8>(address=.ClampToEdge)
let border = sampler<input_u8>(address=.ClampToBorderValue, border_value=u8[9, 0, 255, 7])";

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A range, and the position that its index `step` stands for along the axis `own` of length `size`.
fn axis(rng: &mut Rng, [own, size, step]: [&str; 3]) -> (String, String) {
    let forms = [
        ("-r..<r + 1", "OWN + STEP"),
        ("-r..<r + 1", "OWN - STEP"),
        ("0..<q", "OWN - r + STEP"),
        ("-8..<9", "OWN + STEP"),
        ("OWN - r..<OWN + q", "STEP"),
        ("max(OWN - r, 0)..<min(OWN + r + 1, SIZE)", "STEP"),
        ("0..<OWN + 1", "STEP"),
        ("1..<r", "OWN + STEP"),
    ];
    let (range, position) = forms[rng.usize(..forms.len())];
    let spelled = |text: &str| text.replace("OWN", own).replace("SIZE", size).replace("STEP", step);
    (spelled(range), spelled(position))
}

/// The ranges and the indices of a window, and its pixel.
fn window(rng: &mut Rng, source: &str) -> (String, &'static str, String) {
    let ((across, x), (down, y)) = (axis(rng, ["x", "w", "i"]), axis(rng, ["y", "h", "j"]));
    match rng.u8(..4) {
        0 => (across, "i", format!("i32({source}({x}, y))")),
        1 => (down, "j", format!("i32({source}(x, {y}))")),
        _ => (format!("{across}, {down}"), "i, j", format!("i32({source}({x}, {y}))")),
    }
}

fn reduction(rng: &mut Rng, source: &str) -> String {
    let (ranges, steps, pixel) = window(rng, source);
    let term = pick(rng, &["p", "p", "p * p.w - 900", "ifel(p.x > 99, p, p.wzyx)"]);
    match pick(rng, &["sum", "sum", "max", "min"]) {
        "sum" => format!("rsum({ranges}) |{steps}| {{ let p = {pixel}\n{term} }}"),
        op => format!(
            "reduce(init=[x, 0, 255, 77], {ranges}) |{steps}, m| {{ let p = {pixel}\n{op}(m, {term}) }}"
        ),
    }
}

fn histogram(rng: &mut Rng, source: &str) -> String {
    let (ranges, steps, pixel) = window(rng, source);
    let (bins, bin) = [(256, "p.x"), (32, "p.y >> 3"), (100, "p.z - 60")][rng.usize(..3)];
    let weight = pick(rng, &["1", "1", "p.w >> 5", "p.y - 100"]);
    let summed = "mut! trans<counts>.cumsum!(dim=0)\n";
    let result = match rng.u8(..3) {
        0 => format!(
            "{summed}def m by reduce<counts>.find_first_index(dim=0) |_, _, seen| {{ seen > area / q }}\nlet v = [m(0), m(1), area, 0]"
        ),
        1 => format!(
            "let own = counts(x, 0)\n{summed}let v = [own, counts(edge(x, y).x, 0), counts(y, 1), area]"
        ),
        _ => format!(
            "let v = reduce(init=[0, 0, 0, area], 0..<{bins}) |k, top| {{ ifel(counts(k, 0) > top.x, [counts(k, 0), k, 0, top.w], top) }}"
        ),
    };
    format!(
        "@bounds({bins}, 2)\ndef counts |_, _| {{ 0 }}\nlet area = rsum({ranges}) |{steps}| {{\nlet p = {pixel}\n\
         mut! counts({bin}, 0) += {weight}\nmut! counts(p.w / 8, 1) += 1\n{}\n}}\n{result}",
        pick(rng, &["1", "1", "p.x & 1"])
    )
}

fn sort(rng: &mut Rng, source: &str) -> String {
    let (width, height) = [(13, 13), (17, 17), (150, 1), (11, 12)][rng.usize(..4)];
    let value = pick(rng, &["p", "p * 3 - 70", "p * 1000"]);
    format!(
        "@bounds({})\ndef all |k| {{ let p = i32({source}(x + k % {width} - 6, y + k / {width} - q))\n{value} }}\n\
         mut! trans<all>.sort!(dim=0)\nlet v = all(q * 14) + all(0)",
        width * height
    )
}

fn generate(rng: &mut Rng) -> String {
    let (mut source, mut text) = (pick(rng, &["edge", "border", "input_u8"]), PRELUDE.to_owned());
    if rng.u8(..3) == 0 {
        let first = reduction(rng, source);
        text += &format!(
            "\n@bounds(w, h)\ndef first |x, y| {{ u8({first}) }}\nlet again = sampler<first>(address=.ClampToEdge)"
        );
        source = "again";
    }
    let body = match rng.u8(..6) {
        0 => sort(rng, source),
        1 | 2 => histogram(rng, source),
        _ => format!("let v = {}", reduction(rng, source)),
    };
    format!("{text}\ndef result_u8 |x, y| {{\n{body}\nu8(v + (v >> 8))\n}}")
}

fn set(run: &mut Run, [r, q]: [i32; 2]) {
    run.settings.values.extend([("r".into(), Value::Integer(r)), ("q".into(), Value::Integer(q))]);
}

/// The interpreter runs both, and so also reports any access that is out of range.
#[test]
fn windows_keep_the_pixels_of_generated_filters() {
    let count = std::env::var("FOLDWORK_CASES").map_or(36, |count| count.parse().unwrap());
    let mut taken =
        BTreeMap::from(["window", "slides from pixel", "never sorted"].map(|way| (way, 0)));
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let program = generate(rng);
        let passes =
            |kernel: &mut _| Target::Cpu.passes().iter().for_each(|pass| (pass.run)(kernel));
        let mut runs = [Run::new(&program), Run::after(&program, passes)];
        let said = runs[1].filter.kernel.explain(None).concat();
        taken.iter_mut().for_each(|(way, count)| *count += usize::from(said.contains(way)));
        for r in [rng.i32(0..3), rng.i32(3..8)] {
            let (picture, q) = (Picture::noise(rng.usize(1..9), rng.usize(1..9)), rng.i32(1..10));
            runs.iter_mut().for_each(|run| set(run, [r, q]));
            assert_eq!(
                runs[0].on(&picture),
                runs[1].on(&picture),
                "seed {seed}, r {r}, q {q}\n{program}"
            );
        }
    }
    assert!(taken.values().all(|&count| count >= 3), "{taken:?}");
}

/// Whole vectors, strips and bands need pictures that only compiled code is quick enough for.
#[test]
fn compiled_windows_give_the_pixels_of_the_plain_loops() {
    let count = std::env::var("FOLDWORK_CASES").map_or(5, |count| count.parse().unwrap());
    for seed in 1000..1000 + count {
        let rng = &mut Rng::with_seed(seed);
        let program = generate(rng);
        let mut runs = [
            Run::compiled(
                &program,
                &["inline", "flatten"].map(|name| pipeline::pass(name).unwrap()),
            ),
            Run::on_cpu(&program),
        ];
        for (r, width, height) in [(rng.i32(0..6), 67, 50), (rng.i32(6..20), 420, 9), (130, 19, 3)]
        {
            let (picture, q) = (Picture::noise(width, height), rng.i32(1..10));
            runs.iter_mut().for_each(|run| set(run, [r, q]));
            assert!(
                runs[0].on(&picture) == runs[1].on(&picture),
                "seed {seed}, r {r}, q {q}\n{program}"
            );
        }
    }
}
