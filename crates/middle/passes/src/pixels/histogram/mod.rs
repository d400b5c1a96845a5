//! A histogram held as the list of what was added to it.
//!
//! A bin is the sum of the weights whose index names it. After a running sum along a line of bins,
//! it is the sum of the weights at or before it. Both are counted on demand, so no bin is stored.

mod count;
mod monotone;
mod outcome;
mod probe;
pub(crate) mod ranks;
mod search;
pub(crate) mod sliding;

pub(crate) use probe::Probe;

use crate::analysis::channel::constant_operand;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::forms::{Form, Plan, Reason};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Fold, Role, Stmt, Type, UnaryOp, Value, each_stmt,
};
use std::collections::HashMap;

/// Each read goes through all the weights again, so after a few the bins are cheaper.
const READS_PER_LINE: usize = 8;

const NOT_ZEROED: &str = "it does not start as all zeros";

pub(crate) struct Histogram {
    length: usize,
    /// Where it was allocated. It is read only there, and not in a loop further in.
    depth: usize,
    zeroed: bool,
    taps: Vec<Tap>,
    /// Loops that add to it. Each addition is a store of its weight to `marker`, which nothing reads.
    loops: Vec<Stmt>,
    marker: BufferId,
    /// Counts are i32s that wrap. The bins behave alike only up to this count, if it is given.
    capacity: Option<i128>,
    /// The lines that hold running sums. They do not overlap.
    summed: Vec<Line>,
    /// The bins read since it last changed.
    bins: HashMap<ExprId, ExprId>,
    reads: usize,
    searched: bool,
    /// Its bins are [kept from pixel to pixel](sliding).
    pub slides: bool,
    /// For a [list](ranks), whether it has been sorted.
    pub sorted: Option<bool>,
}

/// One addition. Both parts are i32s.
#[derive(Clone, Copy)]
struct Tap {
    index: ExprId,
    weight: ExprId,
}

/// `count` bins, `stride` apart from `start`.
#[derive(Clone, Copy, PartialEq)]
struct Line {
    start: i128,
    stride: i128,
    count: i128,
}

impl Line {
    fn last(self) -> i128 {
        self.start + self.stride * (self.count - 1)
    }

    fn is_apart_from(self, other: Line) -> bool {
        let interleaved =
            self.stride == other.stride && (self.start - other.start) % self.stride != 0;
        interleaved || self.last() < other.start || other.last() < self.start
    }
}

/// Whether an old store is a `+=` at a computed index.
pub(crate) fn scatters(arena: &Arena, buffer: BufferId, index: ExprId, value: ExprId) -> bool {
    let reads_back = |id: &ExprId| arena[*id] == Expr::Load(buffer, index);
    arena.as_const(index).is_none() && arena.nodes([value]).iter().any(reads_back)
}

/// `value` without a mask of low bits, and the greatest value that the mask leaves alone.
fn unmasked(arena: &Arena, value: ExprId) -> (ExprId, Option<i128>) {
    match constant_operand(arena, BinaryOp::And, value) {
        Some((inner, mask)) if mask > 0 && (mask as u64 + 1).is_power_of_two() => {
            (inner, Some(mask.into()))
        }
        _ => (value, None),
    }
}

impl Histogram {
    /// Whether it slides, and the loops that fill it are yet to end.
    pub(crate) fn awaits_fill(&self) -> bool {
        self.slides && self.loops.is_empty() && self.reads == 0
    }

    fn change(&mut self, capacity: Option<i128>) {
        self.capacity = self.capacity.into_iter().chain(capacity).min();
        self.bins.clear();
    }
}

impl Evaluator {
    pub(crate) fn new_histogram(&mut self, buffer: BufferId, plan: Plan) {
        let marker = self.arena.new_buffer("added", Type::I32, Vec::new(), Role::Temp);
        let capacity = match self.arena[buffer].ty {
            Type::I32 | Type::U32 => None,
            ty if plan.is_list && ty.bytes() <= 4 => None,
            Type::F32 => Some(1 << f32::MANTISSA_DIGITS),
            _ => {
                self.refuse(buffer, "its bins are not 32 bits wide");
                None
            }
        };
        let histogram = Histogram {
            length: plan.length,
            depth: self.depth,
            zeroed: plan.is_list,
            slides: plan.form == Form::Sliding,
            sorted: plan.is_list.then_some(false),
            taps: Vec::new(),
            loops: Vec::new(),
            marker,
            capacity,
            summed: Vec::new(),
            bins: HashMap::new(),
            reads: 0,
            searched: false,
        };
        self.histograms.insert(buffer, histogram);
    }

