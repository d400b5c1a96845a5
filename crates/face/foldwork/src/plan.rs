//! From a request to a kernel and its arguments, remembering both.
//!
//! A call with a recent call's shapes finds its [`Plan`] ready. One with new shapes binds its
//! sizes, and takes any kernel of its variant whose requirements they meet.

use crate::array::{element_of, encoding_to_ir};
use crate::language::{Binding, Fill, Lowered, Outline, Purpose, Request, Supply, Variant};
use crate::steps::{self, Steps};
use crate::target::Compiled;
use crate::{Array, Element, Encoding, Error, Program, lines};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{BufferId, Kernel, Stmt, Value};
use foldwork_native::IeeeMode;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// The kernels that one program keeps loaded.
const MAX_KERNELS: usize = 64;

/// The most of those that are for short rows of one length. A program that meets more lengths than
/// this would spend its time on compiling.
const MAX_NARROW: usize = 8;

/// The plans that it keeps for calls on a few elements, where making one would be most of the time.
const SMALL_PLANS: usize = 251;
const SMALL_ELEMENTS: usize = 1024;

/// The plans that it keeps for other calls. These may hold large filled inputs.
const LARGE_PLANS: usize = 5;

#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) compiled: Arc<Compiled>,
    pub(crate) params: Vec<Value>,
    /// In the kernel's order.
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Arc<[(String, Element, Vec<usize>)]>,
    pub(crate) steps: OnceLock<Steps>,
    pub(crate) function: Option<Arc<Outline>>,
}

#[derive(Clone)]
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
    /// By [`slot`].
    plans: BTreeMap<usize, (Request, Arc<Plan>)>,
    /// The newest come first.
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
        let _mode = IeeeMode::enter();
        let mut memory = self.lock();
        if let Some(plan) = memory.find(program, request)? {
            return Ok((plan, Duration::ZERO));
        }
        let start = Instant::now();
        let binding = bind(program, request, Purpose::Run)?;
        let Lowered { kernel, order } = lower(program, request, &binding)?;
        let params = if memory.may_narrow(program) { &binding.params[..] } else { &[] };
        let compiled = Compiled::for_call(kernel, order, &program.options, params)?;
        let time = start.elapsed();
        Ok((memory.add(program, request, binding, compiled)?, time))
    }

    fn lock(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// It does not wait for a thread that is at work here.
    fn may_narrow(&self, program: &Program) -> bool {
        self.0.try_lock().map_or(true, |memory| memory.may_narrow(program))
    }

    /// `None` if the kernel is yet to be compiled, or another thread is at work here.
    pub(crate) fn get_if_compiled(
        &self,
        program: &Program,
        request: &Request,
    ) -> Result<Option<Arc<Plan>>, Error> {
        let _mode = IeeeMode::enter();
        match self.0.try_lock() {
            Ok(mut memory) => memory.find(program, request),
            Err(TryLockError::Poisoned(memory)) => memory.into_inner().find(program, request),
            Err(TryLockError::WouldBlock) => Ok(None),
        }
    }
}

/// Says whether it made a draft. It makes none for a request that one serves already, and compiles
/// the kernel proper where a draft would save no time.
pub(crate) fn draft(program: &Program, request: &Request) -> Result<bool, Error> {
    let _mode = IeeeMode::enter();
    let mut drafts = program.drafts.lock();
    if drafts.find(program, request)?.is_some()
        || program.plans.get_if_compiled(program, request)?.is_some()
    {
        return Ok(false);
    }
    let binding = bind(program, request, Purpose::Run)?;
    let Lowered { kernel, order } = lower(program, request, &binding)?;
    let may_narrow = drafts.may_narrow(program) && program.plans.may_narrow(program);
    let compiled = Compiled::soonest(kernel, order, &program.options, &binding.params, may_narrow)?;
    let is_draft = compiled.is_draft;
    let mut memory = if is_draft { drafts } else { program.plans.lock() };
    memory.add(program, request, binding, compiled).map(|_| is_draft)
}

