//! Lists the catalog. Its folders are links into `docs/`, which `cargo package` follows.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let mut extensions = vec!["sure", "py"];
    if env::var_os("CARGO_FEATURE_FILTERS").is_some() {
        extensions.push("mfg");
    }
    let mut entries = String::new();
    for extension in extensions {
        let programs = folder("CARGO_MANIFEST_DIR")?.join("catalog").join(extension);
        println!("cargo::rerun-if-changed={}", programs.display());
        let mut files = Vec::new();
        for entry in fs::read_dir(&programs)? {
            let path = entry?.path();
            if path.extension().is_some_and(|found| found == extension) {
                files.extend(file_names(&path)?.into_iter().map(|file| (file, path.clone())));
            }
        }
        files.sort();
        for (file, path) in files {
            let guarded = Some(programs.join("guarded").join(&file)).filter(|path| path.exists());
            let guarded = guarded.map_or("None".into(), |it| format!("Some(include_str!({it:?}))"));
            let text = format!("include_str!({path:?})");
            entries += &format!("Entry {{ file: {file:?}, text: {text}, guarded: {guarded} }},\n");
        }
    }
    fs::write(folder("OUT_DIR")?.join("catalog.rs"), format!("[{entries}]"))
}

/// Those of a file's programs. A Python module has one for each of its public functions.
fn file_names(path: &Path) -> io::Result<Vec<OsString>> {
    if path.extension().is_none_or(|extension| extension != "py") {
        return Ok(vec![path.file_name().unwrap_or_default().into()]);
    }
    let text = fs::read_to_string(path)?;
    let names = text.lines().filter_map(|line| Some(line.strip_prefix("def ")?.split_once('(')?.0));
    Ok(names
        .filter(|name| !name.starts_with('_'))
        .map(|name| format!("{name}.py").into())
        .collect())
}
