//! The GPU target.

use crate::bench::Bench;
use foldwork_image::{Picture, Samples};
use serde_json::json;

#[test]
#[ignore = "needs Vulkan"]
fn a_run_names_its_adapter_and_times_the_transfer_apart() {
    let bench = Bench::new();
    bench.write("x.csv", "1\n-9.5\n9.5\n3\n".repeat(300));
    let report = bench.json("foldwork run iamax x.csv --type f32 --target gpu");
    assert_eq!((&report["outputs"]["I"], &report["target"]), (&json!([1]), &json!("gpu")));
    for part in ["compile", "kernel", "transfer"] {
        assert!(report["seconds"][part].as_f64().unwrap() > 0.0, "{report}");
    }
    let adapter = report["adapter"].as_str().unwrap();
    assert!(bench.run("foldwork run asum --type f32 --target gpu").err.contains(adapter));
    bench.refuses(
        "FOLDWORK_GPU=abacus foldwork run asum --type f32 --target gpu",
        &["`abacus`", adapter],
    );
}

#[test]
#[ignore = "needs Vulkan"]
fn a_batch_of_images_equals_the_cpus() {
    let bench = Bench::new();
    std::fs::create_dir(bench.path("in")).unwrap();
    let names = ["a.npy", "b.npy", "c.npy"];
    for (name, (width, height)) in names.into_iter().zip([(30, 20), (1, 1), (9, 77)]) {
        let samples: Vec<u8> =
            (0..width * height * 4).map(|n: usize| (n * n % 251) as u8).collect();
        let picture = Picture {
            width,
            height,
            samples: Samples::U8(samples.into()),
            metadata: Default::default(),
        };
        foldwork_image::write(&bench.path("in").join(name), &picture).unwrap();
    }
    bench.ok("foldwork run histogram_median in/* --out-dir cpu");
    let report = bench.json("foldwork run histogram_median in/* --out-dir gpu --target gpu");
    assert!(report["written"] == 3 && report["adapter"].is_string(), "{report}");
    bench.ok("diff -r cpu gpu");
}

/// Its places are quotients and remainders of a 64-bit index.
#[test]
#[ignore = "needs Vulkan"]
fn a_long_sequential_sum_over_axes_that_lie_apart_runs_to_its_end() {
    let bench = Bench::new();
    let types = "vector<224x3x224xf32> to vector<3xf32>";
    bench.write("sum.mlir", format!("%s = vector.multi_reduction <add>, %x, %z [0, 2] : {types}"));
    let [gpu, interp] = ["gpu", "interp"].map(|target| {
        bench.ok(&format!("foldwork run sum.mlir --set x=iota --set z=0 --target {target}"))
    });
    assert_eq!(gpu, interp);
}

#[test]
fn what_the_target_cannot_do_is_refused() {
    let bench = Bench::new();
    bench.refuses("foldwork run asum --target gpu", &["f64", "--type f32"]);
    bench.refuses("foldwork emit asum --to wgsl", &["f64", "--type f32"]);
    assert!(bench.ok("foldwork explain asum --type f32 --target gpu").contains("256 threads"));
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_adapter_nothing_runs() {
    let hidden = "VK_ICD_FILENAMES=none VK_DRIVER_FILES=none";
    let line = format!("{hidden} foldwork run asum --type f32 --target gpu");
    Bench::new().refuses(&line, &["no GPU adapter"]);
}
