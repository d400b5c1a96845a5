//! `foldwork explain`

use crate::arguments::ProgramArguments;
use crate::console::{self, Result};
use clap::ValueHint::FilePath;
use foldwork::Call;
use std::ffi::OsString;

#[derive(clap::Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    subject: ProgramArguments,
    /// Explain a run on each line along this axis of row-major arrays; -1 is the last
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    axis: Option<isize>,
    /// Inputs, as for `run`. With them, it also says how each loop fares on that data
    #[arg(value_name = "FILE", value_hint = FilePath)]
    files: Vec<OsString>,
    /// An input by name
    #[arg(long = "in", value_name = "NAME=PATH", value_hint = FilePath)]
    inputs: Vec<OsString>,
    #[command(flatten)]
    tables: super::run::tables::TableArguments,
}

impl Explain {
    pub(super) fn run(self) -> Result {
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            if self.axis.is_some() || !self.files.is_empty() || !self.inputs.is_empty() {
                return Err(console::Failure::new("a filter is explained without files or --axis"));
            }
            return console::print(
                self.subject.open_filter(&self.subject.choices.options())?.explain()?,
            );
        }
        if !self.files.is_empty() || !self.inputs.is_empty() {
            return super::run::explain(
                self.subject,
                self.files,
                self.inputs,
                self.axis,
                self.tables,
            );
        }
        let program = self.subject.open()?;
        let call = self.subject.choices.shown_call(&program)?;
        console::print(self.axis.into_iter().try_fold(call, Call::shown_along)?.explain()?)
    }
}