/// A plan for a call's kernel with [counts](Compiled::counting), if it has any and is sure to end.
pub(crate) fn counting(program: &Program, request: &Request) -> Result<Option<Plan>, Error> {
    let binding = bind(program, request, Purpose::Run)?;
    let Lowered { kernel, order } = lower(program, request, &binding)?;
    if kernel.body.iter().filter_map(Stmt::range).any(|range| range.is_open(&kernel.arena)) {
        return Ok(None);
    }
    let compiled = Compiled::counting(kernel, order, &program.options)?;
    compiled.map(|compiled| Plan::new(program, binding, Arc::new(compiled))).transpose()
}

impl Memory {
    /// Of the other languages, the manual promises that a new size compiles nothing.
    fn may_narrow(&self, program: &Program) -> bool {
        let narrow = self.kernels.iter().filter(|(_, compiled)| compiled.is_narrow);
        program.results().is_some() && narrow.count() < MAX_NARROW
    }

    fn add(
        &mut self,
        program: &Program,
        request: &Request,
        binding: Binding,
        compiled: Compiled,
    ) -> Result<Arc<Plan>, Error> {
        let compiled = Arc::new(compiled);
        self.kernels.truncate(MAX_KERNELS - 1);
        self.kernels.push_front((key(&binding), Arc::clone(&compiled)));
        Ok(self.keep(request, Plan::new(program, binding, compiled)?))
    }

    fn find(&mut self, program: &Program, request: &Request) -> Result<Option<Arc<Plan>>, Error> {
        if let Some((known, plan)) = self.plans.get_mut(&slot(request))
            && differ_in_fills_at_most(known, request)
        {
            if known != request {
                *plan = Arc::new(plan.refilled(program, request)?);
                known.clone_from(request);
            }
            return Ok(Some(Arc::clone(plan)));
        }
        let binding = bind(program, request, Purpose::Run)?;
        let key = key(&binding);
        let serves = |compiled: &Compiled| {
            compiled.kernel.check_params(&binding.params).is_ok()
                && !(self.may_narrow(program) && compiled.is_too_general(&binding.params))
        };
        let Some((_, compiled)) = self.kernels.iter().find(|(k, c)| *k == key && serves(c)) else {
            return Ok(None);
        };
        let plan = Plan::new(program, binding, Arc::clone(compiled))?;
        Ok(Some(self.keep(request, plan)))
    }

    fn keep(&mut self, request: &Request, plan: Plan) -> Arc<Plan> {
        let plan = Arc::new(plan);
        self.plans.insert(slot(request), (request.clone(), Arc::clone(&plan)));
        plan
    }
}

fn bind(program: &Program, request: &Request, purpose: Purpose) -> Result<Binding, Error> {
    let mut binding = lines::bind(program, request, purpose)?;
    binding.variant.stored.clone_from(&request.stored);
    Ok(binding)
}

/// A hash of the sizes and the types, under which consecutive lengths do not collide.
fn slot(request: &Request) -> usize {
    let (mut hash, mut elements) = (0usize, 1usize);
    let mut mix = |number: usize| hash = hash.wrapping_mul(67).wrapping_add(number);
    request.axis.into_iter().for_each(|axis| mix(axis as usize));
    for &(_, value) in &request.sets {
        mix(value as usize);
        elements = elements.saturating_mul(value as usize);
    }
    for supply in request.supplies.iter().flatten() {
        if let Supply::Array(layout) = supply {
            mix(layout.encoding.element as usize);
            layout.shape.iter().copied().for_each(&mut mix);
            elements = elements.max(layout.shape.iter().fold(1, |n, &e| n.saturating_mul(e)));
        }
    }
    if elements <= SMALL_ELEMENTS { hash % SMALL_PLANS } else { SMALL_PLANS + hash % LARGE_PLANS }
}