    pub(crate) fn retire_histogram(&mut self, buffer: BufferId) {
        let Some(histogram) = self.histograms.remove(&buffer) else { return };
        let name = &self.arena[buffer].name;
        let slides = "from pixel to pixel, at a cost that does not grow with its window";
        self.notes.push(match (histogram.slides, histogram.sorted) {
            (true, None) => format!("The histogram `{name}` slides {slides}."),
            (true, _) => format!("`{name}` is never sorted: a histogram of it slides {slides}."),
            (_, Some(_)) => {
                format!("`{name}` is never sorted: each rank that is read is found by bisection.")
            }
            _ if histogram.searched => return,
            _ => format!(
                "The histogram `{name}` is never built: each bin that is read is counted directly."
            ),
        });
    }

    fn histogram(&mut self, buffer: BufferId) -> &mut Histogram {
        self.histograms.get_mut(&buffer).expect("the buffer is held as a histogram")
    }

    /// The results of an old fold with constant ends, if it zeroes, sums or searches a histogram.
    pub(crate) fn histogram_fold(&mut self, fold: &Fold, seeds: &[ExprId]) -> Option<Vec<ExprId>> {
        let results = match self.zeroed_by(fold) {
            Some(buffers) => {
                buffers.into_iter().for_each(|buffer| self.histogram(buffer).zeroed = true);
                Vec::new()
            }
            None => {
                let step = self.probe(fold)?;
                if step.store.is_some() {
                    vec![self.running_sum(&step, seeds)?]
                } else {
                    self.search(&step, seeds)?
                }
            }
        };
        self.values.forget_loads();
        Some(results)
    }

    /// The new histograms that a nest of loops fills with zeros, if that is all that it does.
    fn zeroed_by(&self, mut fold: &Fold) -> Option<Vec<BufferId>> {
        let mut loops = Vec::new();
        loop {
            loops.push(Some(fold.range).filter(|_| fold.states.is_empty() && fold.exit.is_none())?);
            let [Stmt::Fold(inner)] = &fold.body[..] else { break };
            fold = inner;
        }
        let zeroed = |stmt: &Stmt| {
            let Stmt::Store { buffer, index, value } = *stmt else { return None };
            let histogram = self.histograms.get(&buffer)?;
            let is_new = !histogram.zeroed && histogram.depth == self.depth;
            let whole = ranks::covers(&self.arena, &loops, index, histogram.length);
            (is_new && whole && self.arena.as_const(value)?.bits() == 0).then_some(buffer)
        };
        fold.body.iter().map(zeroed).collect()
    }

    /// An old store to a histogram.
    pub(crate) fn add_to_histogram(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        let histogram = &self.histograms[&buffer];
        if histogram.sorted.is_some() {
            return self.add_to_list(buffer, value);
        }
        if !histogram.zeroed {
            return self.refuse(buffer, NOT_ZEROED);
        }
        if !histogram.summed.is_empty() {
            return self.refuse(buffer, "it changes after its running sum");
        }
        let (sum, capacity) = unmasked(&self.arena, value);
        let Some(weight) = self.addend(sum, Expr::Load(buffer, index)) else {
            return self.refuse(
                buffer,
                "it is changed by something other than adding a weight or a running sum",
            );
        };
        let (index, weight) = (self.expr(index), self.expr(weight));
        let Some(weight) = self.as_count(weight).filter(|_| self.arena.ty(index) == Type::I32)
        else {
            return self.refuse(buffer, "its weights are not known to be whole numbers");
        };
        let tap = Tap { index: self.settle("bin", index), weight: self.settle("weight", weight) };
        self.add_tap(buffer, tap, capacity);
    }

    fn add_tap(&mut self, buffer: BufferId, tap: Tap, capacity: Option<i128>) {
        let depth = self.depth;
        let histogram = self.histogram(buffer);
        if histogram.slides && !histogram.awaits_fill() {
            return self.refuse(buffer, "it is filled more than once");
        }
        histogram.change(capacity);
        if histogram.depth == depth {
            histogram.taps.push(tap);
        } else {
            let buffer = histogram.marker;
            self.block.push(Stmt::Store { buffer, index: tap.index, value: tap.weight });
        }
    }

