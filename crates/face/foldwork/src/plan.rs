//! From a request to a kernel and its arguments, remembering both.
//!
//! A call with a recent call's shapes finds its [`Plan`] ready. One with new shapes binds its
//! sizes, and takes any kernel of its variant whose requirements they meet.

use crate::array::{element_of, encoding_to_ir};
use crate::language::{Binding, Lowered, Purpose, Request, Supply, Variant};
use crate::target::Compiled;
use crate::{Array, Element, Encoding, Error, Program};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{BufferId, Kernel, Value};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// The kernels that one program keeps loaded.
const MAX_KERNELS: usize = 64;

/// The requests that it remembers. Each call with a new one searches them all.
const MAX_PLANS: usize = 8;

pub(crate) struct Plan {
    pub(crate) compiled: Arc<Compiled>,
    pub(crate) params: Vec<Value>,
    /// In the kernel's order.
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<(String, Element, Vec<usize>)>,
    pub(crate) steps: OnceLock<f64>,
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

/// The newest come first.
#[derive(Default)]
struct Memory {
    plans: VecDeque<(Request, Arc<Plan>)>,
    kernels: VecDeque<(KernelKey, Arc<Compiled>)>,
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
        if let Some(plan) = memory.find(program, request)? {
            return Ok((plan, Duration::ZERO));
        }
        let start = Instant::now();
        let binding = program.front.bind(request, Purpose::Run)?;
        let Lowered { kernel, order } = lower(program, request, &binding)?;
        let compiled = Arc::new(Compiled::new(kernel, order, &program.options)?);
        memory.kernels.truncate(MAX_KERNELS - 1);
        memory.kernels.push_front((key(&binding), Arc::clone(&compiled)));
        let time = start.elapsed();
        Ok((memory.keep(request, Plan::new(program, binding, compiled)?), time))
    }

    /// `None` if the kernel is yet to be compiled, or another thread is at work here.
    pub(crate) fn get_if_compiled(
        &self,
        program: &Program,
        request: &Request,
    ) -> Result<Option<Arc<Plan>>, Error> {
        match self.0.try_lock() {
            Ok(mut memory) => memory.find(program, request),
            Err(TryLockError::Poisoned(memory)) => memory.into_inner().find(program, request),
            Err(TryLockError::WouldBlock) => Ok(None),
        }
    }
}

impl Memory {
    fn find(&mut self, program: &Program, request: &Request) -> Result<Option<Arc<Plan>>, Error> {
        if let Some((_, plan)) = self.plans.iter().find(|(known, _)| known == request) {
            return Ok(Some(Arc::clone(plan)));
        }
        let binding = program.front.bind(request, Purpose::Run)?;
        let key = key(&binding);
        let serves = |compiled: &Compiled| compiled.kernel.check_params(&binding.params).is_ok();
        let Some((_, compiled)) = self.kernels.iter().find(|(k, c)| *k == key && serves(c)) else {
            return Ok(None);
        };
        let plan = Plan::new(program, binding, Arc::clone(compiled))?;
        Ok(Some(self.keep(request, plan)))
    }

    fn keep(&mut self, request: &Request, plan: Plan) -> Arc<Plan> {
        let plan = Arc::new(plan);
        self.plans.truncate(MAX_PLANS - 1);
        self.plans.push_front((request.clone(), Arc::clone(&plan)));
        plan
    }
}

fn key(binding: &Binding) -> KernelKey {
    (binding.variant.clone(), binding.supplies.iter().map(encoding).collect())
}

impl Plan {
    fn new(program: &Program, binding: Binding, compiled: Arc<Compiled>) -> Result<Plan, Error> {
        let kernel = &compiled.kernel;
        let output = |buffer: BufferId| {
            let declared = &kernel.arena[buffer];
            Ok((declared.name.clone(), element_of(declared.ty), shape(kernel, buffer, &binding)?))
        };
        let inputs = kernel.inputs().map(|buffer| input(program, kernel, buffer, &binding));
        let inputs = inputs.collect::<Result<_, Error>>()?;
        let outputs = kernel.outputs().map(output).collect::<Result<_, Error>>()?;
        Ok(Plan { compiled, params: binding.params, inputs, outputs, steps: OnceLock::new() })
    }
}

fn shape(kernel: &Kernel, buffer: BufferId, binding: &Binding) -> Result<Vec<usize>, Error> {
    let params = &binding.params;
    kernel.byte_length(buffer, params).and(kernel.shape(buffer, params)).map_err(Error::usage)
}

pub(crate) fn input(
    program: &Program,
    kernel: &Kernel,
    buffer: BufferId,
    binding: &Binding,
) -> Result<Input, Error> {
    let place = place(program, kernel, buffer)?;
    match &binding.supplies[place] {
        Some(Supply::Array(_)) => Ok(Input::Given(place)),
        Some(supply) => {
            make(kernel, buffer, &shape(kernel, buffer, binding)?, supply).map(Input::Made)
        }
        None => {
            let name = &kernel.arena[buffer].name;
            Err(Error::usage(format_args!("the input `{name}` has no data")))
        }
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
pub(crate) fn lower(
    program: &Program,
    request: &Request,
    binding: &Binding,
) -> Result<Lowered, Error> {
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

pub(crate) fn encoding(supply: &Option<Supply>) -> Option<Encoding> {
    match supply {
        Some(Supply::Array(layout)) => Some(layout.encoding),
        _ => None,
    }
}

pub(crate) fn place(program: &Program, kernel: &Kernel, buffer: BufferId) -> Result<usize, Error> {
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
