//! Whatever an interrupted process must not leave behind is made here: half-written files, scratch
//! folders and child processes. Each is removed when dropped, or by [`abandon`], which a program
//! calls when a signal is about to end it.

mod child;

pub use child::output;

use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::{Builder, NamedTempFile, TempDir};

#[derive(Clone, PartialEq)]
enum Leftover {
    File(PathBuf),
    Folder(PathBuf),
    ProcessGroup(Pid),
}

static LEFTOVERS: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

fn leftovers() -> MutexGuard<'static, Vec<Leftover>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills the children, and removes the unfinished files and the scratch folders. Any thread that
/// then uses this crate blocks for ever, so the caller must end the process.
pub fn abandon() {
    let leftovers = leftovers();
    // Newest first: a child dies before the folder that it writes to goes.
    for leftover in leftovers.iter().rev() {
        let _ = match leftover {
            Leftover::File(path) => fs::remove_file(path),
            Leftover::Folder(path) => fs::remove_dir_all(path),
            Leftover::ProcessGroup(id) => kill_process_group(*id, Signal::KILL).map_err(Into::into),
        };
    }
    std::mem::forget(leftovers);
}

/// Keeps a leftover on the list for as long as it lives.
struct Listed(Leftover);

impl Listed {
    /// Holds the lock while the thing is made, so that [`abandon`] cannot miss it.
    fn make<T>(
        make: impl FnOnce() -> io::Result<T>,
        describe: impl FnOnce(&T) -> Leftover,
    ) -> io::Result<(T, Listed)> {
        let mut leftovers = leftovers();
        let made = make()?;
        let leftover = describe(&made);
        leftovers.push(leftover.clone());
        Ok((made, Listed(leftover)))
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        leftovers().retain(|leftover| *leftover != self.0);
    }
}

/// A file that appears under its name only when it is whole.
pub struct AtomicFile {
    draft: Draft,
    destination: PathBuf,
}

enum Draft {
    /// The system frees it however the process ends, even by `kill -9`.
    #[cfg(target_os = "linux")]
    Nameless(File),
    Hidden(NamedTempFile, Listed),
}

impl AtomicFile {
    /// Starts a draft beside `path`. A symbolic link is followed, and a file that is replaced
    /// passes on its permissions. A write-protected file is not replaced.
    pub fn create(path: &Path) -> io::Result<AtomicFile> {
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().filter(|_| !destination.is_dir());
        let folder = folder.ok_or(io::ErrorKind::IsADirectory)?;
        if access(&destination, Access::WRITE_OK) == Err(Errno::ACCESS) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let atomic = AtomicFile { draft: Draft::inside(folder)?, destination };
        if let Ok(old) = fs::metadata(&atomic.destination) {
            atomic.file().set_permissions(old.permissions())?;
        }
        Ok(atomic)
    }

    pub fn file(&self) -> &File {
        match &self.draft {
            #[cfg(target_os = "linux")]
            Draft::Nameless(file) => file,
            Draft::Hidden(file, _) => file.as_file(),
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self.draft {
            #[cfg(target_os = "linux")]
            Draft::Nameless(file) => {
                use rustix::fs::{AtFlags, CWD, linkat};
                let link = |name: &Path| {
                    Ok(linkat(CWD, descriptor(&file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
                };
                // A link cannot replace a file, so the draft has a name of its own for a moment.
                let folder = self.destination.parent().unwrap_or(&self.destination);
                let (named, _listed) = hidden(folder, link)?;
                named.persist(&self.destination)?;
            }
            Draft::Hidden(named, _listed) => drop(named.persist(&self.destination)?),
        }
        Ok(())
    }
}

impl Draft {
    fn inside(folder: &Path) -> io::Result<Draft> {
        // Not every file system has nameless files, and only /proc can give one a name.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{OFlags, open};
            let file = open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, 0o666.into());
            if let Some(file) = file.ok().map(File::from).filter(|file| descriptor(file).exists()) {
                return Ok(Draft::Nameless(file));
            }
        }
        let (file, listed) = hidden(folder, |name| File::create_new(name))?;
        Ok(Draft::Hidden(file, listed))
    }
}

#[cfg(target_os = "linux")]
fn descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

/// Makes a file under a hidden, random name.
fn hidden<F>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<(NamedTempFile<F>, Listed)> {
    Listed::make(
        // The name would only puzzle the reader of an error.
        || {
            Builder::new()
                .prefix(".foldwork-")
                .make_in(folder, make)
                .map_err(|error| without_path(&error))
        },
        |draft| Leftover::File(draft.path().to_owned()),
    )
}

fn without_path(error: &io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    }
}

/// Whether `path` is a device, a pipe or an open descriptor, which can be written to but must
/// never be replaced.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Appends, since a descriptor may lead to a file that already holds other output.
pub fn open_stream(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// Writes a whole file atomically, or a device or pipe directly.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return open_stream(path)?.write_all(bytes);
    }
    let draft = AtomicFile::create(path)?;
    draft.file().write_all(bytes)?;
    draft.commit()
}

/// A private temporary folder.
pub struct Scratch {
    folder: TempDir,
    _listed: Listed,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        Scratch::inside(&std::env::temp_dir())
    }

    pub fn inside(parent: &Path) -> io::Result<Scratch> {
        let mut builder = Builder::new();
        builder.prefix("foldwork-").permissions(Permissions::from_mode(0o700));
        let (folder, _listed) = Listed::make(
            || builder.tempdir_in(parent),
            |folder| Leftover::Folder(folder.path().to_owned()),
        )?;
        Ok(Scratch { folder, _listed })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_replaces_the_file_only_when_committed() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path().join("out");
        fs::write(&path, "old").unwrap();
        AtomicFile::create(&path).unwrap().file().write_all(b"half").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
        write(&path, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }

    #[test]
    fn a_link_and_the_permissions_survive() {
        let scratch = Scratch::new().unwrap();
        let (real, link) = (scratch.path().join("real"), scratch.path().join("link"));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        write(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
