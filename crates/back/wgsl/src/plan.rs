//! One call of a kernel, as pages, shaders and launches.

use crate::layout::{Layout, element_bytes};
use crate::program::{GROUP, Program, Step, evaluate, status};
use crate::write::{self, Form, Uniform};
use crate::{Error, Limits, Region, Shader, stage};
use foldwork_ir::{BufferId, CallError, ExprId, Order, Role, Type, Value, VarId, Verified};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// The most turns of the host's loops in one call.
const MOST_TURNS: u64 = 1 << 20;
/// With the spare ones that round a dispatch up, a `u32` still numbers them.
const MOST_THREADS: u64 = 4_250_000_000;
/// A launch with fewer threads than this takes no less time, since each then waits for memory alone.
const LEAST_THREADS: u64 = 1 << 16;

/// To run it: upload the inputs and the constants, launch in order, and let [`Plan::concludes`] read
/// the status. Then either the outputs are ready, or a new plan is needed.
#[derive(Debug)]
pub struct Plan {
    /// The size in bytes of each storage buffer.
    pub pages: Vec<u64>,
    /// If not, each array has the pages that [`pages_for`](crate::pages_for) gives.
    pub shares_pages: bool,
    pub inputs: Vec<Region>,
    pub constants: Vec<(Region, Vec<u8>)>,
    pub shaders: Vec<Shader>,
    pub launches: Vec<Launch>,
    pub status: Region,
    /// An element of less than 32 bits is at the start of a word of its own.
    pub outputs: Vec<Region>,
    /// The type of the value for want of which the plan stops early.
    question: Option<Type>,
}

#[derive(Debug)]
pub struct Launch {
    pub shader: usize,
    pub groups: [u32; 2],
    /// An estimate, to be held against [`Limits::work`].
    pub work: u64,
    /// For binding 0.
    pub uniforms: Vec<u8>,
}

/// What the earlier plans of a call found out on the device. A call starts with the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// The sizes that depend on the data.
    pub(crate) answers: Vec<Value>,
    /// Whether a hopeful plan failed.
    pub(crate) careful: bool,
}

/// `params` have passed the kernel's check. The kernel must not use `VScale`.
pub fn plan(
    kernel: &Verified,
    order: Order,
    params: &[Value],
    limits: &Limits,
    findings: &Findings,
) -> Result<Plan, Error> {
    let limits =
        &Limits { subgroup: if findings.careful { 1 } else { limits.subgroup }, ..*limits };
    let program = stage::stage(kernel, order, Some((params, findings)), limits)?;
    let mut walk = Walk {
        program: &program,
        free: program.dispatches.iter().map(|each| each.free_vars(&program.arena)).collect(),
        values: kernel.params.iter().copied().zip(params.iter().copied()).collect(),
        answers: findings.answers.iter(),
        question: None,
        lengths: BTreeMap::new(),
        visits: Vec::new(),
        turns: 0,
    };
    for (id, _) in program.arena.buffers().filter(|(_, buffer)| buffer.role != Role::Temp) {
        walk.allocate(id)?;
    }
    walk.steps(&program.steps)?;
    match walk.plan(kernel, limits, false) {
        Err(Error::Limit { .. }) => walk.plan(kernel, limits, true),
        plan => plan,
    }
}

impl Plan {
    /// Whether it runs the whole kernel, and does not stop to learn a size.
    pub fn is_complete(&self) -> bool {
        self.question.is_none()
    }

    /// Whether the outputs are ready, given the bytes of the status. If not, it adds to the findings.
    pub fn concludes(&self, bytes: &[u8], findings: &mut Findings) -> Result<bool, Error> {
        let word = |n| Value::read(Type::U32, bytes, n).map_or(0, Value::bits);
        if word(status::LOOP_CUT) != 0 || word(status::MET_NAN) != 0 {
            let was_careful = std::mem::replace(&mut findings.careful, true);
            return if was_careful { Err(Error::LoopCut) } else { Ok(false) };
        }
        let bits = word(status::ANSWER) | word(status::ANSWER + 1) << 32;
        findings.answers.extend(self.question.map(|ty| Value::from_bits(ty, bits)));
        Ok(self.is_complete())
    }
}

/// Takes the host's steps, as far as the answers reach.
struct Walk<'a> {
    program: &'a Program,
    /// The host's variables that each dispatch uses.
    free: Vec<Vec<VarId>>,
    values: HashMap<VarId, Value>,
    answers: std::slice::Iter<'a, Value>,
    question: Option<Type>,
    /// The most elements that each buffer ever has.
    lengths: BTreeMap<BufferId, u64>,
    visits: Vec<Visit>,
    turns: u64,
}

struct Visit {
    dispatch: usize,
    threads: u64,
    /// Of the dispatch's free variables.
    values: Vec<Value>,
}

