//! The device, and one call on it and in the interpreter.

use foldwork_gpu::{Error, Gpu, Runner};
use foldwork_ir::Type::*;
use foldwork_ir::{Arguments, Kernel, Order, Type, Value, Verified};
use foldwork_wgsl::Limits;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) const TYPES: [Type; 9] = [I8, I16, I32, I64, U8, U16, U32, U64, F32];

pub(crate) static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open("").unwrap());

/// A device so small that a little data needs several pages, rows of workgroups, dispatches and
/// submissions. It has no subgroups.
pub(crate) fn cramped(binding_bytes: u64, steps: u64) -> Gpu {
    let (groups, work, subgroup) = (23, 1 << 20, 1);
    GPU.with_limits(Limits { binding_bytes, steps, groups, work, subgroup, ..GPU.limits() })
}

/// `usual` seeds, or as many as `$FOLDWORK_ROUNDS` says.
pub(crate) fn seeds(usual: u64) -> Range<u64> {
    0..std::env::var("FOLDWORK_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

pub(crate) fn split(kernel: Kernel) -> Verified {
    foldwork_passes::pipeline::Target::Interpreter.optimise(kernel).unwrap()
}

pub(crate) type Outputs = Vec<Vec<Value>>;

pub(crate) struct Call {
    pub params: Vec<Value>,
    pub inputs: Vec<Vec<Value>>,
}

impl Call {
    /// `element` makes each element of each input, given its type.
    pub(crate) fn new(
        kernel: &Kernel,
        params: Vec<Value>,
        mut element: impl FnMut(Type) -> Value,
    ) -> Call {
        let input = |id| {
            let length = kernel.shape(id, &params).unwrap().iter().product();
            (0..length).map(|_| element(kernel.arena[id].ty)).collect()
        };
        Call { inputs: kernel.inputs().map(input).collect(), params }
    }

    pub(crate) fn on(&self, gpu: &Gpu, kernel: &Verified) -> Result<Outputs, Error> {
        self.by(
            &mut Runner::new(
                gpu,
                &foldwork_passes::pipeline::Target::Gpu.optimise(Kernel::clone(kernel)).unwrap(),
                Order::Tree,
            ),
            kernel,
        )
    }

    /// On a [`cramped`] device; or if the data does not fit, on one that is only as short of steps.
    pub(crate) fn on_any(&self, gpu: &Gpu, kernel: &Verified) -> Result<Outputs, Error> {
        match self.on(gpu, kernel) {
            Err(Error::Plan(foldwork_wgsl::Error::Limit { .. })) => self
                .on(&GPU.with_limits(Limits { steps: gpu.limits().steps, ..GPU.limits() }), kernel),
            outcome => outcome,
        }
    }

    pub(crate) fn by(&self, runner: &mut Runner, kernel: &Kernel) -> Result<Outputs, Error> {
        self.with(kernel, |arguments| runner.run(arguments, 1).map(drop))
    }

    pub(crate) fn interpreted(&self, kernel: &Verified) -> Outputs {
        self.with(kernel, |arguments| foldwork_interp::run(kernel, arguments)).unwrap()
    }

    fn with<E>(
        &self,
        kernel: &Kernel,
        run: impl FnOnce(&mut Arguments) -> Result<(), E>,
    ) -> Result<Outputs, E> {
        let bytes = |value: &Value| value.bits().to_le_bytes().into_iter().take(value.ty().bytes());
        let inputs: Vec<Vec<u8>> =
            self.inputs.iter().map(|values| values.iter().flat_map(bytes).collect()).collect();
        let blank = |id| vec![0; kernel.byte_length(id, &self.params).unwrap()];
        let mut outputs: Vec<Vec<u8>> = kernel.outputs().map(blank).collect();
        run(&mut Arguments {
            params: self.params.clone(),
            inputs: inputs.iter().map(Vec::as_slice).collect(),
            outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
        })?;
        let values = |(id, bytes): (_, &Vec<u8>)| {
            let ty: Type = kernel.arena[id as foldwork_ir::BufferId].ty;
            (0..).map_while(|n| Value::read(ty, bytes, n)).collect()
        };
        Ok(kernel.outputs().zip(&outputs).map(values).collect())
    }
}

#[track_caller]
pub(crate) fn assert_same(
    found: Result<Outputs, Error>,
    expected: &Outputs,
    context: impl std::fmt::Display,
) {
    let found = found.unwrap_or_else(|error| panic!("{error}: {context}"));
    for (output, (found, expected)) in found.iter().zip(expected).enumerate() {
        if let Some(n) = (0..expected.len()).find(|&n| !found[n].same(expected[n])) {
            panic!("output {output} has {:?} at {n}, not {:?}: {context}", found[n], expected[n]);
        }
    }
}
