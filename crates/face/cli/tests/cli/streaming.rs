//! Inputs that are read a piece at a time, against the same numbers in one mapped file.

use crate::bench::Bench;
use foldwork_data::{Element, Output};

/// More than one piece of `f64`, and not a whole number of blocks.
const ROWS: usize = 700_001;

fn number(n: usize) -> f64 {
    ((n * n + 7 * n) % 1999) as f64 / 10.0 - 99.0
}

fn save(bench: &Bench, name: &str, shape: &[usize], numbers: impl Iterator<Item = f64>) {
    let mut output = Output::to_file(&bench.path(name), shape, Element::F64).unwrap();
    for (bytes, number) in output.bytes_mut().as_chunks_mut().0.iter_mut().zip(numbers) {
        *bytes = number.to_ne_bytes();
    }
    output.finish().unwrap();
}

fn with_vector() -> Bench {
    let bench = Bench::new();
    for (name, rows) in [("x.npy", 0..ROWS), ("a.npy", 0..5), ("b.npy", 5..ROWS - 9)] {
        save(&bench, name, &[rows.len()], rows.map(number));
    }
    bench.write("c.csv", (ROWS - 9..ROWS).map(|n| format!("{}\n", number(n))).collect::<String>());
    bench
}

const JOINED: &str = "--in X=a.npy --in X=b.npy --in X=c.csv";

#[test]
fn pipes_and_joined_files_have_the_bits_of_one_file() {
    let bench = with_vector();
    bench.ok("mkfifo fifo");
    for program in ["mean", "iamax"] {
        let expected = bench.ok(&format!("foldwork run {program} x.npy"));
        for line in [
            format!("cat x.npy | foldwork run {program} -"),
            format!("cat x.npy | foldwork run {program} /dev/stdin"),
            format!("cat x.npy > fifo & foldwork run {program} fifo"),
            format!("foldwork run {program} {JOINED}"),
            format!("cat b.npy | foldwork run {program} {}", JOINED.replace("b.npy", "-")),
        ] {
            assert_eq!(bench.ok(&line), expected, "{line}");
        }
    }
    assert_eq!(
        bench.ok(&format!("foldwork run dot {JOINED} x.npy")),
        bench.ok("foldwork run dot x.npy x.npy")
    );
}

#[test]
fn two_columns_of_one_pipe_make_two_inputs() {
    let bench = Bench::new();
    let rows = (0..ROWS).map(|n| format!("{},{}\n", n % 10, if n == 600_000 { "" } else { "2" }));
    bench.write("t.csv", format!("a,b\n{}", rows.collect::<String>()));
    assert_eq!(
        bench.ok("cat t.csv | foldwork run dot -:a -:a"),
        format!("S = {}\n", 285 * (ROWS / 10))
    );
    let outcome = bench.run("foldwork run iamax t.csv:b");
    assert_eq!(outcome.err, "warning: t.csv:600002: a blank cell is read as NaN\n");
}

#[test]
fn a_staged_fold_reads_files_twice_and_refuses_a_pipe() {
    let bench = with_vector();
    let expected = bench.ok("foldwork run variance x.npy");
    assert_eq!(bench.ok(&format!("foldwork run variance {JOINED}")), expected);
    assert_eq!(
        bench.ok(&format!("foldwork run variance {} < b.npy", JOINED.replace("b.npy", "-"))),
        expected
    );
    for file in ["x.npy", "c.csv"] {
        let line = format!("cat {file} | foldwork run variance -");
        bench.refuses(&line, &["needs 2 passes over `X`, and standard input is a pipe"]);
    }
}

#[test]
fn rows_are_streamed_and_what_cannot_be_split_is_held() {
    let bench = with_vector();
    save(&bench, "m.npy", &[ROWS / 4, 4], (0..).map(number));
    save(&bench, "v.npy", &[ROWS / 4], (3..).map(number));
    bench.write("w.csv", "1,2,3,4");
    for (program, large, other) in
        [("gemv", "m.npy", "w.csv"), ("gemv_t", "m.npy", "v.npy"), ("running_sum", "x.npy", "")]
    {
        bench.ok(&format!("foldwork run {program} {large} {other} -o mapped.npy"));
        bench.ok(&format!("cat {large} | foldwork run {program} - {other} -o piped.npy"));
        bench.ok("cmp mapped.npy piped.npy");
    }
}

#[test]
fn an_output_that_grows_reaches_every_destination_whole_or_not_at_all() {
    let bench = with_vector();
    bench.write("centre.py", "import numpy as np\ndef centre(x):\n    top = 0.0\n    for v in x:\n        top = max(top, v)\n    out = np.empty(len(x))\n    for i in range(len(x)):\n        out[i] = x[i] - top\n    return out\n");
    for program in ["ema --set Alpha=0.25", "centre.py"] {
        let input = if program.starts_with("ema") { "X" } else { "x" };
        let joined = format!("--in {input}=a.npy --in {input}=b.npy --in {input}=c.csv");
        for rest in ["", "-o - | cksum", "-o y.csv && cksum y.csv", "-o y.npy && cksum y.npy"] {
            let run = |files: &str| bench.ok(&format!("foldwork run {program} {files} {rest}"));
            assert_eq!(run(&joined), run("x.npy"), "{program} {rest}");
        }
    }
    for rest in ["-o -", "-o cut.npy"] {
        let cut_short = bench.run(&format!("head -c -8 x.npy | foldwork run running_sum - {rest}"));
        assert_eq!((cut_short.status, &*cut_short.out), (Some(2), ""));
    }
    bench.ok("test ! -e cut.npy");
}

#[test]
fn late_faults_read_as_they_do_in_memory() {
    let bench = with_vector();
    bench.write("bad.csv", "1\n2\nthree\n");
    for line in [
        "foldwork run sum --in X=x.npy --in X=bad.csv",
        "foldwork run sum --in X=x.npy --in X=missing.npy",
        "head -c 5000000 x.npy | foldwork run sum -",
        "cat x.npy a.npy | foldwork run sum -",
        "cat x.npy | foldwork run dot - b.npy",
        "cat b.npy | foldwork run dot - x.npy",
        "cat x.npy | foldwork run dot - c.csv",
    ] {
        // A run with a stored type is not streamed.
        let (streamed, held) = (bench.run(line), bench.run(&format!("{line} --type X=f64")));
        assert_eq!((streamed.status, &streamed.err), (Some(2), &held.err), "{line}");
    }
}

#[test]
fn memory_does_not_grow_with_a_pipe() {
    let bench = Bench::new();
    let header = "\\223NUMPY\\001\\000\\100\\000%-63s\\n";
    let fields = "{'descr':'|u1','fortran_order':False,'shape':(600000000,)}";
    let source = format!("(printf '{header}' \"{fields}\"; head -c 599999999 /dev/zero; printf A)");
    let line = format!("{source} | (ulimit -d 300000; foldwork run iamax - --threads 2)");
    assert_eq!(bench.ok(&line), "I = 599999999\n");
}

#[test]
fn memory_does_not_grow_with_the_output_of_a_scan() {
    let bench = Bench::new();
    let header = "\\223NUMPY\\001\\000\\100\\000%-63s\\n";
    let fields = "{'descr':'<f8','fortran_order':False,'shape':(40000000,)}";
    let source = format!("(printf '{header}' \"{fields}\"; head -c 320000000 /dev/zero)");
    bench.ok(&format!(
        "{source} | (ulimit -d 200000; foldwork run running_sum - -o y.npy --threads 2)"
    ));
    assert_eq!(bench.ok("foldwork run iamax y.npy; wc -c < y.npy"), "I = 0\n320000128\n");
}