impl Walk<'_> {
    fn steps(&mut self, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            match *step {
                _ if self.question.is_some() => break,
                Step::Let(var, value) => _ = self.values.insert(var, self.value(value)),
                Step::Ask(var) => match self.answers.next() {
                    Some(&answer) => _ = self.values.insert(var, answer),
                    None => self.question = Some(self.program.arena[var].ty),
                },
                Step::Require(ref requirement) if !self.value(requirement.condition).is_true() => {
                    return Err(Error::Call(CallError::Unmet(requirement.text.clone())));
                }
                Step::Require(_) => {}
                Step::Count(steps) => {
                    let steps = self.value(steps).bits();
                    Error::unless_within("steps in one fold", steps, u32::MAX.into())?;
                }
                Step::Alloc(buffer) => self.allocate(buffer)?,
                Step::Dispatch(dispatch) => self.dispatch(dispatch)?,
                Step::If { condition, ref then, ref otherwise } => {
                    self.steps(if self.value(condition).is_true() { then } else { otherwise })?;
                }
                Step::Loop { index, end, stride, ref body } => {
                    let (end, stride) = (self.value(end).bits(), self.value(stride).bits());
                    self.turns = self.turns.saturating_add(end.div_ceil(stride));
                    Error::unless_within("dispatches in a row", self.turns, MOST_TURNS)?;
                    for done in (0..end).step_by(stride as usize) {
                        self.values.insert(index, Value::from(done as i64));
                        self.steps(body)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn value(&self, id: ExprId) -> Value {
        evaluate(&self.program.arena, &self.values, id).expect("steps have only host expressions")
    }

    fn allocate(&mut self, id: BufferId) -> Result<(), Error> {
        let buffer = &self.program.arena[id];
        let mut extents = buffer.shape.iter().map(|&extent| self.value(extent).as_int());
        let length = extents.try_fold(1_u64, |length, n| length.checked_mul(n.try_into().ok()?));
        let length = length.ok_or_else(|| Error::Call(CallError::Shape(buffer.name.clone())))?;
        let most = self.lengths.entry(id).or_default();
        *most = length.max(*most);
        Ok(())
    }

    fn dispatch(&mut self, number: usize) -> Result<(), Error> {
        let dispatch = &self.program.dispatches[number];
        dispatch.allocs.iter().try_for_each(|&buffer| self.allocate(buffer))?;
        let threads = self.value(dispatch.threads).bits();
        Error::unless_within("threads in one dispatch", threads, MOST_THREADS)?;
        if threads > 0 {
            let values = self.free[number].iter().map(|var| self.values[var]).collect();
            self.visits.push(Visit { dispatch: number, threads, values });
        }
        Ok(())
    }

    fn plan(&self, kernel: &Verified, limits: &Limits, is_shared: bool) -> Result<Plan, Error> {
        let arena = &self.program.arena;
        let layout = Layout::new(arena, &self.lengths, limits, is_shared)?;
        let (mut shaders, mut launches) = (Vec::new(), Vec::new());
        let mut written = HashMap::new();
        for visit in &self.visits {
            let (shader, uniforms, work) = written.entry(visit.dispatch).or_insert_with(|| {
                let entry =
                    write::entry(self.program, visit.dispatch, &layout, limits, Form::Slice);
                shaders.push(entry.shader());
                (
                    shaders.len() - 1,
                    entry.uniforms,
                    self.program.dispatches[visit.dispatch].work(arena),
                )
            });
            for threads in slices(visit.threads, *work, limits) {
                let count = threads.end - threads.start;
                launches.push(Launch {
                    shader: *shader,
                    groups: groups(count, limits)?,
                    work: work.saturating_mul(count.max(LEAST_THREADS)),
                    uniforms: visit.pack(&threads, uniforms, &layout),
                });
            }
        }
        let what = format!("storage bindings of {} bytes in one shader", limits.binding_bytes);
        let most = shaders.iter().map(|shader| shader.bindings.len()).max().unwrap_or(0);
        Error::unless_within(what, most as u64, limits.bindings as u64)?;

        let region = |id| layout.regions[&id].clone();
        let mut constants = vec![(region(self.program.status), vec![0; 4 * status::WORDS])];
        for (id, buffer) in arena.buffers() {
            if let Role::Table(values) = &buffer.role {
                let size = element_bytes(buffer) as usize;
                let bytes = |value: &Value| value.bits().to_le_bytes().into_iter().take(size);
                constants.push((region(id), values.iter().flat_map(bytes).collect()));
            }
        }
        Ok(Plan {
            inputs: kernel.inputs().map(region).collect(),
            outputs: kernel.outputs().map(region).collect(),
            status: region(self.program.status),
            question: self.question,
            pages: layout.pages.clone(),
            shares_pages: is_shared,
            constants,
            shaders,
            launches,
        })
    }
}

impl Visit {
    fn pack(&self, threads: &Range<u64>, uniforms: &[Uniform], layout: &Layout) -> Vec<u8> {
        let mut bytes = Vec::new();
        for uniform in uniforms {
            let value = match *uniform {
                Uniform::Zero => Value::from(0_u32),
                Uniform::First => Value::from(threads.start as u32),
                Uniform::Threads => Value::from(threads.end as u32),
                Uniform::Free(n) => self.values[n],
                Uniform::Offset(buffer) => {
                    Value::from((layout.regions[&buffer][0].offset / 4) as u32)
                }
            };
            let size = value.ty().bytes().max(4);
            bytes.resize(bytes.len().next_multiple_of(size), 0);
            bytes.extend(&value.bits().to_le_bytes()[..size]);
        }
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        bytes
    }
}

/// Even runs of whole workgroups, each within the limit on work if one workgroup is.
fn slices(threads: u64, work: u64, limits: &Limits) -> impl Iterator<Item = Range<u64>> {
    let (groups, most) = (threads.div_ceil(GROUP), (limits.work / work / GROUP).max(1));
    let length = groups.div_ceil(groups.div_ceil(most)) * GROUP;
    (0..threads).step_by(length as usize).map(move |first| first..threads.min(first + length))
}

/// A rectangle of workgroups that has few to spare.
fn groups(threads: u64, limits: &Limits) -> Result<[u32; 2], Error> {
    let (groups, side) = (threads.div_ceil(GROUP), u64::from(limits.groups));
    Error::unless_within("workgroups in one dispatch", groups, side * side)?;
    let rows = groups.div_ceil(side);
    Ok([groups.div_ceil(rows) as u32, rows as u32])
}