    /// What `sum` adds to `bin`.
    fn addend(&mut self, sum: ExprId, bin: Expr) -> Option<ExprId> {
        match self.arena[sum] {
            Expr::Binary(BinaryOp::Add, a, b) if self.arena[a] == bin => Some(b),
            Expr::Binary(BinaryOp::Add, a, b) if self.arena[b] == bin => Some(a),
            Expr::Binary(BinaryOp::Sub, a, b) if self.arena[a] == bin => {
                Some(self.arena.unary(UnaryOp::Neg, b))
            }
            _ => None,
        }
    }

    /// A weight as an i32. The capacity sees to it that a float's is exact.
    fn as_count(&mut self, weight: ExprId) -> Option<ExprId> {
        let whole = match self.arena[weight] {
            _ if !self.arena.ty(weight).is_float() => weight,
            Expr::Const(value) if value.cast(Type::I32).cast(value.ty()) == value => weight,
            Expr::Cast(_, whole)
                if self.arena.ty(whole).bits() <= 32 && !self.arena.ty(whole).is_float() =>
            {
                whole
            }
            _ => return None,
        };
        Some(self.make(Expr::Cast(Type::I32, whole)))
    }

    /// Keeps a new loop with each histogram that it adds to, to be run again at each read.
    pub(crate) fn capture(&mut self, stmt: &Stmt) {
        let here = self.histograms.iter().filter(|(_, histogram)| histogram.depth == self.depth);
        let written = here.clone().next().map(|_| stmt.writes()).unwrap_or_default();
        let added: Vec<BufferId> = here
            .filter(|(_, found)| written.contains(&found.marker))
            .map(|(&buffer, _)| buffer)
            .collect();
        for buffer in added {
            if self.can_repeat(stmt) {
                self.histogram(buffer).loops.push(stmt.clone());
            } else {
                self.refuse(buffer, "the loop that fills it also uses other local tensors");
            }
        }
    }

    fn can_repeat(&mut self, stmt: &Stmt) -> bool {
        let mut can = true;
        each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
            can &= match stmt {
                Stmt::Let { var, .. } => !self.sorts.of.contains_key(var),
                _ => matches!(stmt, Stmt::Fold(_) | Stmt::Store { .. }),
            };
            can &= stmt.exprs().into_iter().all(|id| !self.may_change(id));
        });
        can
    }

    pub(crate) fn read_bin(&mut self, buffer: BufferId, index: ExprId) -> ExprId {
        if self.probe.as_ref().is_some_and(|probe| probe.varies(&self.arena, index)) {
            return self.arena.load(buffer, index);
        }
        let histogram = &self.histograms[&buffer];
        if let Some(&bin) = histogram.bins.get(&index).filter(|_| histogram.depth == self.depth) {
            return bin;
        }
        let count = match histogram.summed.len() {
            _ if !histogram.zeroed => Err(NOT_ZEROED),
            _ if histogram.sorted == Some(false) => Err("it is read before it is sorted"),
            _ if self.arena.ty(index) != Type::I32 => Err("its indices are not 32 bits wide"),
            _ if histogram.slides => self.element(buffer, index),
            0 if histogram.depth != self.depth => {
                Err("its bins are read in a loop that is not a running sum")
            }
            _ if histogram.depth != self.depth => {
                Err("its running sums are read in a loop that is not a search for a rank")
            }
            lines if histogram.reads >= READS_PER_LINE * (1 + lines) => {
                Err("too many of its bins are read")
            }
            _ => self.element(buffer, index),
        };
        let bin = match count {
            Ok(bin) => bin,
            Err(reason) => return self.refuse_read(buffer, reason),
        };
        let depth = self.depth;
        let histogram = self.histogram(buffer);
        histogram.reads += 1;
        histogram.bins.extend((histogram.depth == depth).then_some((index, bin)));
        bin
    }

    fn element(&mut self, buffer: BufferId, index: ExprId) -> Result<ExprId, Reason> {
        if self.histograms[&buffer].sorted.is_some() {
            return self.ranked(buffer, index);
        }
        let count = self.count_bin(buffer, index)?;
        Ok(self.make(Expr::Cast(self.arena[buffer].ty, count)))
    }

    fn i32(&mut self, n: i128) -> ExprId {
        self.arena.constant(Value::from_bits(Type::I32, n as u64))
    }
}
