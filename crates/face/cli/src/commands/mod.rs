//! One module for each subcommand.

mod check;
mod completions;
mod emit;
mod explain;
mod list;
#[cfg(feature = "filters")]
mod preview;
mod prototype;
mod run;
mod schedule;
mod verify;
mod view;

use crate::console::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compile a program and run it on arrays or images
    Run(run::Run),
    /// Report every error in a program, or else its parameters, inputs and outputs
    Check(check::Check),
    /// Say what each fold is and how it was split, or why it was not
    Explain(explain::Explain),
    /// Write the kernel out as text
    Emit(emit::Emit),
    /// Judge, cost, simulate or search for a schedule of a .sure system
    Schedule(schedule::Examine),
    /// Hold a RISC-V vector kernel against a program, and name its faults
    Verify(verify::Verify),
    /// Draw a .sure system and its schedules as one web page
    View(view::View),
    /// Try an image filter in a browser, with its controls, and see each edit at once
    #[cfg(feature = "filters")]
    Preview(preview::Preview),
    /// List the built-in catalog
    List,
    /// Print the script that completes commands in a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result {
        match self {
            Command::Run(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Emit(command) => command.run(),
            Command::Schedule(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::View(command) => command.run(),
            #[cfg(feature = "filters")]
            Command::Preview(command) => command.run(),
            Command::List => list::run(),
            Command::Completions(command) => command.run(),
        }
    }
}
