//! The crates' dependencies follow the picture in `docs/architecture.md`.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

/// What a crate may use, by the start of its folder. The first row that fits decides.
const MAY_USE: [(&str, &[&str]); 10] = [
    ("base/", &["base/"]),
    ("middle/ir", &["base/"]),
    ("middle/", &["base/", "middle/"]),
    ("front/", &["base/", "middle/ir"]),
    ("back/", &["base/", "middle/"]),
    ("host/", &["base/", "middle/", "back/", "host/"]),
    ("tools/", &["base/", "front/", "middle/", "back/", "host/", "tools/"]),
    ("face/foldwork", &["base/", "front/", "middle/", "back/", "host/", "tools/"]),
    ("face/python", &["base/", "front/", "middle/ir", "host/", "face/"]),
    ("face/", &["base/", "front/", "middle/ir", "host/", "tools/", "face/foldwork"]),
];

/// `LAYER/NAME`
fn place(folder: &Path) -> String {
    let name = |path: &Path| path.file_name().unwrap().display().to_string();
    format!("{}/{}", name(folder.parent().unwrap()), name(folder))
}

fn packages() -> Vec<Value> {
    let listing = ["metadata", "--format-version", "1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(listing).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

/// `cargo package` needs a version of each dependency. It drops a test's dependency that has none,
/// and so the cycles that those make.
#[test]
fn only_dependencies_that_are_packaged_have_a_version() {
    for package in packages() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for used in dependencies.filter(|used| used["path"].is_string()) {
            let (user, name) = (&package["name"], &used["name"]);
            assert_eq!(used["req"] == "*", used["kind"] == "dev", "{user} uses {name}");
        }
    }
}

#[test]
fn no_arrow_runs_backwards() {
    let (mut arrows, mut backwards) = (0, Vec::new());
    for package in packages() {
        let user = place(Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap());
        let row = MAY_USE.iter().find(|(layer, _)| user.starts_with(layer));
        let (_, allowed) = row.unwrap_or_else(|| panic!("{user} is in no layer"));
        // A test may use any crate, to judge by it.
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for path in dependencies.filter(|d| d["kind"] != "dev").filter_map(|d| d["path"].as_str()) {
            let used = place(path.as_ref());
            arrows += 1;
            if !allowed.iter().any(|layer| used.starts_with(layer)) {
                backwards.push(format!("{user} uses {used}"));
            }
        }
    }
    assert!(arrows > 0 && backwards.is_empty(), "{backwards:#?}");
}
