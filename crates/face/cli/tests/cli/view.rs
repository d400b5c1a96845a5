//! `foldwork view`, as far as the file. The viewer's own tests open the page in a browser.

use crate::bench::Bench;
use serde_json::{Value, json};

/// The exit status, and what the page is given to draw.
fn view(bench: &Bench, arguments: &str) -> (i32, Value) {
    let outcome = bench.run(&format!("foldwork view {arguments} -o -"));
    let (_, rest) = outcome.out.split_once(r#"type="application/json">"#).expect(&outcome.err);
    let (scene, _) = rest.split_once("</script>").unwrap();
    (outcome.status.unwrap(), serde_json::from_str(scene).unwrap())
}

fn origins(scene: &Value) -> Vec<&str> {
    let schedules = scene["schedules"].as_array().unwrap();
    schedules.iter().map(|schedule| schedule["origin"].as_str().unwrap()).collect()
}

#[test]
fn the_page_and_the_report_agree() {
    let bench = Bench::new();
    for arguments in [
        "asum",
        "lu --tau 2,1,1",
        "qr --search",
        "asum --tau -1,1",
        "gemv --offset y=2",
        "matmul --project 1,-1,0",
        "matmul --project 1,-1,0 --search",
    ] {
        let outcome = bench.run(&format!("foldwork schedule {arguments} --json"));
        let report: Value = serde_json::from_str(&outcome.out).unwrap();
        let (status, scene) = view(&bench, arguments);
        let shown = &scene["schedules"][1];
        assert_eq!(Some(status), outcome.status, "{arguments}");
        assert_eq!(shown["linear"]["tau"], report["tau"], "{arguments}");
        assert_eq!(shown["latency"], report["latency"], "{arguments}");
        assert_eq!(shown["peak"], report["peakLiveValues"], "{arguments}");
        assert_eq!(shown["steps"].as_array().unwrap().len(), report["work"], "{arguments}");
    }
}

#[test]
fn a_fault_is_drawn_beside_a_schedule_that_works() {
    let bench = Bench::new();
    let outcome = bench.run("foldwork view asum --tau -1,1 -o page.html");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.err.contains("too early, with slack -1"), "{}", outcome.err);
    assert!(bench.read("page.html").ends_with("</html>\n"));

    let (_, scene) = view(&bench, "asum --tau -1,1");
    assert_eq!(origins(&scene), ["earliest", "given", "suggested"]);
    assert_eq!(scene["schedules"][2]["legal"], true);
    let (status, scene) = view(&bench, "variance --search");
    assert_eq!((status, scene["schedules"][1]["legal"] == true), (0, true));
    assert_eq!(origins(&view(&bench, "asum --free").1), ["earliest"]);
}

#[test]
fn values_are_shown_where_there_is_data() {
    let bench = Bench::new();
    let numbers = |arguments| view(&bench, arguments).1["values"]["number"].clone();
    assert_eq!(numbers("asum --set X=2,-inf,nan"), json!([2.0, "inf", "nan", 2.0, "inf", "nan"]));
    assert_eq!(numbers("asum --set N=3 --set X=iota"), json!([0.0, 1.0, 3.0, 0.0, 1.0, 2.0]));
    assert_eq!(numbers("asum --set N=3"), Value::Null);
    assert!(bench.run("foldwork view asum --set N=3 -o page.html").err.contains("no values"));
}

#[test]
fn what_cannot_be_drawn_is_refused_and_nothing_is_written() {
    let bench = Bench::new();
    bench.write("own.sure", include_str!("../../../../../docs/SURE/asum.sure"));
    let refuses = |arguments: &str, parts: &[&str]| {
        bench.refuses(&format!("foldwork view {arguments} -o page.html"), parts);
        assert!(!bench.path("page.html").exists());
    };
    refuses("asum --set N=1000000000000 --search", &["limit for a page is 500000", "--set N=8"]);
    refuses("asum --tau 10000000000000000,1", &["2^52"]);
    refuses("asum --tau 1,1,1", &["rank 2"]);
    refuses("matmul --project 0,0,0", &["no direction"]);
    bench.refuses("foldwork view own.sure -o own.sure", &["this command reads it"]);
}
