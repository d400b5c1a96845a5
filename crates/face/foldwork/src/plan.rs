//! From a request to a kernel and its arguments, remembering both.
//!
//! A call with the last call's shapes finds its [`Plan`] ready. One with new shapes binds its
//! sizes, and takes any kernel of its variant whose requirements they meet.

use crate::array::{element_of, encoding_to_ir};
use crate::language::{Binding, Lowered, Purpose, Request, Supply, Variant};
use crate::target::Compiled;
use crate::{Array, Element, Encoding, Error, Program};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{BufferId, Kernel, Value};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The kernels that one program keeps loaded.
const MAX_KERNELS: usize = 64;

pub(crate) struct Plan {
    pub(crate) compiled: Arc<Compiled>,
    pub(crate) params: Vec<Value>,
    /// In the kernel's order.
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<(String, Element, Vec<usize>)>,
}

pub(crate) enum Input {
    /// The caller's array for the input at this place in the program.
    Given(usize),
    Made(Array),
}

impl Input {
    pub(crate) fn bytes<'a>(&'a self, given: &[&'a [u8]]) -> &'a [u8] {
        match self {
            Input::Given(place) => given[*place],
            Input::Made(array) => array.bytes(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Plans(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    last: Option<(Request, Arc<Plan>)>,
    kernels: Vec<(KernelKey, Arc<Compiled>)>,
}

type KernelKey = (Variant, Vec<Option<Encoding>>);

impl Plans {
    /// The plan, and the time that went into compiling it just now.
    pub(crate) fn get(
        &self,
        program: &Program,
        request: &Request,
    ) -> Result<(Arc<Plan>, Duration), Error> {
        let mut memory = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((last, plan)) = &memory.last
            && last == request
        {
            return Ok((Arc::clone(plan), Duration::ZERO));
        }
        let binding = program.front.bind(request, Purpose::Run)?;
        let (compiled, time) = memory.kernel(program, request, &binding)?;
        let plan = Arc::new(Plan::new(program, binding, compiled)?);
        memory.last = Some((request.clone(), Arc::clone(&plan)));
        Ok((plan, time))
    }
}

impl Memory {
    fn kernel(
        &mut self,
        program: &Program,
        request: &Request,
        binding: &Binding,
    ) -> Result<(Arc<Compiled>, Duration), Error> {
        let key = (binding.variant.clone(), binding.supplies.iter().map(encoding).collect());
        let serves = |compiled: &Compiled| compiled.kernel.check_params(&binding.params).is_ok();
        if let Some((_, found)) = self.kernels.iter().find(|(k, c)| *k == key && serves(c)) {
            return Ok((Arc::clone(found), Duration::ZERO));
        }
        let start = Instant::now();
        let Lowered { kernel, order } = lower(program, request, binding)?;
        let compiled = Arc::new(Compiled::new(kernel, order, &program.options)?);
        if self.kernels.len() == MAX_KERNELS {
            self.kernels.remove(0);
        }
        self.kernels.push((key, Arc::clone(&compiled)));
        Ok((compiled, start.elapsed()))
    }
}

impl Plan {
    fn new(program: &Program, binding: Binding, compiled: Arc<Compiled>) -> Result<Plan, Error> {
        let Binding { params, supplies, .. } = binding;
        let kernel = &compiled.kernel;
        let shape = |buffer| {
            kernel
                .byte_length(buffer, &params)
                .and(kernel.shape(buffer, &params))
                .map_err(Error::usage)
        };
        let input = |buffer| {
            let place = place(program, kernel, buffer)?;
            match &supplies[place] {
                Some(Supply::Array(_)) => Ok(Input::Given(place)),
                Some(supply) => make(kernel, buffer, &shape(buffer)?, supply).map(Input::Made),
                None => {
                    let name = &kernel.arena[buffer].name;
                    Err(Error::usage(format_args!("the input `{name}` has no data")))
                }
            }
        };
        let output = |buffer: BufferId| {
            let declared = &kernel.arena[buffer];
            Ok((declared.name.clone(), element_of(declared.ty), shape(buffer)?))
        };
        let inputs = kernel.inputs().map(input).collect::<Result<_, Error>>()?;
        let outputs = kernel.outputs().map(output).collect::<Result<_, Error>>()?;
        Ok(Plan { compiled, params, inputs, outputs })
    }
}

/// The kernel that a call would run, before the passes.
pub(crate) fn show(program: &Program, request: &Request) -> Result<Lowered, Error> {
    let mut binding = program.front.bind(request, Purpose::Show)?;
    // Numbers from text have no type to put in the signature.
    for supply in &mut binding.supplies {
        supply.take_if(|supply| matches!(supply, Supply::Array(layout) if !layout.typed));
    }
    lower(program, request, &binding)
}

pub(crate) fn render(source: &Source, diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.chunks(1).map(|one| source.render(one)).collect()
}

/// A kernel that takes each array as the caller stores it.
fn lower(program: &Program, request: &Request, binding: &Binding) -> Result<Lowered, Error> {
    let mut lowered = program.front.lower(request, &binding.variant)?;
    let kernel = &mut lowered.kernel;
    for buffer in kernel.inputs().collect::<Vec<_>>() {
        let wanted = Encoding::from(element_of(kernel.arena[buffer].ty));
        let given = encoding(&binding.supplies[place(program, kernel, buffer)?]);
        if let Some(given) = given.filter(|&given| given != wanted) {
            kernel.set_encoding(buffer, encoding_to_ir(given));
        }
    }
    Ok(lowered)
}

fn encoding(supply: &Option<Supply>) -> Option<Encoding> {
    match supply {
        Some(Supply::Array(layout)) => Some(layout.encoding),
        _ => None,
    }
}

fn place(program: &Program, kernel: &Kernel, buffer: BufferId) -> Result<usize, Error> {
    let name = &kernel.arena[buffer].name;
    let place = program.inputs().iter().position(|input| input.name == *name);
    place.ok_or_else(|| Error::internal(format_args!("the kernel has a stray input `{name}`")))
}

/// The elements of an input that the caller gave no array for.
fn make(
    kernel: &Kernel,
    buffer: BufferId,
    shape: &[usize],
    supply: &Supply,
) -> Result<Array, Error> {
    let (name, ty) = (&kernel.arena[buffer].name, kernel.arena[buffer].ty);
    let mut array = Array::zeroed(name, element_of(ty), shape)?;
    for (n, bytes) in array.bytes_mut().chunks_exact_mut(ty.bytes()).enumerate() {
        let value = match supply {
            Supply::Fill(value) => *value,
            Supply::Values(values) => Value::from(values[n]),
            _ => Value::from(n as i64),
        };
        value.cast(ty).write(bytes, 0);
    }
    Ok(array)
}
