//! `dfactl`, which takes the flags and prints the reports of domain_flow's tool of that name.

mod json;
mod report;

use crate::arguments::{Setting, protect};
use crate::console::{self, Answer, Failure, Result};
use crate::scheduling::{Loaded, Progress, Vector};
use clap::{ArgGroup, CommandFactory, FromArgMatches, Parser, ValueEnum};
use foldwork::{Language, catalog};
use foldwork_diagnostic::Diagnostic;
use foldwork_schedule::{Analysis, Error, Linear, Outputs, Schedule, Verdict, faces};
use report::{Finding, Report};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The most violations that a report lists.
const VIOLATIONS: usize = 16;

/// Checks a schedule of a system of recurrence equations, and runs the system in its order.
#[derive(Parser)]
#[command(name = "dfactl", version, args_override_self = true, after_help = EXAMPLES)]
#[command(group(ArgGroup::new("subject").required(true)), arg_required_else_help = true)]
#[command(override_usage = "dfactl [--sure] FILE [OPTIONS]\n       dfactl --list")]
pub(crate) struct Dfactl {
    /// A .sure file, or a name from --list
    #[arg(group = "subject")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE", group = "subject")]
    sure: Option<PathBuf>,
    #[arg(long, value_name = "FILE", group = "subject", hide = true)]
    dfg: Option<PathBuf>,
    /// List the built-in specs
    #[arg(long, group = "subject")]
    list: bool,
    /// `linear` takes the file's tau [default: free]
    #[arg(long, value_name = "KIND")]
    schedule: Option<Kind>,
    /// Take the linear schedule with this tau; of this and --schedule, the later wins
    #[arg(long, value_name = "a,b,..", allow_hyphen_values = true)]
    tau: Option<Vector>,
    /// Leave out the outputs' values
    #[arg(long)]
    quiet: bool,
    /// Write the time of every point as JSON, and stop
    #[arg(long, value_name = "PATH")]
    emit_schedule: Option<PathBuf>,
    /// Write the reduced dependency graph as JSON, and stop
    #[arg(long, value_name = "PATH")]
    emit_rdg: Option<PathBuf>,
    /// Set a parameter, or fill an input with a number, a list or `iota`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<Setting>,
}

const EXAMPLES: &str = "\
Examples:
  dfactl asum
  dfactl --sure docs/SURE/asum.sure --tau -1,1
  dfactl asum --set N=1000000 --set X=1 --schedule linear

Exit status: 0 legal; 1 illegal; 2 bad input or usage.
`foldwork schedule` explains an illegal schedule, and searches for legal ones.";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Free,
    Linear,
}

impl Dfactl {
    pub(crate) fn from_arguments(arguments: impl IntoIterator<Item = OsString>) -> Dfactl {
        let matches = Dfactl::command().get_matches_from(arguments);
        let mut command = Dfactl::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if matches.index_of("tau") > matches.index_of("schedule") {
            command.schedule = Some(Kind::Linear);
        }
        command
    }

    pub(crate) fn run(&self) -> Result {
        let Some(path) = [&self.file, &self.sure, &self.dfg].into_iter().find_map(Option::as_ref)
        else {
            return list();
        };
        if self.dfg.is_some() || path.extension().is_some_and(|extension| extension == "dfg") {
            return Err(Failure::new(
                ".dfg graph import is not supported: only .sure specs are read",
            ));
        }
        self.protect_files(path)?;
        let loaded = Loaded::open(path, &self.settings)?;
        if self.emit_rdg.is_none() && self.emit_schedule.is_none() {
            check_own_tau(&loaded)?;
        }
        let schedule = self.choose(&loaded)?;
        let progress = Progress::new();
        let show = |stage, done| progress.show(stage, done);
        let analysis = loaded.answer(Analysis::new(&loaded.system))?.with_progress(&show);
        let files = loaded.answer(self.files(&loaded, &analysis, &schedule))?;
        if !files.is_empty() {
            progress.clear();
            return console::print(files.iter().map(File::save).collect::<Result<String>>()?);
        }
        let (finding, outputs) = self.examine(&loaded, &analysis, &schedule)?;
        progress.clear();

        loaded.tell(&outputs.warnings);
        let lacks_tau = self.schedule == Some(Kind::Linear) && schedule == Schedule::Free;
        let report = Report { loaded: &loaded, schedule: &schedule, lacks_tau, finding };
        console::print(loaded.answer(report.text(&outputs))?)?;
        report.complaint().into_iter().for_each(console::remark);
        Ok(if matches!(report.finding, Finding::Legal { .. }) { Answer::Yes } else { Answer::No })
    }

    fn protect_files(&self, spec: &Path) -> Result<()> {
        if let Some(path) = &self.emit_rdg
            && self.emit_schedule.as_ref() == Some(path)
            && !foldwork_cleanup::is_stream(path)
        {
            return Err(Failure::cannot_write(path, "--emit-rdg and --emit-schedule both name it"));
        }
        self.emit_rdg.iter().chain(&self.emit_schedule).try_for_each(|path| protect(spec, path))
    }

