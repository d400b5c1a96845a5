//! `foldwork explain`

use crate::arguments::ProgramArguments;
use crate::console::{self, Result};

#[derive(clap::Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    subject: ProgramArguments,
}

impl Explain {
    pub(super) fn run(self) -> Result {
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            return console::print(
                self.subject.open_filter(&self.subject.choices.options())?.explain()?,
            );
        }
        let program = self.subject.open()?;
        console::print(self.subject.choices.shown_call(&program)?.explain()?)
    }
}
