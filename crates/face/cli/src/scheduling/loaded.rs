//! A spec, read and checked at the sizes that `--set` gives.

use crate::arguments::Setting;
use crate::console::{self, Failure, Result};
use foldwork::{Options, Program};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_sure::{Data, System};
use std::path::Path;

pub(crate) struct Loaded {
    pub(crate) source: Source,
    pub(crate) system: System,
    inputs: std::result::Result<Vec<Data>, Vec<Diagnostic>>,
}

impl Loaded {
    /// Prints the checks' warnings.
    pub(crate) fn open(path: &Path, settings: &[Setting]) -> Result<Loaded> {
        let program = Program::open(path, &Options::default())?;
        let call = settings.iter().try_fold(program.call(), |call, setting| setting.apply(call))?;
        let (system, inputs) = call.recurrence()?;
        let source = Source::new(program.file_name(), program.text());
        // The commands have more to say of the file's tau and data, where those are used.
        let data = system.inputs.iter().filter_map(|input| Some(input.data.as_ref()?.1));
        let known: Vec<_> = data.chain(system.tau.as_ref().map(|(_, span)| *span)).collect();
        let mut warnings = system.warnings.clone();
        warnings.retain(|warning| warning.labels.iter().all(|(span, _)| !known.contains(span)));
        let loaded = Loaded { source, system, inputs };
        loaded.tell(&warnings);
        Ok(loaded)
    }

    /// Only a run needs these.
    pub(crate) fn inputs(&self) -> Result<Vec<Data>> {
        self.inputs.clone().map_err(|errors| {
            let help = "`--set NAME=1` fills an input of any size, as does `data NAME = 1;`";
            let errors: Vec<_> = errors.into_iter().map(|error| error.help(help)).collect();
            Failure(self.source.render(&errors))
        })
    }

    /// The answer to a question about the system, or its error as the user will read it.
    pub(crate) fn answer<T>(&self, answer: foldwork_schedule::Result<T>) -> Result<T> {
        answer.map_err(|error| Failure(self.source.render(&[error.into()])))
    }

    /// On standard error.
    pub(crate) fn tell(&self, diagnostics: &[Diagnostic]) {
        if !diagnostics.is_empty() {
            console::remark(self.source.render(diagnostics));
        }
    }
}
