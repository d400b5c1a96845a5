//! The passes on nests, each against the interpreter without it, and where each must not fire.

use super::{Subject, seeds};
use crate::support::interpret;
use fastrand::Rng;
use foldwork_ir::{BinaryOp, Expr, Kernel, Stmt, Type, each_stmt};
use foldwork_passes::analysis::{Interior, Ranges};
use foldwork_passes::pipeline::{self, Pass, Target};

/// The kernel after each pass in turn, checked on a wide image and a tall one.
fn stages(subject: &Subject) -> Vec<Kernel> {
    let mut kernel = subject.filter.kernel.clone();
    let after = |pass: Pass| {
        (pass.run)(&mut kernel);
        kernel
            .clone()
            .verify()
            .unwrap_or_else(|error| panic!("{}: {error}\n{}", pass.name, subject.text))
    };
    let kernels: Vec<_> = Target::Cpu.passes().into_iter().map(after).collect();
    for size in [(1, 1), (9, 2), (2, 35)] {
        let run = subject.run(&mut Rng::with_seed(size.0.into()), size);
        let found: Vec<_> =
            kernels.iter().map(|kernel| interpret(kernel, &run.params, &run.inputs)).collect();
        subject.assert_right(&run, &found, "after a pass");
    }
    kernels.iter().map(|kernel| Kernel::clone(kernel)).collect()
}

#[test]
fn no_pass_changes_a_generated_filter() {
    for seed in seeds(2000, 12) {
        stages(&Subject::new(&foldwork_stress::stencils(seed)));
    }
}

fn filter(before: &str, result: &str) -> Subject {
    Subject::new(&format!(
        "@param_i32 p(SLIDER, min=-1, max=5, init=1)\nlet [w, h] = input_u8.extent()\n\
         let s = sampler<input_u8>(address=.ClampToEdge)\n{before}\n\
         def result_u8 |x, y| {{\n{result}\n}}"
    ))
}

/// Runs every pass on each filter, and holds what `observe` sees then against what is expected.
#[track_caller]
fn expect<T: PartialEq + std::fmt::Debug>(
    observe: impl Fn(&Kernel) -> T,
    cases: &[(&str, &str, T)],
) {
    for (before, result, expected) in cases {
        let tuned = stages(&filter(before, result)).pop().unwrap();
        assert_eq!(&observe(&tuned), expected, "{before}\n{result}\n{tuned}");
    }
}

fn operations(kernel: &Kernel, wanted: &[BinaryOp]) -> usize {
    let is_wanted =
        |&id: &_| matches!(kernel.arena[id], Expr::Binary(op, ..) if wanted.contains(&op));
    kernel.arena.nodes_in(&kernel.body).into_iter().filter(is_wanted).count()
}

/// The types of the buffers that the kernel's own block allocates.
fn whole_tensors(kernel: &Kernel) -> Vec<Type> {
    let allocated = |stmt: &Stmt| match stmt {
        Stmt::Alloc(buffer) => Some(kernel.arena[*buffer].ty),
        _ => None,
    };
    kernel.body.iter().filter_map(allocated).collect()
}

fn states(kernel: &Kernel) -> usize {
    let mut states = 0;
    each_stmt(&kernel.body, &mut |stmt| {
        if let Stmt::Fold(fold) = stmt {
            states += fold.states.len();
        }
    });
    states
}

#[test]
fn short_folds_are_written_out() {
    expect(
        states,
        &[
            ("", "u8(vec4(rsum(0..<3) |i| { f32(input_u8(x, y).x) * i }))", 0),
            ("", "u8(vec4(rsum(0..<65) |i| { f32(input_u8(x, y).x) * i }))", 1),
        ],
    );
}

#[test]
fn only_clamps_that_do_nothing_go() {
    expect(
        |kernel| operations(kernel, &[BinaryOp::Min, BinaryOp::Max]),
        &[
            ("", "u8(vec4(clamp(input_u8(x, y).x * 2, 0, 510)))", 0),
            ("", "u8(vec4(clamp(input_u8(x, y).x * 2, 0, 509)))", 1),
            ("", "u8(vec4(max(i32(input_u8(x, y).x) * 16777216, 0) >> 24))", 1),
            ("", "u8(vec4(min(sqrt(f32(input_u8(x, y).x)), 99.0)))", 1),
            ("", "u8(vec4(min(sqrt(f32(input_u8(x, y).x) - 1.0), 99.0)))", 2),
        ],
    );
}

