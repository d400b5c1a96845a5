//! `foldwork emit`

use super::prototype::PrototypeArguments;
use crate::arguments::{ProgramArguments, protect, word};
use crate::console::{self, Failure, Result};
use crate::scheduling::HardwareArguments;
use foldwork::{Format, Language, Program};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Emit {
    /// The form to write
    #[arg(long, value_name = "FORMAT", value_parser = word::<Format>(Format::WORDS))]
    to: Format,
    /// With --to ir: the pass after which to show it, or `lowered` [default: the target's last]
    #[arg(long, value_name = "PASS", conflicts_with_all = ["signature", "bindings", "name", "header"])]
    stage: Option<String>,
    /// Write a file, and not standard output
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[command(flatten)]
    prototype: PrototypeArguments,
    /// The function's name [default: that in the signature, else fw_ and the program's]
    #[arg(long, value_name = "SYMBOL")]
    name: Option<String>,
    /// Write a header for C and C++ too
    #[arg(long, value_name = "PATH")]
    header: Option<PathBuf>,
    #[command(flatten)]
    subject: ProgramArguments,
    #[command(flatten)]
    hardware: HardwareArguments,
}

impl Emit {
    pub(super) fn run(self) -> Result {
        self.out
            .iter()
            .chain(&self.header)
            .try_for_each(|out| protect(&self.subject.program, out))?;
        let has_types = self.subject.choices.stored_types().next().is_some()
            && matches!(self.to, Format::C | Format::Rvv)
            && Language::of(&self.subject.program) != Language::Mfg
            && self.stage.is_none();
        if has_types || self.prototype.is_given() || self.name.is_some() || self.header.is_some() {
            return self.export();
        }
        console::save(self.out.as_deref(), &self.text()?)
    }

    fn export(&self) -> Result {
        let (path, choices) = (&self.subject.program, &self.subject.choices);
        if !matches!(self.to, Format::C | Format::Rvv) || Language::of(path) == Language::Mfg {
            return Err(Failure::new(
                "--signature, --bind, --name and --header are for a program of arrays, with `--to c` or `--to rvv`",
            ));
        }
        let code = std::path::absolute(self.out.as_deref().unwrap_or("-".as_ref())).ok();
        if let Some(header) =
            self.header.as_deref().filter(|it| std::path::absolute(it).ok() == code)
        {
            return Err(Failure::cannot_write(header, "the code goes there; choose another name"));
        }
        self.hardware.refuse_options("--to verilog")?;
        let program = self.subject.open()?;
        let prototype = self.prototype.of(&program, choices)?;
        let exported = choices.call(&program)?.export(self.to, &prototype, self.name.as_deref())?;
        if let Some(header) = &self.header {
            console::save(Some(header), &exported.header)?;
        }
        console::save(self.out.as_deref(), &exported.code)
    }

    fn verilog(&self) -> Result<String> {
        let (program, choices) = (self.subject.open()?, &self.subject.choices);
        let circuit = choices.call(&program)?.verilog(&self.hardware.options(choices)?)?;
        circuit.notes.iter().for_each(console::remark);
        Ok(circuit.text)
    }

    fn text(&self) -> Result<String> {
        if self.to == Format::Verilog && self.stage.is_none() {
            return self.verilog();
        }
        self.hardware.refuse_options("--to verilog")?;
        let mut options = self.subject.choices.options();
        options.stage.clone_from(&self.stage);
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            if let Some(setting) = self.subject.choices.settings.first() {
                return Err(Failure::new(format_args!(
                    "`{}` is an argument of the emitted function, so it cannot be set here",
                    setting.name
                )));
            }
            return Ok(self.subject.open_filter(&options)?.emit(self.to)?);
        }
        let program = Program::open(&self.subject.program, &options)?;
        Ok(self.subject.choices.shown_call(&program)?.emit(self.to)?)
    }
}