    fn choose(&self, loaded: &Loaded) -> Result<Schedule> {
        let own = loaded.system.tau.as_ref().map(|(tau, _)| tau);
        let tau = self.tau.as_ref().map(|Vector(tau)| tau).or(own);
        let linear = loaded.answer(tau.map(|tau| Linear::new(&loaded.system, tau)).transpose())?;
        let linear = linear.filter(|_| self.schedule == Some(Kind::Linear));
        Ok(linear.map_or(Schedule::Free, Schedule::Linear))
    }

    fn examine(
        &self,
        loaded: &Loaded,
        analysis: &Analysis,
        schedule: &Schedule,
    ) -> Result<(Finding, Outputs)> {
        let edges = analysis.edges();
        let min_slack = match schedule {
            // Some edge comes from a value's latest producer.
            Schedule::Free => i64::from(edges != Some(0)),
            Schedule::Linear(linear) => {
                let verdict = loaded.answer(analysis.verdict(linear))?;
                if !verdict.is_legal() {
                    let finding = loaded.answer(fault(analysis, linear, verdict))?;
                    return Ok((finding, self.unscheduled(loaded, analysis)?));
                }
                verdict.min_slack.unwrap_or(0)
            }
        };
        let simulation =
            loaded.answer(analysis.simulate(schedule, &loaded.inputs()?, !self.quiet))?;
        let finding = Finding::Legal {
            edges,
            min_slack,
            liveness: loaded.answer(analysis.liveness(schedule))?,
            latency: loaded.answer(analysis.latency(schedule))?,
            work: analysis.work(),
            footprint: simulation.footprint.peak,
        };
        Ok((finding, simulation.outputs))
    }

    /// The values do not depend on the schedule, so an illegal one's report has them too.
    fn unscheduled(&self, loaded: &Loaded, analysis: &Analysis) -> Result<Outputs> {
        if self.quiet {
            return Ok(Outputs::default());
        }
        match analysis.evaluate(&loaded.inputs()?) {
            Err(Error::Limit(limit)) => {
                let warning =
                    Diagnostic::warning(format!("the values are left out, since {limit}"));
                Ok(Outputs { faces: Vec::new(), warnings: vec![warning] })
            }
            outputs => loaded.answer(outputs),
        }
    }

    /// Those that are asked for, which take the place of the report.
    fn files(
        &self,
        loaded: &Loaded,
        analysis: &Analysis,
        schedule: &Schedule,
    ) -> foldwork_schedule::Result<Vec<File<'_>>> {
        let mut files = Vec::new();
        if let Some(path) = &self.emit_rdg {
            files.push(File { what: "RDG", path, text: json::graph(loaded) });
        }
        if let Some(path) = &self.emit_schedule {
            files.push(File {
                what: "schedule",
                path,
                text: json::times(loaded, analysis, schedule)?,
            });
        }
        Ok(files)
    }
}

struct File<'a> {
    what: &'static str,
    path: &'a Path,
    text: String,
}

impl File<'_> {
    /// Gives the line that says so.
    fn save(&self) -> Result<String> {
        console::save(Some(self.path), &self.text)?;
        Ok(format!("wrote {} JSON: {}\n", self.what, self.path.display()))
    }
}

fn fault(
    analysis: &Analysis,
    linear: &Linear,
    verdict: Verdict,
) -> foldwork_schedule::Result<Finding> {
    if !verdict.bad_faces.is_empty() {
        return Ok(Finding::WrongFlux { faces: verdict.bad_faces });
    }
    let violations = analysis.first_violations(linear, VIOLATIONS)?;
    let min_slack = verdict.min_slack.unwrap_or(0);
    Ok(Finding::TooEarly { edges: analysis.edges(), min_slack, violations })
}

/// A file's own tau is part of the file, so a report checks its flux whatever the schedule.
fn check_own_tau(loaded: &Loaded) -> Result<()> {
    let Some((tau, span)) = &loaded.system.tau else { return Ok(()) };
    let faces = faces(&loaded.system);
    let error = |face: &foldwork_schedule::Face| {
        let error = Diagnostic::error(format!("{} under the file's tau", report::wrong_flux(face)));
        error.at(face.span).label(*span, "the file's tau")
    };
    let errors: Vec<_> = faces.iter().filter(|face| !face.admits(tau)).map(error).collect();
    if errors.is_empty() { Ok(()) } else { Err(Failure(loaded.source.render(&errors))) }
}

fn list() -> Result {
    let specs = catalog::entries().iter().filter(|entry| entry.language() == Language::Sure);
    let rows: Vec<_> =
        specs.map(|entry| [entry.name(), entry.summary()].map(str::to_owned)).collect();
    console::print(console::table("", &rows))
}
