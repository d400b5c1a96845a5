//! Child processes, and how each ended.

#![allow(unsafe_code)]

use crate::{Leftover, Listed};
use rustix::{io::Errno, process::Pid};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{io, mem, ptr, thread};

/// Runs its arguments, and ends their standard output with the status in three digits.
const REPORTER: &str = r#"command -v -- "$1" >/dev/null || exit; "$@"; printf %03d $?"#;

/// A shell's status for a child that a signal ended is this plus the signal.
const SIGNALLED: i32 = 128;

/// Like [`Command::output`], but [`abandon`](crate::abandon) kills the child and all its
/// descendants.
///
/// A shell waits in our place. The program that embeds us may ignore SIGCHLD, or call `wait` for a
/// child of its own and get ours, and either would lose the status.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let mut shell = reporter(command);
    shell.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, _listed) =
        Listed::make(|| shell.spawn(), |child| Leftover::ProcessGroup(Pid::from_child(child)))?;
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = thread::scope(|scope| {
        let stderr = thread::Builder::new().spawn_scoped(scope, || read_all(err))?;
        io::Result::Ok((read_all(out), stderr.join().expect("reading does not panic")))
    })?;
    // It fails if the shell has been reaped already.
    let _ = child.wait();
    let (mut stdout, stderr) = (stdout?, stderr?);
    let digits = stdout.split_off(stdout.len().saturating_sub(3));
    let status: Option<i32> = str::from_utf8(&digits).ok().and_then(|text| text.parse().ok());
    let status = status.ok_or(Errno::NOENT)?;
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
    // A compiler waits for children of its own, and would inherit an ignored SIGCHLD. Only then
    // is the hook worth its price, which is to copy this process's page tables.
    if ignores_sigchld() {
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe {
            shell.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
                Ok(())
            })
        };
    }
    shell
}

fn read_all(pipe: Option<impl io::Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.expect("it is piped").read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn ignores_sigchld() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null action changes nothing.
    let action = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &raw mut action);
        action
    };
    action.sa_sigaction == libc::SIG_IGN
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
        let [worked, failed, killed] = &usual.0;
        assert_eq!(*worked, (ExitStatus::default(), b"12\n/\n".to_vec(), true));
        assert_eq!((failed.0.code(), &failed.1[..]), (Some(3), &b"7"[..]));
        assert_eq!((killed.0.signal(), usual.1), (Some(libc::SIGKILL), io::ErrorKind::NotFound));
        // SAFETY: no other test of this crate has children.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        assert!(Command::new("true").status().is_err());
        assert_eq!(outcomes(), usual);
    }
}
