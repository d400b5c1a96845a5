//! What the commands that work on a schedule share: the spec, and the choice of a schedule.

mod loaded;
pub(crate) mod notation;
mod progress;

pub(crate) use loaded::Loaded;
pub(crate) use progress::Progress;

use crate::arguments::Setting;
use crate::console::{Failure, Result};
use foldwork_schedule::{Analysis, Goal, Linear, Projection, Schedule, Search, joined};
use foldwork_sure::System;
use std::path::PathBuf;
use std::str::FromStr;

/// A spec, and which of its schedules is meant.
#[derive(clap::Args)]
pub(crate) struct Request {
    /// A .sure file, or a name from `foldwork list`
    pub(crate) spec: PathBuf,
    /// The linear schedule time = tau.p [default: the file's tau, else the free schedule]
    #[arg(long, value_name = "a,b,..", allow_hyphen_values = true)]
    pub(crate) tau: Option<Vector>,
    /// Compute a variable so many steps later than tau.p
    #[arg(long = "offset", value_name = "VARIABLE=STEPS", value_delimiter = ',')]
    #[arg(conflicts_with = "search")]
    offsets: Vec<Setting>,
    /// Find legal schedules, and take the fastest; with --tau, find only the offsets
    #[arg(long)]
    pub(crate) search: bool,
    /// Take the free schedule, even if the file has a tau
    #[arg(long, conflicts_with_all = ["tau", "offsets", "search", "project"])]
    free: bool,
    /// Map each line of points in this direction to one cell of a systolic array
    #[arg(long, value_name = "a,b,..", allow_hyphen_values = true)]
    pub(crate) project: Option<Vector>,
    /// Set a parameter, or fill an input with a number, a list or `iota`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<Setting>,
}

/// What a [`Request`] comes to.
pub(crate) struct Choice {
    /// `None` if a search found none.
    pub(crate) schedule: Option<Schedule>,
    pub(crate) search: Option<Search>,
    /// If there is one, the schedule is not the free one.
    pub(crate) projection: Option<Projection>,
}

impl Request {
    pub(crate) fn open(&self) -> Result<Loaded> {
        Loaded::open(&self.spec, &self.settings)
    }

    pub(crate) fn choose(&self, loaded: &Loaded, analysis: &Analysis) -> Result<Choice> {
        let system = &loaded.system;
        let projection = self.project.as_ref().map(|Vector(along)| analysis.projection(along));
        let projection = loaded.answer(projection.transpose())?;
        let given = self.tau.as_ref().map(|Vector(tau)| tau.as_slice());
        let own = system.tau.as_ref().filter(|_| !self.free).map(|(tau, _)| tau.as_slice());
        let linear =
            loaded.answer(given.or(own).map(|tau| Linear::new(system, tau)).transpose())?;
        if self.search {
            let along = projection.as_ref().filter(|_| given.is_none()).map(|p| &p.direction[..]);
            let search = analysis.search(Goal { tau: given, projection: along });
            let schedule = match &search {
                Search::Found { candidates, .. } => {
                    Some(Schedule::Linear(candidates[0].linear.clone()))
                }
                _ => None,
            };
            return Ok(Choice { schedule, search: Some(search), projection });
        }
        let schedule = match linear {
            Some(linear) => Schedule::Linear(self.shift(system, linear)?),
            None if projection.is_some() => return Err(needs_tau("--project", " or --search")),
            None if !self.offsets.is_empty() => return Err(needs_tau("--offset", "")),
            None => Schedule::Free,
        };
        Ok(Choice { schedule: Some(schedule), search: None, projection })
    }

    fn shift(&self, system: &System, mut linear: Linear) -> Result<Linear> {
        let names = || system.variables.iter().map(|variable| &variable.name);
        for Setting { name, text, .. } in &self.offsets {
            let fault = |why: String| Failure::new(format_args!("--offset {name}={text}: {why}"));
            let variable = names().position(|known| known == name).ok_or_else(|| {
                fault(format!(
                    "the system has no variable `{name}`; it has {}",
                    joined(names(), ", ")
                ))
            })?;
            linear.offsets[variable] = whole_number(text).map_err(fault)?;
        }
        Ok(linear)
    }
}

fn needs_tau(option: &str, other: &str) -> Failure {
    Failure::new(format_args!("{option} needs a tau, and the spec has none: give --tau{other}"))
}

/// Whole numbers with commas between, and brackets around them or not.
#[derive(Clone)]
pub(crate) struct Vector(pub(crate) Vec<i64>);

impl FromStr for Vector {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<Vector, String> {
        let entries = typed.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
        entries.split(',').map(whole_number).collect::<std::result::Result<_, _>>().map(Vector)
    }
}

fn whole_number(text: &str) -> std::result::Result<i64, String> {
    let text = text.trim();
    let number: i128 = text.parse().map_err(|_| format!("`{text}` is not a whole number"))?;
    if number.unsigned_abs() > 1 << 60 {
        return Err(format!("{text} is too large: the limit is 2^60"));
    }
    Ok(number as i64)
}
