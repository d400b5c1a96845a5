//! `foldwork completions`

use crate::console::{self, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, ValueEnum};
use clap_complete::aot;
use foldwork::catalog;

#[derive(clap::Args)]
#[command(after_help = HOW)]
pub(crate) struct Completions {
    shell: Shell,
}

const HOW: &str = "\
Add to the shell's start-up file:
  bash   source <(foldwork completions bash)
  zsh    source <(foldwork completions zsh)      (after compinit)
  fish   foldwork completions fish | source";

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    /// A program is a catalog name or a path. The generators know only one or the other.
    pub(super) fn run(self) -> Result {
        let names: Vec<&str> = catalog::entries().iter().map(catalog::Entry::name).collect();
        let offer = |argument: Arg| match argument.get_id().as_str() {
            "program" | "spec" | "against" => {
                argument.value_parser(PossibleValuesParser::new(&names))
            }
            _ => argument,
        };
        let command = crate::Arguments::command().mut_subcommands(|each| each.mut_args(offer));
        let names = names.join(" ");
        console::print(match self.shell {
            // With no name that fits, bash offers paths by itself.
            Shell::Bash => script(aot::Bash, command),
            Shell::Zsh => script(aot::Zsh, command).replace(
                &format!(":({names})'"),
                &format!(r#":{{_alternative "names:catalog:({names})" files:file:_files}}'"#),
            ),
            Shell::Fish => format!(
                "{}complete -c foldwork -n 'test (count (commandline -opc)) -eq 2' -a '{names}'\n",
                script(aot::Fish, crate::Arguments::command())
            ),
        })
    }
}

fn script(shell: impl aot::Generator, mut command: Command) -> String {
    let mut text = Vec::new();
    aot::generate(shell, &mut command, "foldwork", &mut text);
    String::from_utf8_lossy(&text).into_owned()
}
