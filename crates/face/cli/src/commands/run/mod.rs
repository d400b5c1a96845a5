//! `foldwork run`

mod arrays;
#[cfg(feature = "filters")]
mod batch;
#[cfg(feature = "filters")]
mod images;
mod inputs;
mod json;
mod listing;
mod streamed;

use crate::arguments::ProgramArguments;
use crate::console::{self, Result};
use clap::ValueHint::FilePath;
use foldwork::{Options, Report};
use std::ffi::OsString;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    subject: ProgramArguments,
    /// The inputs, in declared order: .npy, delimited text as PATH[:COLUMN], an image, or `-`
    #[arg(value_name = "FILE", value_hint = FilePath)]
    files: Vec<OsString>,
    /// An input by name; repeat a name to join files end to end
    #[arg(long = "in", value_name = "NAME=PATH", value_hint = FilePath)]
    inputs: Vec<OsString>,
    /// Write an output to a file, in the format of its extension
    #[arg(short, long = "out", value_name = "[NAME=]PATH", value_hint = FilePath)]
    outputs: Vec<OsString>,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the outputs and the timings as JSON
    #[arg(long)]
    json: bool,
    #[cfg(feature = "filters")]
    #[command(flatten)]
    filters: images::FilterArguments,
}

impl Run {
    pub(super) fn run(self) -> Result {
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            return images::run(&self);
        } else {
            self.filters.refuse_any()?;
        }
        arrays::run(&self)
    }

    fn options(&self) -> Options {
        let mut options = self.subject.choices.options();
        options.threads = self.threads;
        options
    }
}

/// Tells a person which GPU ran the kernel, and where the time went.
fn name_device(report: &Report, run: &Run) {
    if let (Some(adapter), Some(transfer), false) = (&report.adapter, report.transfer, run.json) {
        let kernel = report.kernel;
        console::remark(format_args!("{adapter}: kernel {kernel:.2?}, transfer {transfer:.2?}"));
    }
}