fn differ_in_fills_at_most(a: &Request, b: &Request) -> bool {
    let are_alike = |pair: (&Option<Supply>, &Option<Supply>)| match pair {
        // A Python function's integers are parameters of its kernel.
        (Some(Supply::Fill(a)), Some(Supply::Fill(b))) if a.ty().is_float() => {
            Fill::of(*a) == Fill::of(*b)
        }
        (a, b) => a == b,
    };
    (&a.sets, a.axis, &a.stored) == (&b.sets, b.axis, &b.stored)
        && a.supplies.iter().zip(&b.supplies).all(are_alike)
}

fn key(binding: &Binding) -> KernelKey {
    (binding.variant.clone(), binding.supplies.iter().map(encoding).collect())
}

impl Plan {
    fn new(program: &Program, binding: Binding, compiled: Arc<Compiled>) -> Result<Plan, Error> {
        let kernel = &compiled.kernel;
        let function = binding.variant.function.clone();
        let output = |(place, buffer): (usize, BufferId)| {
            let declared = &kernel.arena[buffer];
            let stated = binding.variant.stored.iter().find(|stated| stated.0 == declared.name);
            let element =
                stated.map(|stated| stated.1).or_else(|| function.as_ref()?.element(place));
            Ok((
                declared.name.clone(),
                element.unwrap_or(element_of(declared.ty)),
                shape(kernel, buffer, &binding)?,
            ))
        };
        let inputs = kernel.inputs().map(|buffer| input(program, kernel, buffer, &binding));
        let inputs = inputs.collect::<Result<_, Error>>()?;
        let outputs = kernel.outputs().enumerate().map(output).collect::<Result<_, Error>>()?;
        Ok(Plan {
            compiled,
            params: binding.params,
            inputs,
            outputs,
            steps: OnceLock::new(),
            function,
        })
    }

    pub(crate) fn steps(&self) -> Steps {
        *self.steps.get_or_init(|| steps::estimate(&self.compiled, &self.params))
    }

    /// The plan for a request whose fills are other numbers, on which no size or kernel depends.
    fn refilled(&self, program: &Program, request: &Request) -> Result<Plan, Error> {
        let kernel = &self.compiled.kernel;
        let inputs = kernel.inputs().zip(&self.inputs).map(|(buffer, input)| {
            match (input, &request.supplies[place(program, kernel, buffer)?]) {
                (Input::Made(old), Some(fill @ Supply::Fill(_))) => {
                    make(kernel, buffer, old.shape(), fill).map(Input::Made)
                }
                _ => Ok(input.clone()),
            }
        });
        Ok(Plan {
            compiled: Arc::clone(&self.compiled),
            params: self.params.clone(),
            inputs: inputs.collect::<Result<_, Error>>()?,
            outputs: Arc::clone(&self.outputs),
            steps: self.steps.clone(),
            function: self.function.clone(),
        })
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
    let mut binding = bind(program, request, Purpose::Show)?;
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
    let mut lowered = lower_with_flags(program, request, binding)?;
    let kernel = &mut lowered.kernel;
    foldwork_sure::refuse_overflow(kernel);
    for (name, element) in &request.stored {
        let output = kernel.outputs().find(|&output| kernel.arena[output].name == *name);
        if let Some(output) = output {
            kernel.set_output_encoding(output, encoding_to_ir((*element).into()).stored);
        }
    }
    Ok(lowered)
}

/// As [`lower`], but any overflow flags are still outputs, and untested.
pub(crate) fn lower_with_flags(
    program: &Program,
    request: &Request,
    binding: &Binding,
) -> Result<Lowered, Error> {
    let mut lowered = lines::lower(program, request, &binding.variant)?;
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
            Supply::Integers(values) => Value::from(values[n]),
            _ => Value::from(n as i64),
        };
        value.cast(ty).write(bytes, 0);
    }
    Ok(array)
}
