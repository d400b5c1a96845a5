//! A folder to run commands in.

use foldwork_cleanup::Scratch;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub(crate) struct Bench(Scratch);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Bench {
    pub(crate) fn new() -> Bench {
        Bench(Scratch::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Bench {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell in the folder, with the binaries on its path. All tests share one kernel cache.
    pub(crate) fn shell(&self, line: &str) -> Command {
        let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_foldwork")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.0.path()).env("PATH", path);
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env("LC_ALL", "C");
        command
    }

    pub(crate) fn run(&self, line: &str) -> Outcome {
        let output = self.shell(line).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    /// What a command prints, which must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.status, Some(0), "{line}\n{}{}", outcome.out, outcome.err);
        outcome.out
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// The command must end with status 2, and a message that has all of `parts`.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, parts: &[&str]) {
        let outcome = self.run(line);
        assert_eq!(outcome.status, Some(2), "{line}\n{outcome:?}");
        for part in parts {
            assert!(outcome.err.contains(part), "{line}\n`{part}` is not in\n{}", outcome.err);
        }
    }
}
