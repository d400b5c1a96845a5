//! The calls of one kernel.

use crate::launch::{Bound, Pipeline};
use crate::queue::{Queue, Tally};
use crate::{Error, Gpu, Resident};
use foldwork_ir::{Arguments, BufferId, CallError, Order, Value, Verified};
use foldwork_wgsl::{self as wgsl, Findings, Plan, Region};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wgpu::Buffer;

pub struct Runner {
    gpu: Gpu,
    kernel: Verified,
    order: Order,
    /// The first plan of the last call, by its parameters.
    last: Option<(Vec<Value>, Arc<Plan>)>,
    /// By their source. Sizes choose among only a few forms of each shader.
    pipelines: HashMap<String, Pipeline>,
    /// By their number in a plan.
    pages: HashMap<usize, Buffer>,
    made: usize,
}

/// Where the time of a call went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    /// Planning, and making new pipelines.
    pub compile: Duration,
    /// Making new buffers, and such copying as the kernel's work did not hide.
    pub transfer: Duration,
    pub kernel: Duration,
    pub submissions: usize,
}

/// Where an input is.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Host(&'a [u8]),
    Device(&'a Resident),
}

/// Where an output goes.
enum Sink<'a> {
    Host(&'a mut [u8]),
    Device(&'a Resident),
}

struct Call<'a> {
    params: &'a [Value],
    inputs: &'a [Source<'a>],
    outputs: Vec<Sink<'a>>,
    runs: u32,
}

impl Runner {
    pub fn new(gpu: &Gpu, kernel: &Verified, order: Order) -> Runner {
        let (gpu, kernel, pipelines) = (gpu.clone(), kernel.clone(), HashMap::new());
        Runner { gpu, kernel, order, last: None, pipelines, pages: HashMap::new(), made: 0 }
    }

    /// How many pipelines and storage buffers its calls have had to make.
    pub fn resources_made(&self) -> usize {
        self.made
    }

    /// Checks the arguments and runs. With several `runs`, the data stays on the device between them,
    /// and the kernel's time is the least.
    pub fn run(&mut self, arguments: &mut Arguments, runs: u32) -> Result<Times, Error> {
        self.kernel.check(arguments).map_err(wgsl::Error::Call)?;
        let inputs: Vec<Source> = arguments.inputs.iter().copied().map(Source::Host).collect();
        let outputs = arguments.outputs.iter_mut().map(|bytes| Sink::Host(bytes)).collect();
        self.call(Call { params: &arguments.params, inputs: &inputs, outputs, runs })
    }

    /// As [`Runner::run`], but the inputs may be on this very device, and the outputs stay there.
    pub fn run_resident(
        &mut self,
        params: &[Value],
        inputs: &[Source],
        runs: u32,
    ) -> Result<(Vec<Resident>, Times), Error> {
        let lengths = self.check(params, inputs).map_err(wgsl::Error::Call)?;
        // A shader gives each narrow element a word, so the host must pack those.
        let mut packed: Vec<Option<Vec<u8>>> = (self.kernel.outputs().zip(&lengths))
            .map(|(id, &length)| self.narrow_bytes(id).map(|_| vec![0; length]))
            .collect();
        let blank = |(&length, packed): (&usize, &Option<Vec<u8>>)| {
            self.gpu.blank(if packed.is_some() { 0 } else { length })
        };
        let mut results: Vec<Resident> =
            self.gpu.attempt(|| Ok(lengths.iter().zip(&packed).map(blank).collect()))?;
        let outputs = (packed.iter_mut().zip(&results))
            .map(|(packed, result)| packed.as_deref_mut().map_or(Sink::Device(result), Sink::Host));
        let times = self.call(Call { params, inputs, outputs: outputs.collect(), runs })?;
        for (result, packed) in results.iter_mut().zip(packed) {
            if let Some(bytes) = packed {
                *result = self.gpu.upload(&bytes)?;
            }
        }
        Ok((results, times))
    }

    /// Gives the size in bytes of each output.
    fn check(&self, params: &[Value], inputs: &[Source]) -> Result<Vec<usize>, CallError> {
        let kernel = &self.kernel;
        kernel.check_params(params)?;
        if kernel.inputs().count() != inputs.len() {
            return Err(CallError::Signature);
        }
        for (id, input) in kernel.inputs().zip(inputs) {
            let expected_bytes = kernel.byte_length(id, params)?;
            let found_bytes = match input {
                Source::Host(bytes) => bytes.len(),
                Source::Device(resident) => resident.bytes,
            };
            if found_bytes != expected_bytes {
                let buffer = kernel.arena[id].name.clone();
                return Err(CallError::Length { buffer, expected_bytes, found_bytes });
            }
        }
        kernel.outputs().map(|id| kernel.byte_length(id, params)).collect()
    }

    fn narrow_bytes(&self, output: BufferId) -> Option<usize> {
        Some(self.kernel.arena[output].ty.bytes()).filter(|&bytes| bytes < 4)
    }

