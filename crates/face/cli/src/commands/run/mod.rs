//! `foldwork run`

mod arrays;
#[cfg(feature = "filters")]
mod batch;
#[cfg(feature = "filters")]
pub(super) mod images;
mod inputs;
mod json;
mod listing;
mod outputs;
mod simulated;
mod streamed;
pub(super) mod tables;

use crate::arguments::{ProgramArguments, identity};
use crate::console::{self, Failure, Result};
use crate::scheduling::HardwareArguments;
use clap::ValueHint::FilePath;
use foldwork::{Language, Options, Report, Target};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    subject: ProgramArguments,
    /// The inputs, in declared order: .npy; text, Parquet or Arrow as PATH[:COLUMN]; an image, or `-`
    #[arg(value_name = "FILE", value_hint = FilePath)]
    files: Vec<OsString>,
    /// An input by name; repeat a name to join files end to end
    #[arg(long = "in", value_name = "NAME=PATH", value_hint = FilePath)]
    inputs: Vec<OsString>,
    /// Write an output to a file, in the format of its extension
    #[arg(short, long = "out", value_name = "[NAME=]PATH", value_hint = FilePath)]
    outputs: Vec<OsString>,
    /// Run a program of vectors on each line along this axis of larger arrays; -1 is the last
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    axis: Option<isize>,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the outputs and the timings as JSON
    #[arg(long)]
    json: bool,
    /// Let an output replace an input
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    tables: tables::TableArguments,
    #[cfg(feature = "filters")]
    #[command(flatten)]
    filters: images::FilterArguments,
    #[command(flatten)]
    hardware: HardwareArguments,
}

impl Run {
    pub(super) fn run(self) -> Result {
        if self.options().target != Target::Verilog {
            self.hardware.refuse_options("--target verilog")?;
        }
        let is_filter = Language::of(&self.subject.program) == Language::Mfg;
        if self.axis.is_some() && (is_filter || self.options().target == Target::Verilog) {
            return Err(Failure::new("--axis is not for filters, nor for `--target verilog`"));
        }
        #[cfg(feature = "filters")]
        if is_filter {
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

/// Explains a program with the inputs of a run.
pub(super) fn explain(
    subject: ProgramArguments,
    files: Vec<OsString>,
    inputs: Vec<OsString>,
    axis: Option<isize>,
    tables: tables::TableArguments,
) -> Result {
    arrays::explain(&Run {
        subject,
        files,
        inputs,
        outputs: Vec::new(),
        axis,
        threads: None,
        json: false,
        force: false,
        tables,
        #[cfg(feature = "filters")]
        filters: Default::default(),
        hardware: Default::default(),
    })
}

/// The files that a run reads, which only `--force` lets it replace.
#[derive(Default)]
struct Protected(HashSet<(u64, u64)>);

impl Protected {
    fn new<'a>(inputs: impl IntoIterator<Item = &'a Path>, run: &Run) -> Protected {
        let file = |path: &Path| identity(if path == "-" { Path::new("/dev/stdin") } else { path });
        Protected(inputs.into_iter().filter(|_| !run.force).filter_map(file).collect())
    }

    fn check(&self, output: &Path) -> Result<()> {
        if identity(output).is_some_and(|file| self.0.contains(&file)) {
            let cause = "this command reads it; --force lets it be replaced";
            return Err(Failure::cannot_write(output, cause));
        }
        Ok(())
    }
}

/// Tells a person which GPU ran the kernel, and where the time went.
fn name_device(report: &Report, run: &Run) {
    if let (Some(adapter), Some(transfer), false) = (&report.adapter, report.transfer, run.json) {
        let kernel = report.kernel;
        console::remark(format_args!("{adapter}: kernel {kernel:.2?}, transfer {transfer:.2?}"));
    }
}
