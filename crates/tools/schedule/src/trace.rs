//! Every value and edge of a small system under a schedule, legal or not, for drawing.

use crate::graph::Timing;
use crate::limits::POINTS;
use crate::run::Run;
use crate::{Analysis, Result, Schedule};
use foldwork_sure::Data;

#[derive(Clone, Debug)]
pub struct Trace {
    /// By variable, equation and point: the same order under every schedule.
    pub values: Vec<Value>,
    /// By consumer and tap.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub variable: usize,
    pub equation: usize,
    pub point: Vec<i64>,
    pub time: i64,
    /// `None` without data.
    pub number: Option<f64>,
    /// The latest time at which an equation reads it.
    pub last_use: Option<i64>,
}

/// Its ends are positions in [`Trace::values`]. It is violated if its slack is below 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub producer: usize,
    pub consumer: usize,
    /// A position in the taps of the consumer's equation.
    pub tap: usize,
    pub slack: i64,
}

/// From `time` until the next entry, so many of each variable's values are live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Live {
    pub time: i64,
    pub variables: Vec<u32>,
}

impl Analysis<'_> {
    pub fn trace(&self, schedule: &Schedule, inputs: Option<&[Data]>) -> Result<Trace> {
        POINTS.admit(self.work())?;
        let graph = self.graph()?;
        let timing = match schedule {
            Schedule::Free => self.free_timing()?,
            Schedule::Linear(linear) => &Timing::linear(self, linear)?,
        };
        let numbers = inputs.map(|inputs| graph.evaluate(&mut Run::new(self, inputs, false)?));
        let numbers = numbers.transpose()?;
        let mut blocks: Vec<_> = self.blocks.iter().enumerate().collect();
        blocks.sort_by_key(|(_, block)| block.variable);
        let (mut values, mut edges) = (Vec::new(), Vec::new());
        let mut positions = vec![0; graph.len()];
        for (n, block) in blocks {
            for point in block.region.polyhedron.scan()?.points() {
                let (id, consumer) = (graph.id(n, &point), values.len());
                let (time, number) = (timing.time(id), numbers.as_ref().map(|all| all[id]));
                let (variable, equation) = (block.variable, block.equation);
                values.push(Value { variable, equation, point, time, number, last_use: None });
                positions[id] = consumer;
                edges.extend(graph.edges(n, id).map(|(tap, producer)| Edge {
                    producer,
                    consumer,
                    tap,
                    slack: time - timing.time(producer),
                }));
            }
        }
        for edge in &mut edges {
            edge.producer = positions[edge.producer];
            let read_at = Some(values[edge.consumer].time);
            values[edge.producer].last_use = values[edge.producer].last_use.max(read_at);
        }
        Ok(Trace { values, edges })
    }
}

impl Trace {
    /// The live values over time, with an entry for each time at which one is born or is gone.
    pub fn live(&self, variables: usize) -> Vec<Live> {
        let mut changes = Vec::new();
        for &Value { variable, time, last_use, .. } in &self.values {
            if let Some(last) = last_use.filter(|&last| last >= time) {
                changes.extend([(time, variable, 1), (last + 1, variable, -1)]);
            }
        }
        changes.sort_unstable();
        let mut counts = vec![0i64; variables];
        let entry = |changes: &[(i64, usize, i64)]| {
            changes.iter().for_each(|&(_, variable, by)| counts[variable] += by);
            Live { time: changes[0].0, variables: counts.iter().map(|&n| n as u32).collect() }
        };
        changes.chunk_by(|a, b| a.0 == b.0).map(entry).collect()
    }
}