#[test]
fn levels_are_divided_by_multiplying() {
    expect(
        |kernel| operations(kernel, &[BinaryOp::Div]),
        &[
            ("", "u8(to_ncolor(input_u8(x, y)) * 16777216.0 * (x + 1))", 0),
            ("", "u8(vec4(f32(input_u8(x, y).x * 5) / 255.0 * x))", 1),
            ("", "u8(vec4(f32(input_u8(x, y).x) / 0.0 * x))", 1),
        ],
    );
}

#[test]
fn costly_functions_of_one_small_integer_become_tables() {
    expect(
        whole_tensors,
        &[
            ("", "to_u8color(to_lbgra(input_u8(x, y)) * p)", vec![Type::U8]),
            ("", "to_u8color(to_lbgra(input_u8(x, y)) * x)", vec![Type::F32]),
            ("", "u8(vec4(99.0 * sin(f32(x % 7 - 3))))", vec![Type::U32]),
            ("", "u8(vec4(99.0 * sin(f32(input_u8(x, y).x + x))))", vec![]),
            ("", "u8(vec4(99.0 * sin(ifel(x < y, 1.0, 2.0))))", vec![Type::U32]),
            ("", "u8(f32(input_u8(x, y)) * 0.5)", vec![]),
        ],
    );
}

#[test]
fn sums_share_a_word_only_if_they_fit_16_bits() {
    expect(
        states,
        &[
            ("", "u8(rsum(0..<p) |i| { i32(s(x + i, y)) * 51 } >> 8)", 2),
            ("", "u8(rsum(0..<p) |i| { i32(s(x + i, y)) * 52 } >> 8)", 4),
            ("", "u8(rsum(0..<p) |i| { (i32(s(x + i, y)) - i32(s(x, y + i))) * 25 } >> 8)", 2),
            ("", "u8(rsum(0..<p) |i| { (i32(s(x + i, y)) - i32(s(x, y + i))) * 26 } >> 8)", 4),
            ("", "u8(reduce(init=vec4(-9), 0..<p) |i, a| { max(a, i32(s(x + i, y))) })", 1),
            ("", "u8(reduce(init=vec4(-9), 0..<p) |i, a| { max(a, i32(s(x + i, y)) + 1) })", 4),
        ],
    );
    let is_packed = |kernel: &Kernel| {
        kernel
            .arena
            .nodes_in(&kernel.body)
            .into_iter()
            .any(|id| kernel.arena.as_int(id) == Some(0x00ff_00ff))
    };
    expect(
        is_packed,
        &[
            ("", "u8((i32(s(x - 1, y)) * 255 - i32(s(x, y)) - i32(s(x + 1, y))) >> 8)", true),
            ("", "u8((i32(s(x - 1, y)) * 256 - i32(s(x, y)) - i32(s(x + 1, y))) >> 8)", false),
        ],
    );
}

#[test]
fn extremes_of_channels_are_taken_on_bytes() {
    expect(
        |kernel| operations(kernel, &[BinaryOp::MinBytes, BinaryOp::Or]),
        &[
            ("", "min(input_u8(x, y), s(x + 1, y))", 1),
            ("", "u8(min(i32(input_u8(x, y)), i32(s(x + 1, y)).yzwx))", 3),
        ],
    );
}

#[test]
fn tensors_are_stored_as_narrow_as_their_values() {
    let tensor = |value: &str| format!("@bounds(w, h)\ndef t |x, y| {{ {value} }}");
    let [byte, short, wide] =
        ["- 128", "* -128", "* 258"].map(|op| tensor(&format!("i32(s(x, y).x) {op}")));
    let result = "u8(vec4(t(y, x) / 3))";
    expect(
        whole_tensors,
        &[
            (&byte, result, vec![Type::I8]),
            (&short, result, vec![Type::I16]),
            (&wide, result, vec![Type::I32]),
        ],
    );
}

#[test]
fn stages_fuse_only_if_they_read_nearby_rows() {
    let t = "@bounds(w, h)\ndef t |x, y| { f32(s(x + 1, y).x) }\nlet e = sampler<t>(address=.ClampToEdge)";
    let chain = format!(
        "{t}\n@bounds(w, h)\ndef u |x, y| {{ e(x, y - p) - e(x, y + 1) }}\nlet f = sampler<u>(address=.ClampToEdge)"
    );
    let summed = format!("{t}\nlet total = t.sum |_, _, v| {{ v }}");
    expect(
        |kernel| whole_tensors(kernel).len(),
        &[
            (t, "u8(vec4(t(x, y)))", 0),
            (t, "u8(vec4(e(x - 1, y - 2) + e(w - x, y + p)))", 0),
            (&chain, "u8(vec4(f(x, y + 2) + f(x, y - 1) + e(x, y - 3)))", 0),
            (&chain, "u8(vec4(f(x, y + (i32(e(x, y)) & 3))))", 0),
            (&chain, "u8(vec4(f(x, y + 2) + e(x, 0)))", 1),
            (t, "u8(vec4(e(x, h - y)))", 1),
            (t, "u8(vec4(e(x, 2 * y)))", 1),
            (t, "u8(vec4(e(x, y + w)))", 1),
            (t, "u8(vec4(t(x + 5, y)))", 1),
            (&summed, "u8(vec4(e(x, y) + total))", 1),
        ],
    );
}