    fn call(&mut self, mut call: Call) -> Result<Times, Error> {
        let (mut findings, mut times) = (Findings::default(), Times::default());
        let gpu = self.gpu.clone();
        loop {
            let start = Instant::now();
            let plan = self.plan(call.params, &findings)?;
            times.compile += start.elapsed();
            // What failed to be made must not be used again.
            let status = gpu.attempt(|| self.follow(&plan, &mut call, &mut times));
            let status = status.inspect_err(|_| {
                self.pipelines.clear();
                self.pages.clear();
            })?;
            if plan.concludes(&status, &mut findings)? {
                return Ok(times);
            }
        }
    }

    fn plan(&mut self, params: &[Value], findings: &Findings) -> Result<Arc<Plan>, Error> {
        let is_first = *findings == Findings::default();
        if let Some((_, plan)) = self.last.as_ref().filter(|(last, _)| is_first && last == params) {
            return Ok(Arc::clone(plan));
        }
        let limits = self.gpu.limits();
        let plan = Arc::new(wgsl::plan(&self.kernel, self.order, params, &limits, findings)?);
        if is_first {
            self.last = Some((params.to_vec(), Arc::clone(&plan)));
        }
        Ok(plan)
    }

    /// Gives the bytes of the status.
    fn follow(
        &mut self,
        plan: &Plan,
        call: &mut Call,
        times: &mut Times,
    ) -> Result<Vec<u8>, Error> {
        let start = Instant::now();
        for shader in &plan.shaders {
            if !self.pipelines.contains_key(&shader.source) {
                self.pipelines.insert(shader.source.clone(), self.gpu.pipeline(shader));
                self.made += 1;
            }
        }
        times.compile += start.elapsed();

        let start = Instant::now();
        let pages = self.pages_for(plan, call);
        let bind =
            |shader| Bound { shader, pipeline: &self.pipelines[&shader.source], pages: &pages };
        let shaders: Vec<Bound> = plan.shaders.iter().map(bind).collect();
        let mut status = vec![0; plan.status.iter().map(|piece| piece.bytes as usize).sum()];
        let mut queue = Queue::new(&self.gpu);
        launch(&mut queue, plan, call, &pages, &shaders)?;
        queue.read(&pages, &plan.status, &mut status, None)?;
        // They are wanted unless something rare has happened, so they do not wait for the status.
        let outputs = self.kernel.outputs().zip(&plan.outputs).zip(&mut call.outputs);
        for ((id, region), output) in outputs.filter(|_| plan.is_complete()) {
            match output {
                Sink::Host(bytes) => queue.read(&pages, region, bytes, self.narrow_bytes(id))?,
                Sink::Device(to) if plan.shares_pages => {
                    queue.copy([(&pages, region), (&to.pages, &to.region)])?;
                }
                Sink::Device(_) => {}
            }
        }
        let Tally { runs, submissions } = queue.finish()?;
        times.kernel += runs.iter().min().copied().unwrap_or_default();
        times.transfer += start.elapsed().saturating_sub(runs.iter().sum());
        times.submissions += submissions;
        Ok(status)
    }

    /// A resident array's own pages where it has them to itself, and else each kept buffer that is
    /// large enough.
    fn pages_for(&mut self, plan: &Plan, call: &Call) -> Vec<Buffer> {
        let inputs = call.inputs.iter().map(|input| match *input {
            Source::Device(resident) => Some(resident),
            Source::Host(_) => None,
        });
        let outputs = call.outputs.iter().map(|output| match *output {
            Sink::Device(resident) => Some(resident),
            Sink::Host(_) => None,
        });
        let arrays = inputs.chain(outputs).zip(plan.inputs.iter().chain(&plan.outputs));
        let mut lent = HashMap::new();
        for (resident, region) in arrays.filter(|_| !plan.shares_pages) {
            let own = resident.into_iter().flat_map(|resident| &resident.pages);
            lent.extend(region.iter().map(|piece| piece.page).zip(own));
        }
        let mut kept = std::mem::take(&mut self.pages);
        let page = |(n, &size): (usize, &u64)| {
            if let Some(&page) = lent.get(&n) {
                return page.clone();
            }
            let page = kept.remove(&n).filter(|page| page.size() >= size);
            self.made += usize::from(page.is_none());
            self.pages.entry(n).or_insert(page.unwrap_or_else(|| self.gpu.page(size))).clone()
        };
        plan.pages.iter().enumerate().map(page).collect()
    }
}

/// Each input goes up just before the first launch that reads it, while the earlier ones run.
fn launch<'a>(
    queue: &mut Queue<'a>,
    plan: &'a Plan,
    call: &Call<'a>,
    pages: &'a [Buffer],
    shaders: &'a [Bound],
) -> Result<(), Error> {
    plan.constants.iter().try_for_each(|(region, bytes)| queue.write(pages, region, bytes))?;
    let mut waiting: Vec<(&Region, &Source)> = plan.inputs.iter().zip(call.inputs).collect();
    for _ in 0..call.runs.max(1) {
        queue.start_run()?;
        for launch in &plan.launches {
            let shader = &shaders[launch.shader];
            for (region, input) in waiting.extract_if(.., |(region, _)| shader.uses(region)) {
                match *input {
                    Source::Host(bytes) => queue.write(pages, region, bytes)?,
                    Source::Device(from) if plan.shares_pages => {
                        queue.copy([(&from.pages, &from.region), (pages, region)])?;
                    }
                    Source::Device(_) => {}
                }
            }
            queue.launch(launch, shader)?;
        }
    }
    Ok(())
}
