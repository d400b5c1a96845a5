//! The commands. They read arguments and files, call the libraries, and print.

mod arguments;
mod commands;
mod console;
mod dfactl;
mod scheduling;
mod signals;

use clap::Parser;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

/// Compiles reductions, written as plain sequential definitions, to fast kernels that give the
/// same bits on every CPU.
#[derive(Parser)]
#[command(name = "foldwork", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  foldwork run iamax samples.npy
  foldwork run dot table.csv:price table.csv:count --json
  foldwork emit asum --type f32 --to c

Exit status: 0 done; 1 the answer is no; 2 bad input or usage.";

/// The `foldwork` binary.
pub fn foldwork() -> ExitCode {
    let arguments = Arguments::parse_from(std::env::args_os().map(spell_out_standard_input));
    signals::install();
    console::conclude(arguments.command.run())
}

/// The `dfactl` binary.
pub fn dfactl() -> ExitCode {
    let command = dfactl::Dfactl::from_arguments();
    signals::install();
    console::conclude(command.run())
}

/// `-:COLUMN` would be taken for an option.
fn spell_out_standard_input(argument: OsString) -> OsString {
    match argument.as_bytes().strip_prefix(b"-:") {
        Some(column) => OsString::from_vec([b"/dev/stdin:", column].concat()),
        None => argument,
    }
}
