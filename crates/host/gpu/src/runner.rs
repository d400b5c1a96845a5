//! The calls of one kernel.

use crate::launch::Pipeline;
use crate::{Error, Gpu};
use foldwork_ir::{Arguments, Value, Verified};
use foldwork_wgsl::{self as wgsl, Findings, Plan};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wgpu::{Buffer, BufferUsages};

pub struct Runner {
    gpu: Gpu,
    kernel: Verified,
    /// The first plan of the last call, by its parameters.
    last: Option<(Vec<Value>, Arc<Plan>)>,
    /// By their source. Sizes choose among only a few forms of each shader.
    pipelines: HashMap<String, Pipeline>,
    pages: Vec<Buffer>,
    made: usize,
}

/// Where the time of a call went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    /// Planning, and making new pipelines.
    pub compile: Duration,
    /// Making new buffers, and copying to and from the device.
    pub transfer: Duration,
    pub kernel: Duration,
}

impl Runner {
    pub fn new(gpu: &Gpu, kernel: &Verified) -> Runner {
        let (gpu, kernel) = (gpu.clone(), kernel.clone());
        Runner { gpu, kernel, last: None, pipelines: HashMap::new(), pages: Vec::new(), made: 0 }
    }

    /// How many pipelines and storage buffers its calls have had to make.
    pub fn resources_made(&self) -> usize {
        self.made
    }

    /// Checks the arguments and runs. With several `runs`, the data stays on the device between them,
    /// and the kernel's time is the least.
    pub fn run(&mut self, arguments: &mut Arguments, runs: u32) -> Result<Times, Error> {
        self.kernel.check(arguments).map_err(wgsl::Error::Call)?;
        let (mut findings, mut times) = (Findings::default(), Times::default());
        let gpu = self.gpu.clone();
        loop {
            let start = Instant::now();
            let plan = self.plan(&arguments.params, &findings)?;
            times.compile += start.elapsed();
            match gpu.attempt(|| self.follow(&plan, arguments, runs, &mut findings, &mut times)) {
                Ok(true) => return Ok(times),
                Ok(false) => {}
                Err(error) => {
                    // What failed to be made must not be used again.
                    self.pipelines.clear();
                    self.pages.clear();
                    return Err(error);
                }
            }
        }
    }

    fn plan(&mut self, params: &[Value], findings: &Findings) -> Result<Arc<Plan>, Error> {
        let is_first = *findings == Findings::default();
        if let Some((_, plan)) = self.last.as_ref().filter(|(last, _)| is_first && last == params) {
            return Ok(Arc::clone(plan));
        }
        let plan = Arc::new(wgsl::plan(&self.kernel, params, &self.gpu.limits(), findings)?);
        if is_first {
            self.last = Some((params.to_vec(), Arc::clone(&plan)));
        }
        Ok(plan)
    }

    /// Says whether the plan gave the outputs.
    fn follow(
        &mut self,
        plan: &Plan,
        arguments: &mut Arguments,
        runs: u32,
        findings: &mut Findings,
        times: &mut Times,
    ) -> Result<bool, Error> {
        let start = Instant::now();
        let mut shaders = Vec::new();
        for shader in &plan.shaders {
            if !self.pipelines.contains_key(&shader.source) {
                self.pipelines.insert(shader.source.clone(), self.gpu.pipeline(shader));
                self.made += 1;
            }
            shaders.push((shader, self.pipelines[&shader.source].clone()));
        }
        times.compile += start.elapsed();

        let start = Instant::now();
        self.reserve(&plan.pages);
        let (gpu, pages) = (&self.gpu, &self.pages);
        let constants = plan.constants.iter().map(|(region, bytes)| (region, &bytes[..]));
        for (region, bytes) in
            plan.inputs.iter().zip(arguments.inputs.iter().copied()).chain(constants)
        {
            gpu.upload(pages, region, bytes)?;
        }
        gpu.flush()?;
        times.transfer += start.elapsed();

        let mut least = Duration::MAX;
        for _ in 0..runs.max(1) {
            least = least.min(gpu.launch(&plan.launches, &shaders, pages)?);
        }
        times.kernel += least;

        let start = Instant::now();
        let mut status = vec![0; plan.status.iter().map(|piece| piece.bytes as usize).sum()];
        gpu.download(pages, &plan.status, &mut status, 4)?;
        let is_done = plan.concludes(&status, findings)?;
        let outputs = self.kernel.outputs().zip(&plan.outputs).zip(&mut arguments.outputs);
        for ((buffer, region), bytes) in outputs.filter(|_| is_done) {
            gpu.download(pages, region, bytes, self.kernel.arena[buffer].ty.bytes())?;
        }
        times.transfer += start.elapsed();
        Ok(is_done)
    }

    /// Keeps each buffer that is large enough.
    fn reserve(&mut self, sizes: &[u64]) {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut old = std::mem::take(&mut self.pages).into_iter();
        for &size in sizes {
            let kept = old.next().filter(|page| page.size() >= size);
            self.made += usize::from(kept.is_none());
            self.pages.push(kept.unwrap_or_else(|| self.gpu.buffer(size, usage)));
        }
    }
}
