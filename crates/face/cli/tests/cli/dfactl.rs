//! `dfactl`: its flags, reports, files and exit codes.

use crate::bench::Bench;
use serde_json::{Value, json};
use std::fs;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// A folder with the language's test specs, and the catalog under `docs/SURE`.
pub(crate) fn with_specs() -> Bench {
    let bench = Bench::new();
    bench.ok(&format!("cp '{HERE}'/../../front/sure/tests/sure/cases/*.sure ."));
    // The reports know these two by names that the catalog has too.
    bench.ok("mv fed_horner.sure horner.sure && mv ramp_distance.sure edit_distance.sure");
    bench.ok(&format!("mkdir docs && cp -R '{HERE}/../../../docs/SURE' docs"));
    bench
}

fn expected(name: &str) -> String {
    fs::read_to_string(format!("{HERE}/tests/cli/reports/{name}")).unwrap()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn every_report_is_the_originals_byte_for_byte() {
    let bench = with_specs();
    let mut reports = 0;
    for file in fs::read_dir(format!("{HERE}/tests/cli/reports")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let (spec, flags) = match file.split_once('.').unwrap() {
            (spec, "free.txt") => (spec, ""),
            (spec, "linear.txt") => (spec, "--schedule linear"),
            (spec, "reversed.txt") => (spec, "--tau -1,1"),
            _ => continue,
        };
        let (outcome, wanted) =
            (bench.run(&format!("dfactl --sure {spec}.sure {flags}")), expected(&file));
        assert_eq!(outcome.out, wanted, "{file}");
        assert_eq!(outcome.status, Some(wanted.ends_with("FAILED\n").into()), "{file}");
        assert_eq!(outcome.err.is_empty(), !file.contains("reversed"), "{file}: {}", outcome.err);
        reports += 1;
    }
    assert_eq!(reports, 14);
}

#[test]
fn both_json_files_are_the_originals() {
    let bench = with_specs();
    let out =
        bench.ok("dfactl horner.sure --schedule linear --emit-rdg g.json --emit-schedule t.json");
    assert_eq!(out, "wrote RDG JSON: g.json\nwrote schedule JSON: t.json\n");
    bench.ok("dfactl shear.sure --emit-rdg affine.json");
    for (made, name) in [("g", "horner.rdg"), ("t", "horner.schedule"), ("affine", "shear.rdg")] {
        let made = parsed(&bench.read(&format!("{made}.json")));
        assert_eq!(made, parsed(&expected(&format!("{name}.json"))));
    }
}

#[test]
fn a_file_is_written_without_data_or_a_verdict() {
    let bench = with_specs();
    bench.write("backward.sure", bench.read("horner.sure").replace("[1, 1]", "[-1, 1]"));
    bench.write("still.sure", bench.read("horner.sure").replace("[1, 1]", "[0, 0]"));
    for subject in [
        "asum --set N=9",
        "horner.sure --tau -1,1",
        "same_point.sure --tau 1,1",
        "backward.sure",
        "backward.sure --schedule linear",
        "backward.sure --tau 1,1",
        "still.sure --schedule linear",
    ] {
        for (flag, what) in [("rdg", "RDG"), ("schedule", "schedule")] {
            let outcome = bench.run(&format!("rm -f o; dfactl {subject} --emit-{flag} o"));
            assert_eq!((outcome.status, &*outcome.err), (Some(0), ""), "{subject}");
            assert_eq!(outcome.out, format!("wrote {what} JSON: o\n"));
            assert_eq!(parsed(&bench.read("o"))["rank"], 2);
        }
    }
}

#[test]
fn emitted_times_are_not_shifted() {
    let bench = with_specs();
    bench.ok("dfactl fir.sure --emit-schedule free.json && dfactl fir.sure --tau 2,1 --emit-schedule t.json");
    let (free, linear) = (parsed(&bench.read("free.json")), parsed(&bench.read("t.json")));
    assert_eq!(free["schedule"], json!({"kind": "free"}));
    assert_eq!(free["variables"][0]["points"][0], json!({"p": [0, -1], "t": 1}));
    assert_eq!(linear["variables"][0]["points"][0], json!({"p": [0, -1], "t": -1}));
    assert_eq!(linear["bounds"], json!({"lo": [0, -1], "hi": [5, 1]}));
}

#[test]
fn the_three_reductions_run_as_documented() {
    let bench = with_specs();
    for (name, value, edges, peak, work) in [
        ("asum", "S[0] = 10", 3, 2, 8),
        ("nrm2", "R[0] = 5", 3, 2, 8),
        ("iamax", "I[0] = 1", 9, 4, 16),
    ] {
        for flags in ["", "--tau 1,1"] {
            let out = bench.ok(&format!("dfactl --sure docs/SURE/{name}.sure {flags}"));
            let costs = format!(
                "edges={edges}  minSlack(tau.theta)=1\nMemory cardinality: peakLiveValues={peak}  latency=4  work={work}\n"
            );
            assert!(out.contains(&format!("  {value}\n")) && out.contains(&costs), "{out}");
        }
        let reversed = bench.run(&format!("dfactl --sure docs/SURE/{name}.sure --tau -1,1"));
        assert_eq!(reversed.status, Some(1));
        assert!(reversed.out.contains("has non-negative flux"), "{reversed:?}");
        for part in ["ILLEGAL", "input face (const)", "output face"] {
            assert!(reversed.err.contains(part), "{reversed:?}");
        }
    }
}

#[test]
fn the_later_flag_wins() {
    let bench = with_specs();
    for (flags, schedule) in [
        ("--tau 2,1 --schedule free", "free"),
        ("--schedule free --tau 2,1", "linear tau=[2,1]"),
        ("--tau 2,1 --schedule linear", "linear tau=[2,1]"),
        ("--tau 2,1 --schedule free --tau 3,1", "linear tau=[3,1]"),
        ("--schedule linear --schedule free", "free"),
    ] {
        let out = bench.ok(&format!("dfactl horner.sure {flags} --quiet"));
        assert!(out.contains(&format!("normal (1,0)\n\nschedule: {schedule}\n")), "{flags}\n{out}");
    }
}

#[test]
fn linear_without_a_tau_goes_on_as_free() {
    let note = "\nnote: program declares no tau; using free.\n\nschedule: free";
    let wanted = expected("shear.free.txt").replace("\nschedule: free", note);
    assert_eq!(with_specs().ok("dfactl shear.sure --schedule linear"), wanted);
}

#[test]
fn flux_fails_at_an_output_too_and_the_files_own_tau_is_checked() {
    let bench = with_specs();
    let outcome = bench.run("dfactl spread.sure --tau 0,1 --quiet");
    let line =
        "\nsure: output face Left has non-positive flux (tau.n <= 0) under the requested tau\n";
    assert!(outcome.status == Some(1) && outcome.out.contains(line), "{outcome:?}");
    bench.write("own.sure", bench.read("horner.sure").replace("[1, 1]", "[-1, 1]"));
    bench.refuses("dfactl own.sure", &["T -> t has non-negative flux", "own.sure:8"]);
}

#[test]
fn sixteen_violations_are_listed_at_any_size() {
    let outcome =
        with_specs().run("dfactl same_point.sure --tau 1,1 --set N=1000000000000 --set X=1");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.out.contains("edges=1999999999999  minSlack(tau.theta)=0  violations=16:"));
    assert!(
        outcome.out.contains("s(15, 0) reads q(15, 0)  slack=0 (need >= 1)\n\n"),
        "{outcome:?}"
    );
    assert!(outcome.err.contains("the values are left out"), "{outcome:?}");
}

