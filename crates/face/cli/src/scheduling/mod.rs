//! What the commands that work on a schedule share: the spec, and the choice of a schedule.

mod hardware;
mod loaded;
mod progress;

pub(crate) use hardware::{HardwareArguments, TypeChoice};
pub(crate) use loaded::Loaded;
pub(crate) use progress::Progress;

use crate::arguments::Setting;
use crate::console::{Failure, Result};
use foldwork_schedule::{Project, Question, Rules};
use std::path::PathBuf;
use std::str::FromStr;

/// A spec, and which of its schedules is meant.
#[derive(clap::Args)]
pub(crate) struct Request {
    /// A .sure file, or a name from `foldwork list`
    pub(crate) spec: PathBuf,
    #[command(flatten)]
    pub(crate) schedule: ScheduleArguments,
    /// Take the free schedule, even if the file has a tau
    #[arg(long, conflicts_with_all = ["tau", "offsets", "search", "project"])]
    free: bool,
    /// Set a parameter, or fill an input with a number, a list or `iota`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<Setting>,
}

#[derive(clap::Args, Default)]
pub(crate) struct ScheduleArguments {
    /// The linear schedule time = tau.p [default: the file's tau]
    #[arg(long, value_name = "a,b,..", allow_hyphen_values = true)]
    tau: Option<Vector>,
    /// Compute a variable so many steps later than tau.p
    #[arg(long = "offset", value_name = "VARIABLE=STEPS", value_delimiter = ',')]
    #[arg(conflicts_with = "search")]
    offsets: Vec<Setting>,
    /// Find legal schedules, and take the fastest; with --tau, find only the offsets
    #[arg(long)]
    search: bool,
    /// Map each line of points in this direction to one cell of a systolic array; `schedule` takes `all`
    #[arg(long, value_name = "a,b,..", allow_hyphen_values = true, value_parser = project)]
    project: Option<Project>,
    /// Run it tile after tile on a fixed array of this size, or on a line of N cells
    #[arg(long, value_name = "RxC|N", requires = "project")]
    array: Option<Shape>,
    /// Let a value be read at its own point in the step that computes it
    #[arg(long)]
    chain: bool,
    /// Waive the rule that time runs inwards at input faces and outwards at output faces
    #[arg(long)]
    no_flux: bool,
}

impl Request {
    pub(crate) fn open(&self) -> Result<Loaded> {
        Loaded::open(&self.spec, &self.settings)
    }

    pub(crate) fn question(&self) -> Result<Question> {
        Ok(Question { free: self.free, ..self.schedule.question()? })
    }
}

impl ScheduleArguments {
    pub(crate) fn question(&self) -> Result<Question> {
        let offset = |Setting { name, text, .. }: &Setting| match whole_number(text) {
            Ok(steps) => Ok((name.clone(), steps)),
            Err(why) => Err(Failure::new(format_args!("--offset {name}={text}: {why}"))),
        };
        Ok(Question {
            tau: self.tau.clone().map(|Vector(tau)| tau),
            offsets: self.offsets.iter().map(offset).collect::<Result<_>>()?,
            search: self.search,
            free: false,
            project: self.project.clone(),
            array: self.array.clone().map(|Shape(sides)| sides),
            rules: Rules { chain: self.chain, flux: !self.no_flux },
        })
    }
}

fn project(typed: &str) -> std::result::Result<Project, String> {
    if typed == "all" {
        return Ok(Project::All);
    }
    typed.parse().map(|Vector(direction)| Project::Along(direction))
}

/// Such as `16x16`.
#[derive(Clone)]
struct Shape(Vec<i64>);

impl FromStr for Shape {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<Shape, String> {
        let sides = typed.split(['x', 'X', '×', ',']).map(whole_number);
        sides.collect::<std::result::Result<_, _>>().map(Shape)
    }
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