#[test]
fn costly_work_on_a_folds_index_is_done_once_for_each_row() {
    let tables = |kernel: &Kernel| {
        let mut tables = 0;
        each_stmt(&kernel.body, &mut |stmt| {
            tables +=
                usize::from(matches!(*stmt, Stmt::Alloc(id) if kernel.arena[id].name == "steps"));
        });
        tables
    };
    expect(
        tables,
        &[
            ("", "u8(rsum(-p..<p) |i| { i32(s(x, y + i)) })", 1),
            ("", "u8(rsum(-p..<p) |i| { i32(s(x + i32(0.7 * i), y)) })", 1),
            ("", "u8(rsum(-p..<p) |i| { i32(s(x + (i * p - 1) * 2 + p, y)) })", 0),
            ("", "u8(vec4(rsum(-p..<p, 0..<p) |i, j| { x * exp(0.1 * i * j) }))", 1),
            ("", "u8(vec4(rsum(0..<9 * p, -p..<5 * p) |i, j| { x * sin(0.1 * i - j) }))", 1),
            ("", "u8(rsum(-p..<x % 3) |i| { i32(s(x, y + i)) })", 0),
            ("", "u8(rsum(0..<h) |i| { i32(s(x, y + i)) })", 0),
        ],
    );
}

#[test]
fn strips_of_columns_do_not_show() {
    let t = "@bounds(w, h)\ndef t |x, y| { f32(s(x + 1, y)) }\nlet e = sampler<t>(address=.ClampToEdge)";
    for (column, has_strips) in [("x", true), ("x + 1", false)] {
        let subject = filter(t, &format!("u8(e({column}, y - 9) - e(x, y + 1))"));
        let kernel = subject.optimised();
        let (tuned, mut starts_within_a_row) = (stages(&subject).pop().unwrap(), false);
        each_stmt(&tuned.body, &mut |stmt| {
            let Stmt::Parallel(each) = stmt else { return };
            starts_within_a_row |= tuned.arena.as_const(each.range.start).is_none();
        });
        assert_eq!(starts_within_a_row, has_strips);
        subject.check_compiled(&kernel, "cc", &[(127, 2), (128, 1), (129, 18), (300, 3)]);
    }
}

#[test]
fn the_interior_is_as_wide_as_it_can_be() {
    // With `p` at 2, in the second of three rows of 20.
    let cases = [
        ("s(x - 1, y) + s(x + 3, y)", Some(1..17)),
        ("s(w - x, y)", Some(1..20)),
        ("u8(rsum(-p..<p + 1) |i| { i32(s(x + i * p, y)) })", Some(4..16)),
        ("u8(rsum(max(x - p, 0)..<min(x + 2, w)) |i| { i32(s(i, y)) })", Some(2..19)),
        ("input_u8(x + 5, y + 1)", Some(0..15)),
        ("s(x + 2147483640, y)", Some(0..0)),
        ("s(2 * x, y)", None),
        ("s(x + input_u8(x, y).x, y)", None),
    ];
    for (result, expected) in cases {
        let subject = filter("", result);
        let mut kernel = subject.filter.kernel.clone();
        (pipeline::pass("inline").unwrap().run)(&mut kernel);
        let mut ranges = Ranges::new(&kernel);
        let Some(Stmt::Parallel(rows)) = kernel.body.last().cloned() else { panic!("{kernel}") };
        let [Stmt::Parallel(columns)] = &rows.body[..] else { panic!("{kernel}") };
        let ends = Interior::of(&mut kernel.arena, &mut ranges, columns).map(|interior| {
            let mut known = vec![(rows.range.index, kernel.arena.constant(1))];
            for stmt in &kernel.body {
                if let Stmt::Let { var, value } = *stmt {
                    known.push((var, kernel.arena.substitute(value, &known)));
                }
            }
            let [start, end] = [interior.start, interior.end].map(|end| {
                let end = kernel.arena.substitute(end, &known);
                kernel.evaluate(end, &subject.params((20, 3), 2)).unwrap().as_int().clamp(0, 20)
            });
            start..end
        });
        assert_eq!(ends, expected, "{result}");
    }
}