#[test]
fn values_print_as_percent_g_does() {
    let values = "0 -0 1 100000 999999.4 999999.5 1234567 0.0001 0.00009999996 0.00001234 -2.5e300 \
                  0.1234565 1.5e-310 123456.5 0.5 inf -inf";
    let bench = Bench::new();
    let spec = "N = 1; input X[N]; system ((i) | 0 <= i < N) { y(i) = X[i]; }
                output Y[N] ((i) | 0 <= i < N) : Y[i] = y(i);";
    let data = values.split_whitespace().collect::<Vec<_>>().join(",");
    let ours = bench.write("copy.sure", spec).ok(&format!("dfactl copy.sure --set X={data}"));
    let ours: Vec<&str> =
        ours.lines().filter_map(|line| Some(line.split_once("] = ")?.1)).collect();
    let wanted = "0 -0 1 100000 999999 1e+06 1.23457e+06 0.0001 0.0001 1.234e-05 -2.5e+300 \
                  0.123456 1.5e-310 123456 0.5 inf -inf";
    assert_eq!(ours, wanted.split_whitespace().collect::<Vec<_>>());
}

#[test]
fn a_long_chain_streams_in_little_memory() {
    // Holding these values, or a graph of them, would take more than 60 MB.
    let line = "ulimit -d 30000; dfactl asum --set N=1500000 --set X=-1 --schedule linear";
    let out = Bench::new().ok(line);
    assert!(out.contains("S[0] = 1.5e+06") && out.contains("(with eviction): 2\n"), "{out}");
}

#[test]
fn a_simulation_past_a_limit_is_refused() {
    let (bench, huge) = (Bench::new(), "dfactl asum --set N=1000000000000 --set X=1");
    bench.refuses(huge, &["the limit is 150000000"]);
    bench.refuses(&format!("{huge} --schedule linear"), &["the limit is 4000000000"]);
    let listing = "dfactl asum --set N=1000000000 --set X=1 --tau 1,1 --emit-schedule t.json";
    bench.refuses(listing, &["the limit is 2000000"]);
}

#[test]
fn the_catalog_and_the_help() {
    let bench = Bench::new();
    let listed = bench.ok("dfactl --list");
    assert!(listed.contains("iamax") && !listed.contains("sobel"), "{listed}");
    assert!(bench.ok("dfactl asum").starts_with("sure program: asum.sure\n"));
    assert!(bench.ok("dfactl --help").contains("--emit-rdg"));
}

#[test]
fn bad_usage() {
    let bench = with_specs();
    bench.refuses("dfactl", &["Usage"]);
    bench.refuses("dfactl missing.sure", &["missing.sure"]);
    bench.refuses("dfactl horner.sure --schedule fast", &["fast", "linear"]);
    bench.refuses("dfactl horner.sure fir.sure", &["fir.sure"]);
    bench.refuses("dfactl graph.dfg", &[".dfg", "not supported"]);
    bench.refuses("dfactl horner.sure --emit-rdg no/such/folder.json", &["cannot write"]);
    bench.refuses("dfactl horner.sure --emit-rdg a.json --emit-schedule a.json", &["both name it"]);
    bench.refuses("dfactl horner.sure --emit-schedule ./horner.sure", &["reads it"]);
    assert!(bench.read("horner.sure").contains("Horner"));
}
