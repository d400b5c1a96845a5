//! Notices when the filter is saved. It looks at paths, not at open files, since many editors save
//! by putting a new file in the old one's place.

use super::session::Session;
use crate::console::{Failure, Result};
use foldwork::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(50);

/// It differs after any write, rename or removal.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Clone, PartialEq)]
struct Stamps {
    files: Vec<Stamp>,
    /// The package's, while there is an error: a file that the filter lacks may appear there.
    folder: Stamp,
}

/// Loads the filter, and then again at each change. An error in its text is for the page to show,
/// but a filter that cannot be read at all ends the command.
pub(super) fn start(session: Arc<Session>) -> Result<()> {
    let loaded = stamps(&session);
    match session.reload() {
        Err(error) if error.kind() != ErrorKind::Program => return Err(error.into()),
        _ => {}
    }
    super::thread().spawn(move || watch(&session, loaded)).map(drop).map_err(Failure::new)
}

fn watch(session: &Session, mut loaded: Stamps) {
    let mut previous = loaded.clone();
    loop {
        std::thread::sleep(PERIOD);
        let now = stamps(session);
        // A file that is still changing is half written.
        if now != loaded && now.files == previous.files {
            loaded = now.clone();
            // The session keeps the error for the page.
            let _ = session.reload();
        }
        previous = now;
    }
}

fn stamps(session: &Session) -> Stamps {
    let (path, status) = (&*session.filter_path, session.status());
    let folder =
        Path::new(".").join(if path.is_dir() { path } else { path.parent().unwrap_or(path) });
    let mut paths: Vec<PathBuf> = vec![path.to_owned()];
    // A project's program can have any name.
    paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    if let Some(revision) = status.good {
        paths.extend(revision.file_names.iter().map(|name| folder.join(name)));
    }
    let files = paths.iter().map(|path| stamp(path)).collect();
    Stamps { files, folder: status.error.and_then(|_| stamp(&folder)) }
}

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
