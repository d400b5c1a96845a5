//! Runs an array in Icarus Verilog or in Verilator.

use crate::bench::{self, Moved, Outcome};
use crate::{Port, Verilog, limits};
use foldwork_cleanup::Scratch;
use foldwork_ir::Value;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fmt};

/// Verilator takes some seconds to compile, and wins them back on a run of so many operations.
const LONG_RUN: u128 = 3_000_000;
const CHOICE: &str = "FOLDWORK_SIMULATOR";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulator {
    Icarus,
    Verilator,
}

#[derive(Debug)]
pub enum Error {
    /// None of these is installed.
    Missing(Vec<Simulator>),
    /// The request is at fault.
    Refused(String),
    /// A tool is, or the array.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Missing(simulators) => {
                let names =
                    simulators.iter().map(|simulator| simulator.program()).collect::<Vec<_>>();
                let packages = names.join(" ").replace("verilator", "verilator g++ make");
                write!(
                    f,
                    "the verilog target needs {} on the PATH; on Debian or Ubuntu, run `sudo apt install {packages}`",
                    names.join(" or ")
                )
            }
            Error::Refused(message) | Error::Failed(message) => f.write_str(message),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Failed(format!("cannot simulate: {error}"))
    }
}

impl Simulator {
    pub fn program(self) -> &'static str {
        match self {
            Simulator::Icarus => "iverilog",
            Simulator::Verilator => "verilator",
        }
    }

    /// Builds what is in a folder, and gives the command that runs it.
    fn build(self, folder: &Path) -> Result<Command, Error> {
        let mut build = Command::new(self.program());
        let mut run = match self {
            Simulator::Icarus => {
                fs::write(folder.join("clock.v"), bench::ICARUS_CLOCK)?;
                build.args(["-g2005", "-o", "bench.vvp", "clock.v"]);
                let mut run = Command::new("vvp");
                run.args(["-n", "bench.vvp"]);
                run
            }
            Simulator::Verilator => {
                fs::write(folder.join("clock.cpp"), bench::VERILATOR_CLOCK)?;
                build.args([
                    "--cc",
                    "--exe",
                    "--build",
                    "-Wno-fatal",
                    "-Wno-lint",
                    "--top-module",
                    "bench",
                ]);
                build.args(["-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0", "clock.cpp"]);
                Command::new(folder.join("obj_dir/Vbench"))
            }
        };
        match foldwork_cleanup::output(build.args(["bench.v", "array.v"]).current_dir(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(Error::Missing(vec![self]));
            }
            output => self.succeeded(output?)?,
        };
        run.current_dir(folder);
        Ok(run)
    }

    /// Gives what the tool printed.
    fn succeeded(self, output: std::process::Output) -> Result<String, Error> {
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.lines().take(20).collect::<Vec<_>>().join("\n");
        let needs = if self == Simulator::Verilator { " (it needs g++ and make too)" } else { "" };
        Err(Error::Failed(format!(
            "{} failed{needs}, with {}:\n{complaint}",
            self.program(),
            output.status
        )))
    }
}

impl Verilog {
    /// The simulators to try, the likely faster first; or the one that `$FOLDWORK_SIMULATOR` names.
    /// Refuses a run that is past the limits.
    pub fn simulators(&self) -> Result<Vec<Simulator>, Error> {
        self.admit()?;
        let mut all = vec![Simulator::Icarus, Simulator::Verilator];
        if self.work() > LONG_RUN {
            all.reverse();
        }
        if let Some(name) = env::var_os(CHOICE).filter(|name| !name.is_empty()) {
            all.retain(|simulator| name == simulator.program());
        }
        if all.is_empty() {
            return Err(Error::Refused(format!("${CHOICE} must be iverilog or verilator")));
        }
        Ok(all)
    }

    fn work(&self) -> u128 {
        u128::from(self.effort) * u128::from(self.cycles)
    }

    /// Runs the array with the first of some simulators that is installed, stalling it at random.
    /// `bytes` gives an input's elements, in the type of its port.
    pub fn simulate<'a>(
        &self,
        simulators: &[Simulator],
        bytes: impl Fn(&Port) -> &'a [u8],
    ) -> Result<(Simulator, Outcome), Error> {
        let scratch = Scratch::new()?;
        let folder = scratch.path();
        fs::write(folder.join("array.v"), &self.text)?;
        fs::write(folder.join("bench.v"), bench::text(self))?;
        for (n, port) in self.ports.iter().enumerate().filter(|(_, port)| port.is_input) {
            let mut file = BufWriter::new(File::create(folder.join(bench::file(n)))?);
            let mask = u64::MAX >> (64 - port.ty.bits());
            for value in (0..).map_while(|at| Value::read(port.ty, bytes(port), at)) {
                writeln!(file, "{:x}", value.bits() & mask)?;
            }
            file.flush()?;
        }
        for &simulator in simulators {
            let mut run = match simulator.build(folder) {
                Err(Error::Missing(_)) => continue,
                run => run?,
            };
            let printed = simulator.succeeded(foldwork_cleanup::output(&mut run)?)?;
            return Ok((simulator, self.outcome(&printed, folder)?));
        }
        Err(Error::Missing(simulators.to_vec()))
    }

    fn admit(&self) -> Result<(), Error> {
        let refuse = |size: u128, unit: &str, limit: u128| {
            Err(Error::Refused(format!("the simulation has {size} {unit}: the limit is {limit}")))
        };
        let elements: u128 = self.ports.iter().map(|port| u128::from(port.elements)).sum();
        if elements > limits::SIMULATED_ELEMENTS.into() {
            return refuse(elements, "elements", limits::SIMULATED_ELEMENTS.into());
        } else if self.work() > limits::SIMULATED_WORK {
            return refuse(self.work(), "operations", limits::SIMULATED_WORK);
        }
        Ok(())
    }

    fn outcome(&self, printed: &str, folder: &Path) -> Result<Outcome, Error> {
        let line = printed.lines().find_map(|line| line.strip_prefix("counted "));
        let counts: Option<Vec<u64>> =
            line.and_then(|line| line.split(' ').map(|count| count.parse().ok()).collect());
        let counts = counts
            .filter(|counts| counts.len() == 2 + 2 * self.ports.len() && counts[0] <= self.cycles);
        let counts = counts
            .ok_or_else(|| Error::Failed(format!("the simulation did not finish:\n{printed}")))?;
        let moved = self.ports.iter().enumerate().map(|(n, port)| {
            let bytes =
                if port.is_input { Vec::new() } else { load(&folder.join(bench::file(n)), port)? };
            Ok(Moved { words: counts[2 + 2 * n], peak: counts[3 + 2 * n], bytes })
        });
        Ok(Outcome {
            cycles: counts[0],
            stalls: counts[1],
            moved: moved.collect::<Result<_, Error>>()?,
        })
    }
}

fn load(path: &Path, port: &Port) -> Result<Vec<u8>, Error> {
    let (text, size) = (fs::read_to_string(path)?, port.ty.bytes());
    let words = text
        .lines()
        .filter(|line| !line.starts_with("//"))
        .map_while(|word| u64::from_str_radix(word, 16).ok());
    let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect();
    if (bytes.len() / size) as u64 != port.elements {
        return Err(Error::Failed(format!("the simulation left bits of {} unknown", port.name)));
    }
    Ok(bytes)
}
