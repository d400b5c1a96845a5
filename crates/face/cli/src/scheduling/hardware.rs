//! The arguments of `emit --to verilog` and `run --target verilog`.

use super::ScheduleArguments;
use crate::arguments::Choices;
use crate::console::{Failure, Result};
use foldwork::{Element, HardwareOptions, Precision};
use foldwork_schedule::{Project, Question};
use std::str::FromStr;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Verilog")]
pub(crate) struct HardwareArguments {
    #[command(flatten)]
    schedule: ScheduleArguments,
}

impl HardwareArguments {
    pub(crate) fn options(&self, choices: &Choices) -> Result<HardwareOptions> {
        let Question { tau, offsets, search, project, array, rules, .. } =
            self.schedule.question()?;
        let mut options = HardwareOptions::default();
        let schedule = &mut options.schedule;
        match project {
            Some(Project::Along(direction)) => schedule.projection = Some(direction),
            Some(Project::All) => schedule.all_projections = true,
            None => {}
        }
        (schedule.tau, schedule.offsets, schedule.search, schedule.array) =
            (tau, offsets, search, array);
        (schedule.chain, schedule.no_flux) = (rules.chain, !rules.flux);
        options.stored = choices.stored_types().collect();
        Ok(options)
    }

    /// For any other target or format. `how` is the way to ask for Verilog.
    pub(crate) fn refuse_options(&self, how: &str) -> Result<()> {
        if self.schedule.question()? != Question::default() {
            return Err(Failure::new(format_args!("a schedule or an array is only for `{how}`")));
        }
        Ok(())
    }
}

/// One `--type`.
#[derive(Clone)]
pub(crate) enum TypeChoice {
    Arithmetic(Precision),
    Stored(String, Element),
}

impl FromStr for TypeChoice {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<TypeChoice, String> {
        use Element::*;
        let Some((name, word)) = typed.split_once('=') else {
            return typed.parse().map(TypeChoice::Arithmetic).map_err(|error| error.to_string());
        };
        let known = [I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Bool];
        let words = known.map(|element| element.to_string());
        match words.iter().position(|each| each == word.trim()) {
            Some(n) => Ok(TypeChoice::Stored(name.trim().to_owned(), known[n])),
            None => Err(format!("`{word}` is not one of {}", words.join(", "))),
        }
    }
}
