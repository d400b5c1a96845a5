//! A filter with the files that travel with it. All of this crate's I/O is here.

use crate::limits;
use foldwork_diagnostic::Source;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use zip::ZipArchive;

/// A program, and the place where its `load`s and `strings.json` are looked up.
#[derive(Clone, Debug)]
pub struct Package {
    source: Source,
    files: Files,
}

#[derive(Clone, Debug)]
enum Files {
    Memory(BTreeMap<String, Vec<u8>>),
    Folder(PathBuf),
    /// `prefix` is the folder of the program within the archive.
    Archive {
        path: PathBuf,
        prefix: String,
    },
}

/// Why a path is not a package.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct PackageError {
    path: PathBuf,
    cause: io::Error,
}

impl Package {
    /// Opens a `.mar` archive, a project folder, or a `.mfg` file, whose folder is its package.
    pub fn open(path: &Path) -> Result<Package, PackageError> {
        let package = if path.is_dir() {
            only_program(path).and_then(|program| Package::open_program(&program))
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mar")) {
            Package::open_archive(path)
        } else {
            Package::open_program(path)
        };
        package.map_err(|cause| PackageError { path: path.to_owned(), cause })
    }

    /// A program without files.
    pub fn from_text(name: &str, text: &str) -> Package {
        Package::from_files(name, text, BTreeMap::new())
    }

    /// A program, and its files by the names under which it reads them.
    pub fn from_files(name: &str, text: &str, files: BTreeMap<String, Vec<u8>>) -> Package {
        Package { source: Source::new(name, text), files: Files::Memory(files) }
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    fn open_program(path: &Path) -> io::Result<Package> {
        let source = read_source(path.display().to_string(), File::open(path)?)?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        Ok(Package { source, files: Files::Folder(folder.unwrap_or(".".as_ref()).to_owned()) })
    }

    fn open_archive(path: &Path) -> io::Result<Package> {
        let mut archive = ZipArchive::new(File::open(path)?)?;
        let program =
            archive.file_names().flatten().find(|name| is_program(name)).map(String::from);
        let program = program.ok_or_else(|| io::Error::other("it holds no .mfg file"))?;
        let name = format!("{}/{program}", path.display());
        let source = read_source(name, archive.by_name(&program)?)?;
        let prefix = program[..program.rfind(['/', '\\']).map_or(0, |slash| slash + 1)].to_owned();
        Ok(Package { source, files: Files::Archive { path: path.to_owned(), prefix } })
    }

    /// The bytes of a file in the package. No name or link leads out of it.
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let outside = || io::Error::other("it lies outside the package");
        let mut parts: Vec<&str> = name.split(['/', '\\']).collect();
        if name.starts_with(['/', '\\']) || parts.contains(&"..") {
            return Err(outside());
        }
        parts.retain(|part| *part != ".");
        let (written, name) = (name, parts.join("/"));
        match &self.files {
            Files::Memory(files) => files.get(written).cloned().ok_or_else(|| {
                io::Error::new(io::ErrorKind::NotFound, "this filter has no such file")
            }),
            Files::Folder(folder) => {
                let path = folder.join(name).canonicalize()?;
                if !path.starts_with(folder.canonicalize()?) {
                    return Err(outside());
                }
                if !path.is_file() {
                    return Err(io::Error::other("it is not a plain file"));
                }
                read_at_most(File::open(path)?, limits::FILE_BYTES)
            }
            Files::Archive { path, prefix } => {
                let mut archive = ZipArchive::new(File::open(path)?)?;
                read_at_most(archive.by_name(&format!("{prefix}{name}"))?, limits::FILE_BYTES)
            }
        }
    }
}

/// macOS adds a hidden `._NAME` beside each file that it packs or copies.
fn is_program(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.to_ascii_lowercase().ends_with(".mfg") && !name.starts_with("._")
}

fn only_program(folder: &Path) -> io::Result<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if is_program(&name.to_string_lossy()) {
            names.push(name);
        }
    }
    names.sort();
    match names.as_slice() {
        [] => Err(io::Error::other("it holds no .mfg file")),
        [name] => Ok(folder.join(name)),
        [first, second, ..] => Err(io::Error::other(format!(
            "it holds several .mfg files, such as {} and {}: name one",
            first.display(),
            second.display()
        ))),
    }
}

fn read_source(name: String, reader: impl Read) -> io::Result<Source> {
    let text = String::from_utf8(read_at_most(reader, limits::PROGRAM_BYTES)?)
        .map_err(|cause| io::Error::other(format!("the program is not UTF-8 text ({cause})")))?;
    Ok(Source::new(name, &text))
}

fn read_at_most(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it passes the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}
