//! The calls that only a Python function has.

use super::{CAPACITY, Outline, Python, WINDOW, refused};
use crate::language::{Request, Supply};
use crate::{Array, Call, Error, Options, Program, Report, View};
use foldwork_ir::Value;
use foldwork_loops::{Definition, Delivery, Module, Output, Returned, Signature};
use std::sync::Arc;

/// The least room that a result of unknown size gets at first.
const LEAST_CAPACITY: usize = 1024;

/// A function of a running Python, for this workspace's own tools. Not a stable interface.
#[derive(Clone)]
pub struct Function(Arc<Module>);

impl Function {
    /// The first is the function itself, and the others are those that it may call.
    pub fn new(definitions: Vec<Definition>) -> Result<Function, Error> {
        Ok(Function(Arc::new(Module::from_definitions(definitions).map_err(refused)?)))
    }

    /// With a signature, the program takes no other. Beside it stands whether arguments may be
    /// written in place.
    pub fn program(
        &self,
        signature: Option<(Signature, bool)>,
        options: &Options,
    ) -> Result<Program, Error> {
        let _mode = foldwork_native::IeeeMode::enter();
        options.check()?;
        let front = Python::new(Arc::clone(&self.0), options, signature)?;
        Ok(Program::with_front(Arc::clone(self.0.source()), Box::new(front), options))
    }
}

impl Program {
    /// Of a Python function: its outputs, its value, and whether an argument that it writes to is
    /// given as that output alone. Not a stable interface.
    #[doc(hidden)]
    pub fn results(&self) -> Option<(&[Output], &Returned, bool)> {
        self.front
            .function()
            .map(|outline| (&outline.outputs[..], &outline.returned, outline.settings.in_place))
    }
}

impl<'a> Call<'a> {
    /// Gives a Python function's parameter `True` or `False`.
    pub fn flag(self, name: &str, value: bool) -> Call<'a> {
        self.supply(name, Supply::Fill(value.into()), &[])
    }

    /// Gives the parameter at a place a number. Not a stable interface.
    #[doc(hidden)]
    pub fn number_at(mut self, place: usize, value: Value) -> Call<'a> {
        self.request.supplies[place] = Some(Supply::Fill(value));
        self
    }

    /// The same for an array, whose bytes may be missing if it is written in place.
    #[doc(hidden)]
    pub fn array_at(mut self, place: usize, View { bytes, layout }: View<'a>) -> Call<'a> {
        (self.request.supplies[place], self.arrays[place]) = (Some(Supply::Array(layout)), bytes);
        self
    }

    /// The values of the parameters of windows, in order. Each window must lie within its memory.
    #[doc(hidden)]
    pub fn windows(mut self, params: &[i64]) -> Call<'a> {
        self.request.sets.extend(params.iter().map(|&value| (WINDOW.to_owned(), value)));
        self
    }
}

fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &n| size.saturating_mul(n))
}

impl Outline {
    /// Runs a function whose results' sizes depend on the data, a second time if one lacked room.
    pub(crate) fn measure(
        &self,
        request: &Request,
        run: impl Fn(&Request) -> Result<(Vec<Array>, Report), Error>,
    ) -> Result<(Vec<Array>, Report), Error> {
        let sizes = request.supplies.iter().map(|supply| match supply {
            Some(Supply::Array(layout)) => size(&layout.shape),
            _ => 0,
        });
        let mut capacity = sizes.fold(LEAST_CAPACITY, usize::max);
        loop {
            let mut request = request.clone();
            request.sets.push((CAPACITY.to_owned(), capacity.try_into().unwrap_or(i64::MAX)));
            let (mut arrays, report) = run(&request)?;
            let extents = arrays.split_off(self.outputs.len());
            let shapes: Vec<Vec<usize>> = extents
                .iter()
                .map(|all| {
                    all.as_slice::<i64>().unwrap_or_default().iter().map(|&n| n as usize).collect()
                })
                .collect();
            let measured = arrays.iter_mut().zip(&self.outputs);
            let measured = measured.filter(|(_, output)| output.delivery == Delivery::Measured);
            let measured: Vec<_> = measured.map(|(array, _)| array).zip(shapes).collect();
            let lacking =
                measured.iter().filter(|(array, shape)| size(shape) > size(array.shape()));
            let Some(needed) = lacking.map(|(_, shape)| size(shape)).max() else {
                measured.into_iter().for_each(|(array, shape)| array.shrink(shape));
                return Ok((arrays, report));
            };
            capacity = needed;
        }
    }
}
