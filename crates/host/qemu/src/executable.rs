//! Links kernels with the driver, and calls them.

use crate::job::{Job, Outcome};
use crate::toolchain::MARCH;
use crate::{Error, Machine, Toolchain, counter};
use foldwork_cleanup::Scratch;
use foldwork_ir::{Arguments, CallError, Kernel, Role};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

/// The lines of a failing tool's output that are passed on.
const MESSAGE_LINES: usize = 10;

/// Kernels that are ready to run at any vector length.
pub struct Executable {
    toolchain: Toolchain,
    folder: Scratch,
    kernels: Vec<Kernel>,
    seconds: Option<u64>,
}

pub struct Call<'a> {
    /// A position among the kernels that were linked.
    pub kernel: usize,
    pub arguments: Arguments<'a>,
}

impl Toolchain {
    /// Takes each kernel with its text from `foldwork_rvv`. Their names must differ.
    pub fn link(&self, kernels: &[(&Kernel, &str)]) -> Result<Executable, Error> {
        let mut text = String::from(include_str!("driver.s"));
        text += "    .data\nkernels:\n";
        text.extend(kernels.iter().map(|(kernel, _)| format!("    .dword {}\n", kernel.symbol())));
        text.extend(kernels.iter().map(|(_, assembly)| counter::instrument(assembly)));
        let folder = Scratch::new()?;
        let [source, object, program] =
            ["kernels.s", "kernels.o", "kernels"].map(|name| folder.path().join(name));
        fs::write(&source, text)?;
        succeed(self.binutil("as").arg(MARCH).arg(&source).arg("-o").arg(&object))?;
        succeed(self.binutil("ld").arg(&object).arg("-o").arg(&program))?;
        let kernels = kernels.iter().map(|&(kernel, _)| kernel.clone()).collect();
        Ok(Executable { toolchain: self.clone(), folder, kernels, seconds: None })
    }
}

impl Executable {
    /// Limits the processor time of each run. Without this it has no limit.
    pub fn with_time_limit(self, seconds: u64) -> Executable {
        Executable { seconds: Some(seconds), ..self }
    }

    /// Makes the calls in one process, and returns the instructions that each retired, from its
    /// entry to its `ret`.
    pub fn run(&self, machine: Machine, calls: &mut [Call]) -> Result<Vec<u64>, Error> {
        for call in &*calls {
            self.kernels[call.kernel].check(&call.arguments).map_err(Error::Call)?;
        }
        let folder = Scratch::inside(self.folder.path())?;
        let path = folder.path().join("job");
        let job = Job::write(&path, calls, self.seconds)?;
        let mut qemu = self.toolchain.qemu(machine);
        qemu.arg(self.folder.path().join("kernels")).arg(&path);
        let output = foldwork_cleanup::output(&mut qemu)?;
        let mut retired = Vec::new();
        for (position, call) in calls.iter_mut().enumerate() {
            let fault = |what: &str| Error::Fault { call: position, what: what.to_owned() };
            retired.push(match job.collect(position, call)? {
                Some(Outcome { clobbered: true, .. }) => {
                    return Err(fault("changed a register that it must preserve"));
                }
                Some(Outcome { status: 0, retired, .. }) => retired,
                Some(Outcome { status, .. }) => {
                    return Err(refusal(&self.kernels[call.kernel], status));
                }
                None => {
                    let signal = output.status.signal();
                    return Err(signal.map_or_else(|| failure(&qemu, &output), |n| fault(fate(n))));
                }
            });
        }
        Ok(retired)
    }
}

/// What a status other than 0 means, for arguments that passed the kernel's check.
fn refusal(kernel: &Kernel, status: i32) -> Error {
    let late = usize::try_from(status - 3).ok().and_then(|n| kernel.late_requirements().nth(n));
    match late {
        Some(requirement) => Error::Call(CallError::Unmet(requirement.text.clone())),
        None if status == 2 => Error::OutOfMemory,
        None => {
            let temporary = kernel.arena.buffers().filter(|(_, buffer)| buffer.role == Role::Temp);
            let names: Vec<&str> = temporary.map(|(_, buffer)| buffer.name.as_str()).collect();
            Error::Call(CallError::Shape(names.join("` or `")))
        }
    }
}

fn fate(signal: i32) -> &'static str {
    match signal {
        4 => "met an illegal instruction",
        7 | 11 => "touched memory outside its arrays",
        24 => "ran out of time",
        _ => "was killed",
    }
}

fn succeed(command: &mut Command) -> Result<(), Error> {
    let output = foldwork_cleanup::output(command)?;
    if output.status.success() { Ok(()) } else { Err(failure(command, &output)) }
}

fn failure(command: &Command, output: &Output) -> Error {
    let printed = String::from_utf8_lossy(&output.stderr);
    let lines: String = printed.lines().take(MESSAGE_LINES).flat_map(|line| ["\n", line]).collect();
    let name = command.get_program().to_string_lossy().into_owned();
    Error::Tool { name, message: format!("{}{lines}", output.status) }
}
