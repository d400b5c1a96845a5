//! Opening a program.

use crate::catalog::Entry;
use crate::language::{self, Front, Interface};
use crate::plan::Plans;
use crate::stream::Divisions;
use crate::{Call, Error, Language, Options, Parameter, Tensor, catalog};
use foldwork_diagnostic::Source;
use foldwork_native::IeeeMode;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// A `.sure`, `.mlir` or `.py` program, with the kernels that its calls have needed so far.
pub struct Program {
    pub(crate) source: Arc<Source>,
    pub(crate) options: Options,
    /// See [`Entry::guarded`].
    pub(crate) is_guarded: bool,
    pub(crate) front: Box<dyn Front>,
    pub(crate) interface: Interface,
    pub(crate) plans: Plans,
    /// Those that serve a function until its kernels are built.
    pub(crate) drafts: Plans,
    pub(crate) divisions: Divisions,
}

impl Program {
    /// Opens a path, or else a name in the [`catalog`].
    pub fn open(program: impl AsRef<Path>, options: &Options) -> Result<Program, Error> {
        let program = program.as_ref();
        Program::new(load_source(program)?, catalog::find(program), options)
    }

    /// Reads source text. `file_name` is what messages call it; its extension gives the
    /// [`Language`], and its stem the name of the emitted function. With the file name and the
    /// text of a program that was opened by name, it is that program again.
    pub fn from_source(file_name: &str, text: &str, options: &Options) -> Result<Program, Error> {
        let mut entries = catalog::entries().iter();
        let entry = entries.find(|entry| entry.file() == file_name && entry.text() == text);
        Program::new(Source::new(file_name, text), entry, options)
    }

    fn new(source: Source, entry: Option<&Entry>, options: &Options) -> Result<Program, Error> {
        let _mode = IeeeMode::enter();
        options.check()?;
        let function = options.function.as_deref().or_else(|| entry?.function());
        let options = &Options { function: function.map(str::to_owned), ..options.clone() };
        let source = Arc::new(source);
        let front = language::read(&source, entry, options)?;
        let is_guarded = entry.and_then(Entry::guarded).is_some();
        Ok(Program { is_guarded, ..Program::with_front(source, front, options) })
    }

    pub(crate) fn with_front(
        source: Arc<Source>,
        front: Box<dyn Front>,
        options: &Options,
    ) -> Program {
        let (options, interface) = (options.clone(), front.interface());
        let (plans, drafts, divisions) = Default::default();
        Program { source, options, is_guarded: false, front, interface, plans, drafts, divisions }
    }

    /// Takes an input with its axes reversed, which is how a column-major array lies in memory.
    /// Messages still give the axes as declared. It comes before any call, and is not stable.
    #[doc(hidden)]
    pub fn transposed(mut self, input: &str) -> Result<Program, Error> {
        self.front.transpose(input).map(|()| self)
    }

    /// The name by which messages call it.
    pub fn file_name(&self) -> &str {
        self.source.name()
    }

    /// Its source text.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The language that it is written in.
    pub fn language(&self) -> Language {
        match self.front.function() {
            Some(_) => Language::Python,
            None => Language::by_extension(self.file_name().as_ref()),
        }
    }

    /// In declared order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.interface.parameters
    }

    /// In declared order.
    pub fn inputs(&self) -> &[Tensor] {
        &self.interface.inputs
    }

    /// The inputs that arguments with no name take, in turn: those that are neither `iota` nor named.
    pub fn positional_inputs(
        &self,
        is_named: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = &Tensor> {
        self.inputs().iter().filter(move |input| !input.is_iota && !is_named(&input.name))
    }

    /// Whether to leave an input out is to give it Python's `None`. Not a stable interface.
    #[doc(hidden)]
    pub fn defaults_to_none(&self, input: &str) -> bool {
        self.front.defaults_to_none(input)
    }

    /// In declared order, which is the order of a call's results.
    pub fn outputs(&self) -> &[Tensor] {
        &self.interface.outputs
    }

    /// Starts a call, which can then be run, checked, explained or emitted.
    pub fn call(&self) -> Call<'_> {
        Call::new(self)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Program").field(&self.file_name()).finish()
    }
}

/// A path's or a catalog name's text, for this workspace's own tools. Not a stable interface.
#[doc(hidden)]
pub fn load_source(program: &Path) -> Result<Source, Error> {
    if let Some(entry) = catalog::find(program) {
        return Ok(Source::new(entry.file(), entry.text()));
    }
    let name = program.display().to_string();
    let mut bytes = Vec::new();
    let read = File::open(program)
        .and_then(|file| file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes));
    let length = read.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => not_found(program),
        _ => Error::usage(format_args!("cannot read {name}: {error}")),
    })?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') && Language::by_extension(program) != Language::Mlir {
        return Err(Error::usage(format_args!("{name} is binary data, not a program")));
    }
    if length as u64 > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        return Err(Error::usage(format_args!(
            "{name} is over the limit of {limit} MiB for a program"
        )));
    }
    Ok(Source::new(name, &text))
}

pub(crate) fn not_found(program: &Path) -> Error {
    let stem = program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let distances =
        catalog::entries().iter().map(|e| (strsim::damerau_levenshtein(&stem, e.name()), e.name()));
    let nearest = distances.min().filter(|&(distance, _)| 3 * distance <= stem.len());
    let hint = nearest.map(|(_, name)| format!("; the catalog has `{name}`")).unwrap_or_default();
    Error::usage(format_args!("`{}` is not a file or a catalog name{hint}", program.display()))
}
