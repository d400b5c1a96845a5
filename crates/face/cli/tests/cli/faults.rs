//! What happens when the machine, or the user, gets in the way.

use crate::arrays::RUNNING;
use crate::bench::Bench;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether a process has begun an output in the folder, with a name or without.
fn has_draft(bench: &Bench, process: u32) -> bool {
    let open = format!("ls -A; ls -l /proc/{process}/fd | grep -F \"$(pwd -P)/\" || true");
    !bench.ok(&open).is_empty()
}

fn interrupt(bench: &Bench, line: &str, started: impl Fn(u32) -> bool) {
    let mut child = bench.shell(line).spawn().unwrap();
    wait_until("the work has begun", || started(child.id()));
    bench.ok(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}

#[test]
fn with_no_compiler_it_says_so_and_interprets() {
    let outcome = Bench::new().run("CC=no-such-cc foldwork run asum --json");
    assert!(outcome.err.contains("`no-such-cc` was not found"), "{outcome:?}");
    assert!(
        outcome.out.contains(r#"{"S":[10.0]}"#) && outcome.out.contains(r#""target":"interp""#)
    );
}

#[test]
fn a_failing_compiler_is_quoted() {
    let bench = Bench::new();
    bench.write("cc.sh", "echo out of order >&2; exit 3");
    bench.refuses("CC='sh cc.sh' foldwork run asum", &["`sh cc.sh` failed", "out of order"]);
}

#[test]
fn new_sizes_and_settings_start_no_compiler() {
    let bench = Bench::new();
    bench.write("cc.sh", "echo ran >> log; exec cc \"$@\"").write("x.csv", "1,2,3");
    for arguments in ["", "x.csv x.csv", "x.csv --set Y=2.6", "--set N=5000 --set X=1 --set Y=2"] {
        bench.ok(&format!("XDG_CACHE_HOME=$PWD CC='sh cc.sh' foldwork run dot {arguments}"));
    }
    assert_eq!(bench.read("log"), "ran\n");
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is() {
    let bench = Bench::new();
    bench.write("running.sure", RUNNING).write("old.npy", "old").write("old.csv", "old");
    let run = "foldwork run running.sure --set N=100000 --set X=1";
    for printing in ["--json", "--out -"] {
        let outcome = bench.run(&format!("({run} {printing}; echo $? >&2) | head -c 1"));
        assert_eq!(outcome.err, "0\n");
    }
    bench.refuses("foldwork list > /dev/full", &["cannot write standard output"]);
    for old in ["old.npy", "old.csv"] {
        bench.refuses(&format!("ulimit -f 200; {run} --out {old}"), &["cannot write", old]);
        assert_eq!(bench.read(old), "old");
    }
    assert_eq!(bench.ok("ls -A"), "old.csv\nold.npy\nrunning.sure\n");
}

#[test]
fn an_interrupted_run_leaves_no_file() {
    let bench = Bench::new();
    let line = "exec foldwork run sum --target interp --set N=1e13 --set X=1 --out s.npy";
    interrupt(&bench, line, |process| has_draft(&bench, process));
    assert_eq!(bench.ok("ls -A"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_leaves_no_file() {
    let bench = Bench::new();
    let line = "exec foldwork run sum --target interp --set N=1e13 --set X=1 --out s.npy";
    let mut child = bench.shell(line).spawn().unwrap();
    wait_until("the work has begun", || has_draft(&bench, child.id()));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(bench.ok("ls -A"), "");
}

#[test]
fn an_interrupted_compilation_leaves_no_child_and_no_folder() {
    let bench = Bench::new();
    bench.write("cc.sh", "sleep 600 & echo $! > new; mv new pid; wait").ok("mkdir tmp");
    let line = "TMPDIR=$PWD/tmp CC='sh cc.sh' exec foldwork run sum";
    interrupt(&bench, line, |_| bench.path("pid").exists());
    let status = format!("/proc/{}/status", bench.read("pid").trim());
    let is_dead =
        || std::fs::read_to_string(&status).ok().is_none_or(|text| text.contains("zombie"));
    wait_until("the compiler's child is dead", is_dead);
    assert_eq!(bench.ok("ls -A tmp"), "");
}

#[test]
fn a_hangup_under_nohup_does_not_end_the_run() {
    let bench = Bench::new();
    let line = "trap '' HUP; exec foldwork run sum --target interp --set N=1e13 --set X=1 -o s.npy";
    let mut child = bench.shell(line).spawn().unwrap();
    wait_until("the work has begun", || has_draft(&bench, child.id()));
    bench.ok(&format!("kill -HUP {0}; sleep 0.1; kill -TERM {0}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn an_input_that_is_shortened_meanwhile_is_an_error_and_leaves_no_file() {
    let bench = Bench::new();
    bench.write("running.sure", RUNNING).write("cc.sh", ": > x.npy; exec cc \"$@\"");
    bench.ok("foldwork run running.sure --set N=100000 --set X=1 --out x.npy");
    let line = "XDG_CACHE_HOME=/dev/null CC='sh cc.sh' foldwork run sum x.npy --out s.npy";
    bench.refuses(line, &["shortened"]);
    assert_eq!(bench.ok("ls -A"), "cc.sh\nrunning.sure\nx.npy\n");
}

#[test]
fn eight_runs_share_a_new_cache_and_one_output() {
    let bench = Bench::new();
    let run = "XDG_CACHE_HOME=$PWD foldwork run asum --out s.csv || echo failed";
    assert_eq!(bench.ok(&format!("for n in 1 2 3 4 5 6 7 8; do {run} & done; wait")), "");
    assert_eq!(bench.read("s.csv"), "10\n");
    assert_eq!(bench.ok("ls -A; ls -A foldwork | wc -l"), "foldwork\ns.csv\n2\n");
}

#[test]
fn a_kernel_compiles_with_no_temporary_folder() {
    let line = "TMPDIR=$PWD/missing XDG_CACHE_HOME=$PWD/empty foldwork run iamax";
    assert_eq!(Bench::new().ok(line).trim_end(), "I = 1");
}
