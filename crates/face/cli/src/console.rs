//! Results go to standard output, all else to standard error, and neither can cause a panic.
//! Messages and reports quote users' text, so their control characters are escaped here.

use foldwork_diagnostic::{printable, printable_line};
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The exit status for bad input or usage.
pub(crate) const FAILURE: u8 = 2;

/// How a command ends that could do its work.
#[derive(Clone, Copy)]
pub(crate) enum Answer {
    Yes,
    No,
}

/// Why a command could not do its work, as the user will read it.
pub(crate) struct Failure(pub(crate) String);

pub(crate) type Result<T = Answer> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(message: impl Display) -> Failure {
        Failure(format!("error: {message}"))
    }

    pub(crate) fn cannot_write(path: &Path, error: impl Display) -> Failure {
        Failure::new(format_args!("cannot write {}: {error}", name(path)))
    }

    pub(crate) fn note(self, note: impl Display) -> Failure {
        Failure(format!("{}\nnote: {note}", self.0))
    }
}

impl From<foldwork::Error> for Failure {
    fn from(error: foldwork::Error) -> Failure {
        match error.kind() {
            foldwork::ErrorKind::Program => Failure(error.to_string()),
            _ => Failure::new(error),
        }
    }
}

pub(crate) fn conclude(result: Result) -> u8 {
    match result {
        Ok(answer) => answer as u8,
        Err(Failure(message)) => {
            remark(message);
            FAILURE
        }
    }
}

/// One message on standard error.
pub(crate) fn remark(message: impl Display) {
    let _ = io::stderr().write_all(printable(&format!("{message}\n")).as_bytes());
}

pub(crate) fn print(text: impl Display) -> Result {
    print_with(|out| out.write_all(printable(&text.to_string()).as_bytes()))
}

/// A path as a message gives it.
pub(crate) fn name(path: &Path) -> String {
    printable_line(&path.to_string_lossy()).into_owned()
}

pub(crate) fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::new(io::stdout().lock());
    written("standard output".as_ref(), write(&mut out).and_then(|()| out.flush()))
}

/// Writes a file atomically, or prints if there is no path or it is `-`.
pub(crate) fn save(path: Option<&Path>, text: &str) -> Result {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => written(path, foldwork_cleanup::write(path, text.as_bytes())),
        None => print_with(|out| out.write_all(text.as_bytes())),
    }
}

/// A reader that has seen enough, as `head` does, is no error.
pub(crate) fn written(path: &Path, result: io::Result<()>) -> Result {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::cannot_write(path, error))
        }
        _ => Ok(Answer::Yes),
    }
}

/// Lines whose columns are aligned.
pub(crate) fn table<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    let escape = |row: &[String; N]| row.each_ref().map(|cell| printable_line(cell).into_owned());
    let rows: Vec<[String; N]> = rows.iter().map(escape).collect();
    let width = |n: usize| rows.iter().map(|row| row[n].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{indent}{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
