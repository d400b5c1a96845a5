//! Running a system on data. Values are f64, and every expression is evaluated as written.

mod formula;
mod outputs;
mod rule;
mod stream;

pub(crate) use outputs::Drain;
pub use outputs::Outputs;

use crate::graph::Timing;
use crate::{Analysis, Error, Footprint, Result, Schedule};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_sure::{Data, System};
use formula::Formula;

/// What came of running a system in the order of a schedule.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The most values that the simulator held, dropping each after its last use.
    pub footprint: Footprint,
    pub outputs: Outputs,
}

/// The data that the file gives to each input, or why the first that has none that fits does not.
pub fn own_inputs(system: &System) -> Result<Vec<Data>> {
    let own = system.inputs.iter().map(|input| input.own_data(&input.shape).cloned());
    own.map(|data| data.map_err(Error::Invalid)).collect()
}

impl Analysis<'_> {
    /// The outputs, with no schedule and nothing evicted. `inputs` are in declared order.
    pub fn evaluate(&self, inputs: &[Data]) -> Result<Outputs> {
        let mut run = Run::new(self, inputs, true)?;
        let graph = self.graph()?;
        let values = graph.evaluate(&mut run)?;
        run.tap_outputs(|_, block, point| values[graph.id(block, point)])?;
        run.finish()
    }

    /// Executes in the order of a schedule, which must compute each value before it is read.
    /// Unless `keep_outputs`, the outputs stay empty and cost no memory.
    pub fn simulate(
        &self,
        schedule: &Schedule,
        inputs: &[Data],
        keep_outputs: bool,
    ) -> Result<Simulation> {
        let mut run = Run::new(self, inputs, keep_outputs)?;
        let footprint = match schedule {
            Schedule::Free => run.on_graph(self.free_timing()?)?,
            Schedule::Linear(linear) => {
                self.require_order(linear)?;
                match self.stream_basis(linear)? {
                    Some(basis) => run.stream(linear, &basis)?,
                    None => run.on_graph(&Timing::linear(self, linear)?)?,
                }
            }
        };
        Ok(Simulation { footprint, outputs: run.finish()? })
    }
}

/// The state that every way of running shares.
pub(crate) struct Run<'a> {
    pub(crate) analysis: &'a Analysis<'a>,
    inputs: &'a [Data],
    keep_outputs: bool,
    /// The computed values that the outputs read, by face, point and tap.
    pub(crate) tapped: Vec<f64>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        analysis: &'a Analysis<'a>,
        inputs: &'a [Data],
        keep_outputs: bool,
    ) -> Result<Run<'a>> {
        for (n, tensor) in analysis.system.inputs.iter().enumerate() {
            let fits = inputs.get(n).is_some_and(|data| match data {
                Data::Values(values) => outputs::elements(tensor) == Some(values.len() as u128),
                Data::Fill(_) | Data::Iota => true,
            });
            if !fits {
                let (name, shape) = (&tensor.name, &tensor.declared_shape);
                return Err(Error::invalid(format!("the data given does not fit {name}{shape}")));
            }
        }
        if keep_outputs {
            outputs::admit(analysis.system)?;
        }
        Ok(Run { analysis, inputs, keep_outputs, tapped: Vec::new(), warnings: Vec::new() })
    }

    fn on_graph(&mut self, timing: &Timing) -> Result<Footprint> {
        let (graph, blocks) = (self.analysis.graph()?, &self.analysis.blocks);
        let mut drain = Drain::new(2);
        self.tap_outputs(|slot, block, point| {
            drain.request(&timing.key(&blocks[block], graph.id(block, point)), slot)
        })?;
        graph.simulate(self, timing, &mut drain.sorted())
    }

    /// One for each block.
    pub(crate) fn formulas(&self) -> Vec<Formula<'a>> {
        let Analysis { system, blocks, .. } = self.analysis;
        blocks.iter().map(|block| Formula::new(system, self.inputs, block.value, &[])).collect()
    }

    pub(crate) fn warn_in_block(&mut self, block: usize, point: &[i64]) {
        let block = &self.analysis.blocks[block];
        self.warn(self.analysis.system.describe(block.variable, point), block.value.span);
    }

    /// Only the first division by zero in an expression is told.
    fn warn(&mut self, value: String, span: Span) {
        if self.warnings.iter().all(|earlier| earlier.labels[0].0 != span) {
            let warning = Diagnostic::warning(format!("division by zero in {value}")).at(span);
            self.warnings.push(warning.note("the quotient is inf, -inf or nan, as IEEE 754 says"));
        }
    }
}

/// Counts the values that a simulator holds.
pub(crate) struct Occupancy {
    all: Gauge,
    variables: Vec<Gauge>,
}

#[derive(Clone, Copy, Default)]
struct Gauge {
    now: u64,
    peak: u64,
}

impl Occupancy {
    pub(crate) fn new(variables: usize) -> Occupancy {
        Occupancy { all: Gauge::default(), variables: vec![Gauge::default(); variables] }
    }

    #[inline]
    pub(crate) fn hold(&mut self, variable: usize) {
        for gauge in [&mut self.all, &mut self.variables[variable]] {
            gauge.now += 1;
            gauge.peak = gauge.peak.max(gauge.now);
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, variable: usize) {
        self.all.now -= 1;
        self.variables[variable].now -= 1;
    }

    pub(crate) fn footprint(&self) -> Footprint {
        let variables = self.variables.iter().map(|gauge| gauge.peak.into()).collect();
        Footprint { peak: self.all.peak.into(), variables }
    }
}
