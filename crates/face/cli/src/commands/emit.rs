//! `foldwork emit`

use crate::arguments::{ProgramArguments, protect, word};
use crate::console::{self, Result};
use foldwork::Format;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Emit {
    /// The form to write
    #[arg(long, value_name = "FORMAT", value_parser = word::<Format>(Format::WORDS))]
    to: Format,
    /// Write a file, and not standard output
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[command(flatten)]
    subject: ProgramArguments,
}

impl Emit {
    pub(super) fn run(self) -> Result {
        self.out.iter().try_for_each(|out| protect(&self.subject.program, out))?;
        console::save(self.out.as_deref(), &self.text()?)
    }

    fn text(&self) -> Result<String> {
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            if let Some(setting) = self.subject.choices.settings.first() {
                return Err(console::Failure::new(format_args!(
                    "`{}` is an argument of the emitted function, so it cannot be set here",
                    setting.name
                )));
            }
            return Ok(self.subject.open_filter(&self.subject.choices.options())?.emit(self.to)?);
        }
        let program = self.subject.open()?;
        Ok(self.subject.choices.call(&program)?.emit(self.to)?)
    }
}
