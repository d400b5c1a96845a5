//! Lists the catalog. Its folders are links into `docs/`, which `cargo package` follows.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let mut extensions = vec!["sure"];
    if env::var_os("CARGO_FEATURE_FILTERS").is_some() {
        extensions.push("mfg");
    }
    let mut entries = String::new();
    for extension in extensions {
        let programs = folder("CARGO_MANIFEST_DIR")?.join("catalog").join(extension);
        println!("cargo::rerun-if-changed={}", programs.display());
        let paths = fs::read_dir(&programs)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        paths.sort();
        for path in paths {
            let file = path.file_name().unwrap_or_default();
            let guarded = Some(programs.join("guarded").join(file)).filter(|path| path.exists());
            let guarded = guarded.map_or("None".into(), |it| format!("Some(include_str!({it:?}))"));
            let text = format!("include_str!({path:?})");
            entries += &format!("Entry {{ file: {file:?}, text: {text}, guarded: {guarded} }},\n");
        }
    }
    fs::write(folder("OUT_DIR")?.join("catalog.rs"), format!("[{entries}]"))
}
