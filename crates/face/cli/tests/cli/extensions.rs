//! Each way in which the `.sure` language goes beyond the original's, as a user meets it.

use crate::bench::Bench;
use crate::dfactl::with_specs;
use serde_json::json;

const RUNNING_SUM: &str = "\
N = 4;
input X[N];
system ((i) | 0 <= i < N) { s(i) = s(i-1) + X[i]; }
input ((i) | i = -1) : s(i) = 0;
output Running[N] ((i) | 0 <= i < N) : Running[i] = s(i);
data X = { 1, 2, 3, 4 };
";

/// A folder whose `a.sure` is the running sum, with some of its text replaced.
fn edited(edits: &[(&str, &str)]) -> Bench {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    };
    let bench = Bench::new();
    bench.write("a.sure", edits.iter().fold(RUNNING_SUM.to_owned(), edit));
    bench
}

/// The values in a report of `dfactl`.
#[track_caller]
fn values(bench: &Bench, arguments: &str) -> String {
    let report = bench.ok(&format!("dfactl {arguments}"));
    let values = report.lines().filter_map(|line| Some(line.split_once("] = ")?.1));
    values.collect::<Vec<_>>().join(" ")
}

#[test]
fn exponents_block_comments_a_byte_order_mark_and_derived_sizes() {
    let bench =
        edited(&[("N = 4;", "\u{feff}M = 2; /* twice\r\n that: */ N = 2*M;"), ("= 0;", "= 1e-1;")]);
    assert_eq!(values(&bench, "a.sure"), "1.1 3.1 6.1 10.1");
}

#[test]
fn more_functions_and_constants_unless_the_file_defines_the_name() {
    let bench = edited(&[("s(i-1) + X[i]", "min(inf, max(nan, log(X[i])))")]);
    assert_eq!(values(&bench, "a.sure"), "0 0.693147 1.09861 1.38629");
    let bench =
        edited(&[("N = 4;", "N = 4; inf = 7;"), ("s(i) = 0", "s(i) = inf"), ("s(", "max(")]);
    assert_eq!(values(&bench, "a.sure"), "8 10 13 17");
}

#[test]
fn iota_and_an_index_on_an_input_face() {
    let bench = edited(&[("{ 1, 2, 3, 4 }", "iota"), ("s(i) = 0", "s(i) = 10 * i")]);
    assert_eq!(values(&bench, "a.sure"), "-10 -9 -7 -4");
    let run = edited(&[]).json("foldwork run a.sure --in X=iota --target interp");
    assert_eq!(run["outputs"]["Running"], json!([0.0, 1.0, 3.0, 6.0]));
    edited(&[("+ X[i]", "+ i")]).refuses("dfactl a.sure", &["a.sure:3", "index"]);
}

#[test]
fn the_short_form_takes_no_part_in_the_flux_rule() {
    let bench = edited(&[]);
    assert_eq!(values(&bench, "a.sure --tau 1"), "1 3 6 10");
    assert!(bench.ok("dfactl a.sure").contains("  output Running <- s\n"));
}

#[test]
fn any_bounded_domain() {
    let diamond = "system ((i,j) | 0 <= i + j <= 2, 0 <= i - j <= 2) { one(i,j) = 1; }
                   output C[3] ((i,j) | 0 <= i + j <= 2, 0 <= i - j <= 2) : C[i] = one(i,j);";
    let bench = Bench::new();
    assert!(bench.write("a.sure", diamond).ok("dfactl a.sure").contains("latency=1  work=5\n"));
    edited(&[("(i) | 0 <= i < N) {", "(i) | 0 <= i) {")]).refuses("dfactl a.sure", &["bound"]);
}

#[test]
fn data_is_needed_only_to_run() {
    let bench = edited(&[("data X = { 1, 2, 3, 4 };", "")]);
    bench.ok("foldwork check a.sure && foldwork schedule a.sure");
    bench.refuses("dfactl a.sure", &["`X` has no data"]);
    let run =
        bench.write("x.txt", "5\n6\n").json("foldwork run a.sure --in X=x.txt --target interp");
    assert_eq!(run["outputs"]["Running"], json!([5.0, 11.0]));
    edited(&[("N = 4", "N = 5")]).refuses("dfactl a.sure", &["`X` has 4 values"]);
}

