//! The image, the last filter that compiled, and the work that a page can ask of them.

use crate::commands::run::images::{Job, about, view};
use crate::console::{Failure, Result};
use foldwork::{Filter, FilterCall, Filtered, Options};
use foldwork_cleanup::Scratch;
use foldwork_image::{Picture, Source};
use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The longest side of a canvas that every browser draws.
const MAX_SIDE: usize = 32_767;
/// The extensions under which the page offers to save.
pub(super) const FORMATS: [&str; 5] = ["png", "jpg", "webp", "tiff", "gif"];

pub(super) struct Session {
    pub(super) filter_path: PathBuf,
    pub(super) image_path: PathBuf,
    /// The first page or frame.
    pub(super) picture: Picture<'static>,
    status: Mutex<Status>,
}

#[derive(Clone, Default)]
pub(super) struct Status {
    pub(super) good: Option<Arc<Revision>>,
    /// Why the file as it now stands is not `good`.
    pub(super) error: Option<String>,
}

/// The filter as it was saved at one time.
pub(super) struct Revision {
    pub(super) number: u64,
    pub(super) filter: Filter,
    pub(super) warnings: Vec<String>,
    /// The other files of its package that it reads.
    pub(super) file_names: Vec<String>,
    /// Held during a run. Each revision has its own, so an edit gets past a run that takes for ever.
    turn: Mutex<()>,
    /// The latest ticket of each page.
    tickets: Mutex<HashMap<String, u64>>,
}

/// What a page asks for.
pub(super) struct Order {
    page: String,
    /// It rises with each order of a page.
    ticket: u64,
    revision: u64,
    /// As `--set` takes them.
    settings: Vec<(String, String)>,
    format: Option<&'static str>,
}

impl Order {
    pub(super) fn from_json(json: &Value) -> Option<Order> {
        let setting = |pair: &Value| Some((pair[0].as_str()?.into(), pair[1].as_str()?.into()));
        Some(Order {
            page: json["page"].as_str()?.to_owned(),
            ticket: json["ticket"].as_u64()?,
            revision: json["revision"].as_u64()?,
            settings: json["settings"].as_array()?.iter().map(setting).collect::<Option<_>>()?,
            format: FORMATS.into_iter().find(|format| json["format"] == *format),
        })
    }

    fn call<'a>(&self, filter: &'a Filter) -> Result<FilterCall<'a>> {
        Ok(self
            .settings
            .iter()
            .try_fold(filter.call(), |call, (name, text)| call.set(name, text))?)
    }
}

impl Session {
    pub(super) fn open(filter_path: PathBuf, image_path: PathBuf) -> Result<Session> {
        let picture = first_picture(&image_path)?;
        if picture.width.max(picture.height) > MAX_SIDE {
            let cause = format_args!("a browser shows at most {MAX_SIDE} pixels on a side");
            return Err(about(&image_path, cause));
        }
        Ok(Session { filter_path, image_path, picture, status: Mutex::default() })
    }

    pub(super) fn status(&self) -> Status {
        lock(&self.status).clone()
    }

    /// Reads and compiles the filter again. After an error, the last good one stays.
    pub(super) fn reload(&self) -> std::result::Result<(), foldwork::Error> {
        let compiled = self.compile();
        let mut status = lock(&self.status);
        status.error = compiled.as_ref().err().map(|error| Failure::from(error.clone()).0);
        status.good = Some(compiled?);
        Ok(())
    }

    fn compile(&self) -> std::result::Result<Arc<Revision>, foldwork::Error> {
        let filter = Filter::open(&self.filter_path, &Options::default())?;
        let number = match self.status().good {
            Some(last) if is_same(&last.filter, &filter) => return Ok(last),
            Some(last) => last.number + 1,
            None => 1,
        };
        let warnings = [&filter.warnings()[..], filter.compile()?].concat();
        let file_names = filter.files().into_keys().collect();
        let (turn, tickets) = Default::default();
        Ok(Arc::new(Revision { number, filter, warnings, file_names, turn, tickets }))
    }

    fn revision(&self, order: &Order) -> Option<Arc<Revision>> {
        self.status().good.filter(|revision| revision.number == order.revision)
    }

    /// Gives nothing for an order that a later order, or an edit, has overtaken before its turn.
    pub(super) fn draw(&self, order: &Order) -> Result<Option<Filtered>> {
        let Some(revision) = self.revision(order) else { return Ok(None) };
        revision.latest_ticket(order);
        let _turn = lock(&revision.turn);
        if revision.latest_ticket(order) > order.ticket || self.revision(order).is_none() {
            return Ok(None);
        }
        Ok(Some(order.call(&revision.filter)?.apply(view(&self.picture))?))
    }

    /// The file that `run` would write, with every page or frame and the metadata.
    pub(super) fn file(&self, order: &Order) -> Result<Vec<u8>> {
        let revision = self.revision(order);
        let revision =
            revision.ok_or_else(|| Failure::new("the filter has changed; save again"))?;
        let format = order.format.ok_or_else(|| Failure::new("there is no such format"))?;
        if first_picture(&self.image_path)? != self.picture {
            let cause = "it has changed since it was shown; start the preview again";
            return Err(about(&self.image_path, cause));
        }
        let scratch = Scratch::new().map_err(Failure::new)?;
        let path = scratch.path().join("result").with_extension(format);
        let job = Job::with_defaults(order.call(&revision.filter)?);
        // The scratch folder's name would mean nothing to the user.
        let folder = format!("{}/", scratch.path().display());
        job.apply(&self.image_path, &path)
            .map_err(|Failure(message)| Failure(message.replace(&folder, "")))?;
        std::fs::read(path).map_err(Failure::new)
    }
}

impl Revision {
    /// Counts this order's too.
    fn latest_ticket(&self, order: &Order) -> u64 {
        let mut tickets = lock(&self.tickets);
        let latest = tickets.entry(order.page.clone()).or_default();
        *latest = order.ticket.max(*latest);
        *latest
    }
}

fn first_picture(path: &Path) -> Result<Picture<'static>> {
    if path == "-" || foldwork_cleanup::is_stream(path) {
        return Err(about(path, "a preview needs a file, which it reads again to save the result"));
    }
    let source = Source::open(path).map_err(|error| about(path, error))?;
    let first = source.pictures().next().ok_or_else(|| about(path, "it holds no image"))?;
    first.map_err(|error| about(path, error))
}

fn is_same(a: &Filter, b: &Filter) -> bool {
    a.file_name() == b.file_name() && a.text() == b.text() && a.files() == b.files()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
