//! What all the kernels of a function have in common, for one signature.

use super::{element, refused};
use crate::language::Request;
use crate::{Element, Error};
use foldwork_diagnostic::Diagnostic;
use foldwork_ir::{CallError, Kernel};
use foldwork_loops::{self as loops, Delivery, Fault, Module, Output, Param, Returned, Signature};
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

#[derive(Debug)]
pub(crate) struct Outline {
    pub(super) signature: Signature,
    /// The program takes no other.
    pub(crate) is_fixed: bool,
    pub(super) settings: loops::Options<'static>,
    /// The signature's parameters, each with its name and the place of the first that equals it.
    pub(super) params: Vec<Param>,
    pub(super) names: Vec<String>,
    pub(super) ties: Vec<usize>,
    pub(super) outputs: Vec<Output>,
    /// Each output's, for people.
    pub(super) extents: Vec<Vec<String>>,
    pub(super) returned: Returned,
    /// Those of the kernels so far, by the message of the error that they end a run with.
    faults: Mutex<HashMap<String, Fault>>,
}

/// An exception that a Python function raised.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exception {
    /// Its class as the function spells it, such as `IndexError`.
    pub class: String,
    /// What it says.
    pub message: String,
    /// The file of the function that raised it, which may be one that the program calls.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// It comes from a `raise` or an `assert`.
    pub is_explicit: bool,
    /// That function's place among the definitions, for this workspace's own tools.
    #[doc(hidden)]
    pub function: usize,
}

/// A program makes each outline once.
impl PartialEq for Outline {
    fn eq(&self, other: &Outline) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Outline {
    pub(super) fn new(
        module: &Module,
        signature: Signature,
        mut settings: loops::Options<'static>,
        is_fixed: bool,
        is_tied: bool,
    ) -> Result<Outline, Error> {
        let (params, mut lowered) =
            (signature.params(), module.lower(&signature, &settings).map_err(refused)?);
        let mut ties: Vec<usize> = (0..params.len()).collect();
        lowered.in_step.retain(|_| is_tied);
        for pair in &lowered.in_step {
            let [a, b] = pair.map(|n| ties[n]);
            ties.iter_mut().filter(|tie| **tie == a.max(b)).for_each(|tie| *tie = a.min(b));
        }
        // A function whose results are measured may run twice, and must then find its arguments as they were.
        let must_copy = settings.in_place
            && lowered.outputs.iter().any(|output| output.delivery == Delivery::Measured);
        settings.in_place &= !must_copy;
        if !lowered.in_step.is_empty() || must_copy {
            lowered = module
                .lower(
                    &signature,
                    &loops::Options { ties: &ties, like: Some(&lowered.outputs), ..settings },
                )
                .map_err(refused)?;
        }
        let Kernel { arena, params: own, .. } = &lowered.kernel;
        let name =
            |&first: &usize| arena[own[(0..first).filter(|&n| ties[n] == n).count()]].name.clone();
        let extents = lowered.kernel.outputs().zip(&lowered.outputs).map(|(buffer, output)| {
            match output.delivery {
                Delivery::Measured => vec!["?".to_owned(); output.rank],
                _ => arena[buffer].shape.iter().map(|&extent| arena.show(extent)).collect(),
            }
        });
        let (names, extents) = (ties.iter().map(name).collect(), extents.collect());
        let loops::Lowered { outputs, returned, .. } = lowered;
        Ok(Outline {
            signature,
            is_fixed,
            settings,
            params,
            names,
            ties,
            outputs,
            extents,
            returned,
            faults: Mutex::default(),
        })
    }

    pub(super) fn lower(
        &self,
        module: &Module,
        params: Option<&[i64]>,
        is_streamed: bool,
    ) -> Result<Kernel, Error> {
        let options = loops::Options {
            params,
            ties: &self.ties,
            like: Some(&self.outputs),
            is_streamed,
            ..self.settings
        };
        let lowered = module.lower(&self.signature, &options).map_err(refused)?;
        if lowered.outputs != self.outputs {
            return Err(Error::internal(
                "the layout of a function's results changes with their sizes",
            ));
        }
        let by_message =
            |fault: Fault| (CallError::Unmet(fault.requirement.clone()).to_string(), fault);
        self.faults
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(lowered.faults.into_iter().map(by_message));
        Ok(lowered.kernel)
    }

    pub(super) fn check_sizes(
        &self,
        request: &Request,
        values: &[Option<i64>],
    ) -> Result<(), Error> {
        for ((param, name), value) in self.params.iter().zip(&self.names).zip(values) {
            let Some(value) = value.filter(|_| matches!(param, Param::Extent(..))) else {
                continue;
            };
            if !(0..=loops::EXTENT).contains(&value) {
                return Err(Error::usage(format_args!(
                    "`{name}` is {value}, but a size is from 0 to 2^56"
                )));
            }
            if let Some((_, set)) =
                request.sets.iter().rfind(|set| set.0 == *name).filter(|set| set.1 != value)
            {
                return Err(Error::usage(format_args!(
                    "`{name}` is set to {set}, but an array makes it {value}"
                )));
            }
        }
        Ok(())
    }

    /// Whether the shape of a result depends on the data.
    pub(crate) fn is_measured(&self) -> bool {
        self.outputs.iter().any(|output| output.delivery == Delivery::Measured)
    }

    /// That of the output at a place, if the function has one there.
    pub(crate) fn element(&self, place: usize) -> Option<Element> {
        self.outputs.get(place).map(|output| element(output.kind))
    }

    /// Turns the failure of a check into the exception that it stands for.
    pub(crate) fn raised(&self, error: Error) -> Error {
        let faults = self.faults.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Fault { class, message, is_explicit, function, source, span, .. }) =
            faults.get(&error.to_string()).cloned()
        else {
            return error;
        };
        let title = if message.is_empty() { class.clone() } else { format!("{class}: {message}") };
        let (file, line) = (source.name().to_owned(), source.line_of(span));
        Error::program(&source, &[Diagnostic::error(title).at(span)]).raising(Exception {
            class,
            message,
            file,
            line,
            is_explicit,
            function,
        })
    }
}