#[test]
fn one_element_and_none() {
    let bench = Bench::new();
    let normals = |report: &str| report.lines().take(5).collect::<String>();
    for (size, sum, costs) in [(1, "3", "latency=1  work=2"), (0, "0", "latency=0  work=0")] {
        for schedule in ["free", "linear"] {
            let arguments = format!("asum --set N={size} --set X=-3 --schedule {schedule}");
            let report = bench.ok(&format!("dfactl {arguments}"));
            assert_eq!(values(&bench, &arguments), sum);
            assert_eq!(normals(&report), normals(&bench.ok("dfactl asum")));
            assert!(report.contains(costs) && report.contains("edges=0  minSlack(tau.theta)=0"));
        }
    }
}

#[test]
fn division_by_zero_warns_with_the_point() {
    let bench = edited(&[("+ X[i]", "+ 1 / (X[i] - 3)")]);
    assert_eq!(values(&bench, "a.sure"), "-0.5 -1.5 inf inf");
    for flags in ["", "--tau 1", "--tau -1"] {
        let warning = bench.run(&format!("dfactl a.sure {flags}")).err;
        assert!(
            warning.contains("division by zero in s(2)") && warning.contains("a.sure:3"),
            "{warning}"
        );
    }
    let on_a_face = edited(&[("s(i) = 0", "s(i) = 0 / 0")]).run("dfactl a.sure --tau 1");
    assert!(
        on_a_face.err.contains("in s(-1)") && on_a_face.out.contains("= nan\n"),
        "{on_a_face:?}"
    );
}

#[test]
fn cycles_and_reads_past_the_end_are_found_by_the_checks() {
    for command in ["dfactl a.sure", "foldwork check a.sure"] {
        edited(&[("s(i-1) +", "s(i) +")]).refuses(command, &["a.sure:3", "s(0)"]);
        edited(&[("+ X[i]", "+ X[i+1]")]).refuses(command, &["a.sure:3", "X[4]"]);
    }
}

#[test]
fn overlapping_equations_are_an_error() {
    edited(&[("X[i]; }", "X[i]; s(i | i = 2) = 0; }")]).refuses("dfactl a.sure", &["s(2)"]);
}

#[test]
fn nothing_is_silently_misread() {
    edited(&[("N = 4", "N = 4.9")]).refuses("dfactl a.sure", &["a.sure:1"]);
    edited(&[("{ 1, 2,", "{ 1.5.2,")]).refuses("dfactl a.sure", &["a.sure:6"]);
    edited(&[("data X", "tau = [1, 1]; data X")]).refuses("dfactl a.sure", &["length 2"]);
    edited(&[("data X", "data X = 1; data X")]).refuses("dfactl a.sure", &["a.sure:6", "`X`"]);
    let bench = edited(&[]);
    bench.refuses("dfactl asum --tau 1x,1", &["`1x` is not a whole number"]);
    bench.refuses("dfactl asum --tau 1", &["length 1", "rank 2"]);
    let wide = bench.json("foldwork schedule a.sure --tau 1 --set N=4294967300");
    assert_eq!(wide["work"], 4_294_967_300u64);
}

#[test]
fn offsets_order_a_read_at_the_same_point() {
    let report = with_specs().ok("foldwork schedule same_point.sure --offset s=1");
    assert!(
        report.contains("offsets s = 1 is legal") && report.contains("S[0] = 9.75"),
        "{report}"
    );
}

#[test]
fn unwritten_elements_are_not_printed_and_are_zero_in_arrays() {
    let bench = edited(&[("0 <= i < N) : Running", "2 <= i < N) : Running")]);
    assert_eq!(values(&bench, "a.sure"), "6 10");
    let run = bench.json("foldwork run a.sure --target interp");
    assert_eq!(run["outputs"]["Running"], json!([0.0, 0.0, 6.0, 10.0]));
}

#[test]
fn the_retired_syntax_is_named() {
    edited(&[("input ((i) | i = -1) : s(i)", "boundary s(i)")])
        .refuses("dfactl a.sure", &["retired"]);
}
