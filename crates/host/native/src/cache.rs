//! The private folder of compiled kernels.
//!
//! An entry is `KEY.so` and `KEY.sum`, its checksum. Each file is written atomically, and a library
//! is used only if it matches its checksum, so a race or a damaged file costs one compilation.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};
use xxhash_rust::xxh3::Xxh3;

/// Past this many libraries, the older half goes.
const MAX_ENTRIES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Key(u128);

impl Key {
    pub(crate) fn of(parts: &[&[u8]]) -> Key {
        let mut hash = Xxh3::new();
        for part in parts {
            hash.update(&part.len().to_le_bytes());
            hash.update(part);
        }
        Key(hash.digest128())
    }

    /// Covers the key as well, so that a sound library under another's name does not pass.
    fn checksum(self, library: &[u8]) -> [u8; 16] {
        Key::of(&[&self.0.to_le_bytes(), library]).0.to_le_bytes()
    }
}

pub(crate) struct Cache(PathBuf);

impl Cache {
    pub(crate) fn usual_folder() -> Option<PathBuf> {
        let stated = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|p| p.is_absolute());
        Some(stated.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("foldwork"))
    }

    /// `None` if the folder cannot be made, or if another user could put code in it.
    pub(crate) fn open(folder: PathBuf) -> Option<Cache> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let found = fs::metadata(&folder).ok()?;
        let private =
            found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0;
        private.then_some(Cache(folder))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    fn path(&self, key: Key, extension: &str) -> PathBuf {
        self.0.join(format!("{:032x}.{extension}", key.0))
    }

    pub(crate) fn find(&self, key: Key) -> Option<PathBuf> {
        let library = self.path(key, "so");
        let recorded = fs::read(self.path(key, "sum")).ok()?;
        (recorded == key.checksum(&fs::read(&library).ok()?)).then_some(library)
    }

    pub(crate) fn store(&self, key: Key, built: &Path) -> io::Result<()> {
        let library = fs::read(built)?;
        self.make_room()?;
        foldwork_cleanup::write(&self.path(key, "so"), &library)?;
        foldwork_cleanup::write(&self.path(key, "sum"), &key.checksum(&library))
    }

    fn make_room(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.0)?.flatten().map(|entry| entry.path());
        let mut libraries: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|e| e == "so")).collect();
        if libraries.len() >= MAX_ENTRIES {
            libraries.sort_by_cached_key(|path| fs::metadata(path).map(|m| m.mtime()).ok());
            for library in &libraries[..libraries.len() - MAX_ENTRIES / 2] {
                // Another run may be removing the same files.
                let _ = fs::remove_file(library.with_extension("sum"));
                let _ = fs::remove_file(library);
            }
        }
        Ok(())
    }
}
