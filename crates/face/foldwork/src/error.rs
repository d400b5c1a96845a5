//! The one error type.

use crate::Exception;
use foldwork_diagnostic::{Diagnostic, Source};
use std::fmt;

/// Why a program could not be opened, compiled or run. It prints as a message for the user.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    inputs: Vec<String>,
    exception: Option<Box<Exception>>,
}

/// Where the fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// In the program's text. The message is one or more diagnostics, each with its excerpt.
    Program,
    /// In what was asked: a name, an option, or the shape of an input.
    Usage,
    /// In asking for pieces of a program that cannot be split.
    Indivisible,
    /// In the machine: a tool is missing or fails, or memory runs out.
    Machine,
    /// In Foldwork.
    Internal,
}

impl Error {
    /// Where the fault lies.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The names of the inputs whose arrays are at fault, if any are.
    pub fn inputs(&self) -> &[String] {
        &self.inputs
    }

    /// What a Python function raised as it ran, if that is the error. Its kind is then
    /// [`ErrorKind::Program`].
    pub fn exception(&self) -> Option<&Exception> {
        self.exception.as_deref()
    }

    pub(crate) fn raising(self, exception: Exception) -> Error {
        Error { exception: Some(exception.into()), ..self }
    }

    fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error { kind, message: message.to_string(), inputs: Vec::new(), exception: None }
    }

    pub(crate) fn program(source: &Source, diagnostics: &[Diagnostic]) -> Error {
        Error::new(ErrorKind::Program, source.render(diagnostics))
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    pub(crate) fn indivisible(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Indivisible, message)
    }

    pub(crate) fn machine(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Machine, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Internal, format_args!("this is a bug in Foldwork: {message}"))
    }

    pub(crate) fn about(self, inputs: Vec<String>) -> Error {
        Error { inputs, ..self }
    }

    /// `what` is a kind of name, such as "input".
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Error {
        let known: Vec<&str> = known.into_iter().collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Error::usage(format_args!("the program has no {what} `{name}`; it has {known}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
