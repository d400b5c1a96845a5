//! The arguments of one call, and the check that makes it safe.

use crate::{BufferId, Expr, ExprId, Kernel, Value};
use std::fmt;

/// What a kernel runs on, in the order of its signature. Arrays are little-endian and row-major.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    pub params: Vec<Value>,
    pub inputs: Vec<&'a [u8]>,
    pub outputs: Vec<&'a mut [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallError {
    /// The number or the types of the arguments are not the kernel's.
    Signature,
    /// The text of a requirement that fails.
    Unmet(String),
    /// An extent of this buffer is negative, or it is too large to address.
    Shape(String),
    Length {
        buffer: String,
        expected_bytes: usize,
        found_bytes: usize,
    },
    Misaligned(String),
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CallError::Signature => write!(f, "the arguments do not match the kernel's signature"),
            CallError::Unmet(text) => write!(f, "the program needs {text}"),
            CallError::Shape(name) => write!(f, "the size of `{name}` is negative or too large"),
            CallError::Length { buffer, expected_bytes, found_bytes } => {
                write!(f, "`{buffer}` has {found_bytes} bytes where {expected_bytes} are needed")
            }
            CallError::Misaligned(name) => write!(f, "`{name}` is not aligned for its type"),
        }
    }
}

impl std::error::Error for CallError {}

impl Kernel {
    /// Succeeds only if running the kernel on `arguments` stays within them.
    pub fn check(&self, arguments: &Arguments) -> Result<(), CallError> {
        self.check_params(&arguments.params)?;
        if self.inputs().count() != arguments.inputs.len()
            || self.outputs().count() != arguments.outputs.len()
        {
            return Err(CallError::Signature);
        }
        let data =
            arguments.inputs.iter().copied().chain(arguments.outputs.iter().map(|bytes| &**bytes));
        for (id, bytes) in self.inputs().chain(self.outputs()).zip(data) {
            let buffer = &self.arena[id];
            let expected_bytes = self.byte_length(id, &arguments.params)?;
            if bytes.len() != expected_bytes {
                return Err(CallError::Length {
                    buffer: buffer.name.clone(),
                    expected_bytes,
                    found_bytes: bytes.len(),
                });
            }
            if !bytes.is_empty() && !bytes.as_ptr().addr().is_multiple_of(buffer.ty.bytes()) {
                return Err(CallError::Misaligned(buffer.name.clone()));
            }
        }
        Ok(())
    }

    /// Succeeds if the parameters have the right types and meet the requirements.
    pub fn check_params(&self, params: &[Value]) -> Result<(), CallError> {
        if !self
            .params
            .iter()
            .map(|&var| self.arena[var].ty)
            .eq(params.iter().map(|value| value.ty()))
        {
            return Err(CallError::Signature);
        }
        let fails = |condition| !self.evaluate(condition, params).is_some_and(Value::is_true);
        match self.requires.iter().find(|requirement| fails(requirement.condition)) {
            Some(requirement) => Err(CallError::Unmet(requirement.text.clone())),
            None => Ok(()),
        }
    }

    /// The extents of an input or an output.
    pub fn shape(&self, buffer: BufferId, params: &[Value]) -> Result<Vec<usize>, CallError> {
        let extent = |&extent| usize::try_from(self.evaluate(extent, params)?.as_int()).ok();
        let shape: Option<Vec<usize>> = self.arena[buffer].shape.iter().map(extent).collect();
        shape.ok_or_else(|| CallError::Shape(self.arena[buffer].name.clone()))
    }

    /// The size of an input or an output.
    pub fn byte_length(&self, buffer: BufferId, params: &[Value]) -> Result<usize, CallError> {
        let bytes = self
            .shape(buffer, params)?
            .into_iter()
            .try_fold(self.arena[buffer].ty.bytes(), usize::checked_mul);
        bytes
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .ok_or_else(|| CallError::Shape(self.arena[buffer].name.clone()))
    }

    /// The value of an expression, if it depends on parameters alone.
    pub fn evaluate(&self, root: ExprId, params: &[Value]) -> Option<Value> {
        let leaf = |expr| match expr {
            Expr::Var(var) => {
                params.get(self.params.iter().position(|&param| param == var)?).copied()
            }
            expr => expr.apply(|_| None),
        };
        // Most extents and requirements are this shallow, and a call must be cheap.
        let shallow =
            leaf(self.arena[root]).or_else(|| self.arena[root].apply(|id| leaf(self.arena[id])));
        shallow.or_else(|| self.arena.evaluate(&[root], |expr, _| leaf(expr))?.pop())
    }
}
