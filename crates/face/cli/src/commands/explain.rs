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
        let program = self.subject.open()?;
        console::print(self.subject.choices.call(&program)?.explain()?)
    }
}
