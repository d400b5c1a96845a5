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

/// The `foldwork` command, from its name and its arguments to its exit status.
pub fn foldwork(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Arguments::parse_from(arguments.into_iter().map(spell_out_standard_input));
    signals::install();
    console::conclude(arguments.command.run())
}

/// The same for `dfactl`.
pub fn dfactl(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = dfactl::Dfactl::from_arguments(arguments);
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
