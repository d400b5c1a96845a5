//! Child processes, and how each ended.

#![allow(unsafe_code)]

use crate::{Leftover, Listed};
use rustix::process::Pid;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{io, mem, ptr};

/// Runs its arguments, and ends their standard output with the status in three digits.
const REPORTER: &str = r#"command -v -- "$1" >/dev/null || exit; "$@"; printf %03d $?"#;

/// A shell's status for a child that a signal ended is this plus the signal.
const SIGNALLED: i32 = 128;

/// Like [`Command::output`], but [`abandon`](crate::abandon) kills the child and all its
/// descendants, and it works whatever the process does with SIGCHLD.
pub fn output(command: &mut Command) -> io::Result<Output> {
    if keeps_statuses() { run(command) } else { run_under_shell(command) }
}

fn run(command: &mut Command) -> io::Result<Output> {
    let (child, _listed) = spawn(command)?;
    child.wait_with_output()
}

fn spawn(command: &mut Command) -> io::Result<(std::process::Child, Listed)> {
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Listed::make(|| command.spawn(), |child| Leftover::ProcessGroup(Pid::from_child(child)))
}

/// Where SIGCHLD is ignored, the system discards a child's status. A handler may take it first.
fn keeps_statuses() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null action changes nothing.
    let action = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &raw mut action);
        action
    };
    action.sa_sigaction == libc::SIG_DFL && action.sa_flags & libc::SA_NOCLDWAIT == 0
}

/// The signal belongs to the program that embeds us, so a shell waits in our place.
fn run_under_shell(command: &Command) -> io::Result<Output> {
    let (mut child, _listed) = spawn(&mut reporter(command))?;
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = std::thread::scope(|scope| {
        let stderr = scope.spawn(|| read_all(err));
        (read_all(out), stderr.join().expect("reading does not panic"))
    });
    // It fails if the shell has been reaped already.
    let _ = child.wait();
    let (mut stdout, stderr) = (stdout?, stderr?);
    let digits = stdout.split_off(stdout.len().saturating_sub(3));
    let status: Option<i32> = str::from_utf8(&digits).ok().and_then(|text| text.parse().ok());
    let status = status.ok_or(io::ErrorKind::NotFound)?;
    let raw = if status > SIGNALLED { status - SIGNALLED } else { status << 8 };
    Ok(Output { status: ExitStatus::from_raw(raw), stdout, stderr })
}

fn reporter(command: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", REPORTER, "sh"]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        shell.current_dir(folder);
    }
    // A compiler waits for children of its own, and would inherit an ignored SIGCHLD.
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe {
        shell.pre_exec(|| {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            Ok(())
        })
    };
    shell
}

fn read_all(pipe: Option<impl io::Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.expect("`spawn` made the pipe").read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_ends_the_same_when_sigchld_is_ignored() {
        let outcomes = || {
            let scripts = ["echo 12; pwd; echo $WORD >&2", "printf 7; exit 3", "kill -KILL $$"];
            let ends = scripts.map(|script| {
                let mut shell = Command::new("sh");
                let ended = output(shell.args(["-c", script]).env("WORD", "a b").current_dir("/"));
                let Output { status, stdout, stderr } = ended.unwrap();
                (status, stdout, stderr.starts_with(b"a b"))
            });
            (ends, output(&mut Command::new("no-such-program")).unwrap_err().kind())
        };
        let usual = outcomes();
        // SAFETY: no other test of this crate has children.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        assert!(Command::new("true").status().is_err());
        assert_eq!(outcomes(), usual);
    }
}
