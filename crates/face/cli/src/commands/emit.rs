//! `foldwork emit`

use crate::arguments::{ProgramArguments, protect, word};
use crate::console::{self, Result};
use crate::scheduling::HardwareArguments;
use foldwork::{Format, Program};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Emit {
    /// The form to write
    #[arg(long, value_name = "FORMAT", value_parser = word::<Format>(Format::WORDS))]
    to: Format,
    /// With --to ir: the pass after which to show it, or `lowered` [default: the target's last]
    #[arg(long, value_name = "PASS")]
    stage: Option<String>,
    /// Write a file, and not standard output
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[command(flatten)]
    subject: ProgramArguments,
    #[command(flatten)]
    hardware: HardwareArguments,
}

impl Emit {
    pub(super) fn run(self) -> Result {
        self.out.iter().try_for_each(|out| protect(&self.subject.program, out))?;
        console::save(self.out.as_deref(), &self.text()?)
    }

    fn verilog(&self) -> Result<String> {
        let (program, choices) = (self.subject.open()?, &self.subject.choices);
        let circuit = choices.hardware_call(&program)?.verilog(&self.hardware.options(choices)?)?;
        circuit.notes.iter().for_each(console::remark);
        Ok(circuit.text)
    }

    fn text(&self) -> Result<String> {
        if self.to == Format::Verilog && self.stage.is_none() {
            return self.verilog();
        }
        self.hardware.refuse_any(&self.subject.choices, "--to verilog")?;
        let mut options = self.subject.choices.options();
        options.stage.clone_from(&self.stage);
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            if let Some(setting) = self.subject.choices.settings.first() {
                return Err(console::Failure::new(format_args!(
                    "`{}` is an argument of the emitted function, so it cannot be set here",
                    setting.name
                )));
            }
            return Ok(self.subject.open_filter(&options)?.emit(self.to)?);
        }
        let program = Program::open(&self.subject.program, &options)?;
        Ok(self.subject.choices.call(&program)?.emit(self.to)?)
    }
}
