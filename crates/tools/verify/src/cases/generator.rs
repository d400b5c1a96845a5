//! Chooses the shapes that a kernel is tried at, and makes the cases of each.

use super::patterns::PATTERNS;
use super::plans::{EVERY_PATTERN, Plan};
use super::sizes::{self, EVERY_LENGTH};
use super::values::Source;
use super::{Arrays, Case, Pattern, Shape};
use crate::frame::Frames;
use crate::roundoff::Roundoff;
use crate::{Assumption, Error, Kind, Request};
use foldwork_abi::Name;
use foldwork_ir::{Expr, Kernel, Stmt, Value, each_stmt};
use std::rc::Rc;

/// In one array, and in one call's loops, where the sizes are fixed.
const MOST_ELEMENTS: usize = 1 << 20;
const MOST_STEPS: usize = 1 << 22;
/// Special scalars and backward strides are tried at the first shape with so many elements.
const SAMPLED: [usize; 6] = [1, 2, 5, 17, 65, 257];

pub(crate) struct Generator<'a> {
    pub(super) request: &'a Request,
    pub(super) frames: &'a Frames,
    /// The parameters that the kernel is told of, and that the user has not set.
    pub(super) free: Vec<usize>,
    pub(super) patterns: Vec<Pattern>,
    pub(super) sources: Vec<Source<'a>>,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(
        request: &'a Request,
        frames: &'a Frames,
        roundoff: Roundoff,
    ) -> Generator<'a> {
        let program = &request.program;
        let is_free =
            |name| frames.mentions(name) && request.given(frames.names.text(name), false).is_none();
        let free = (0..program.params.len()).filter(|n| is_free(Name::Size(*n))).collect();
        let (patterns, sources) = Default::default();
        let mut generator = Generator { request, frames, free, patterns, sources };
        let sources = program.inputs().enumerate().map(|(n, id)| Source::new(&generator, n, id));
        generator.sources = sources.collect();
        generator.patterns = generator.patterns(roundoff);
        generator
    }

    fn patterns(&self, roundoff: Roundoff) -> Vec<Pattern> {
        let floats = !self.float_inputs().is_empty();
        let integers = self.sources.iter().any(|source| source.stored.value_type().is_int());
        let mut no_nans = false;
        each_stmt(&self.request.program.body, &mut |stmt| {
            no_nans |= matches!(stmt, Stmt::Fold(fold) if fold.no_nans)
        });
        let wanted = |pattern: &Pattern| match pattern {
            _ if self.request.assumptions.iter().any(|it| it.excludes(*pattern)) => false,
            _ if matches!(pattern.probes(), Kind::Nan | Kind::Infinity) => floats && !no_nans,
            // Rounding may rightly turn a near tie either way.
            Pattern::NearTie(_) => floats && roundoff.program == 0.0,
            Pattern::Spike => roundoff.widens(),
            Pattern::Spread => self.sources.iter().any(|source| source.range.is_some()),
            Pattern::Least | Pattern::Greatest => integers,
            _ => true,
        };
        PATTERNS.into_iter().filter(wanted).collect()
    }

    pub(crate) fn has_free_sizes(&self) -> bool {
        !self.free.is_empty()
    }

    pub(crate) fn shapes(&self, vlens: &[u32]) -> Result<Vec<Rc<Shape>>, Error> {
        let program = &self.request.program;
        let extents = program.arena.buffers().flat_map(|(_, buffer)| buffer.shape.clone());
        let nodes = [program.arena.nodes_in(&program.body), program.arena.nodes(extents)].concat();
        let scalable = nodes.iter().any(|id| program.arena[*id] == Expr::VScale);
        let vlens = if scalable { vlens.iter().copied().map(Some).collect() } else { vec![None] };
        let mut shapes: Vec<Shape> = Vec::new();
        for vlen in vlens {
            if self.free.is_empty() {
                shapes.push(self.shape(&|_| None, vlen)?);
            }
            for choice in sizes::choices(self.free.len(), self.request.order) {
                let shape = choice.options.iter().find_map(|option| {
                    let choose = |size| option[self.free.iter().position(|n| *n == size)?];
                    self.shape(&choose, vlen).ok().filter(|it| it.steps <= choice.most_steps)
                });
                shapes.extend(shape.filter(|it| !shapes.contains(it)));
            }
        }
        shapes.retain(|shape| !(shape.empty && self.request.assumes(Assumption::Nonempty)));
        Ok(shapes.into_iter().map(Rc::new).collect())
    }

    pub(crate) fn cases(&self, shapes: &[Rc<Shape>]) -> Vec<Case> {
        let mut cases = Vec::new();
        for (turn, shape) in shapes.iter().enumerate() {
            cases.extend(self.cases_of(shape, &self.plans(shape, turn), turn));
        }
        let empty = shapes.iter().filter(|shape| shape.empty);
        for (turn, shape) in (shapes.len()..).zip(empty.chain(self.sample(shapes))) {
            let mut plans = self.with_special_scalars(shape);
            plans.retain(|plan| !shape.empty || plan.pattern == Pattern::Sinking);
            cases.extend(self.cases_of(shape, &plans, turn));
        }
        cases
    }

    /// Those with strides of 0 and below.
    pub(crate) fn backward_cases(&self, shapes: &[Rc<Shape>]) -> Vec<Case> {
        let shapes = self.sample(shapes).into_iter().enumerate();
        shapes.flat_map(|(turn, shape)| self.cases_of(shape, &self.backward(shape), turn)).collect()
    }

    fn cases_of(&self, shape: &Rc<Shape>, plans: &[Plan], turn: usize) -> Vec<Case> {
        let case = |(n, plan)| self.case(shape, plan, (turn * 1001 + n) as u64);
        let mut cases: Vec<Case> = plans.iter().enumerate().filter_map(case).collect();
        // Few values fit a narrow type or range, so ties come by chance.
        let is_narrow = |it: &Source| it.stored.raw_type().bits() <= 16 || it.range.is_some();
        if self.request.assumes(Assumption::Distinct) && self.sources.iter().any(is_narrow) {
            cases.retain(|case| !case.has_ties());
        }
        cases
    }

    /// A few shapes that the bindings can express, from one element to several strips.
    fn sample<'s>(&self, shapes: &'s [Rc<Shape>]) -> Vec<&'s Rc<Shape>> {
        let is_callable = |shape: &&Rc<Shape>| {
            let case = self.plans(shape, 0).first().and_then(|plan| self.case(shape, plan, 0));
            case.is_some_and(|case| self.frames.call(&case).is_some())
        };
        let mut sorted: Vec<&Rc<Shape>> = shapes.iter().filter(|shape| !shape.empty).collect();
        sorted.sort_by_key(|shape| (shape.elements, shape.steps));
        if self.free.is_empty() {
            return sorted;
        }
        let first_with =
            |least| sorted.iter().copied().filter(|it| it.elements >= least).find(is_callable);
        let mut sample: Vec<_> = SAMPLED.into_iter().filter_map(first_with).collect();
        sample.dedup();
        sample
    }

    /// The starts and the ends of a failed case, along its longest axis.
    pub(crate) fn parts_of(&self, failed: &Case) -> Vec<Case> {
        let length = |size: &usize| failed.shape.sizes[*size].as_int() as i64;
        let longest = self.free.iter().copied().max_by_key(length);
        let Some(size) = longest.filter(|size| length(size) > EVERY_LENGTH + 1) else {
            return Vec::new();
        };
        let lengths = sizes::lengths(self.free.len(), self.request.order);
        let tried = lengths.into_iter().filter(|n| *n < length(&size)).max().unwrap_or(0);
        let short = 1..length(&size).min(EVERY_PATTERN as i64);
        let untried = (short.end.max(tried + 1)..length(&size).min(5000)).take(16);
        let blocks =
            (11..16).map(|k| (1 << k) + 1).filter(|n| (tried + 1..length(&size)).contains(n));
        let mut parts = Vec::new();
        for n in short.chain(untried).chain(blocks) {
            let choose = |other| Some(if other == size { n } else { length(&other) });
            let Ok(shape) = self.shape(&choose, failed.shape.vlen).map(Rc::new) else { continue };
            parts.extend(
                [false, true]
                    .map(|from_end| failed.cropped(&shape, from_end))
                    .into_iter()
                    .flatten(),
            );
        }
        parts
    }

    /// `choose` gives each free size, or leaves it at its default.
    fn shape(
        &self,
        choose: &dyn Fn(usize) -> Option<i64>,
        vlen: Option<u32>,
    ) -> Result<Shape, Error> {
        let fixed = vlen.map(|vlen| crate::reference::at_vlen(&self.request.program, vlen));
        let program = fixed.as_ref().unwrap_or(&self.request.program);
        let size = |(n, var): (usize, &foldwork_ir::VarId)| {
            let own = &program.arena[*var];
            let (low, high) = self.request.range(&own.name).unwrap_or((f64::MIN, f64::MAX));
            let within = |size: i64| size.max(low.ceil() as i64).min(high.floor() as i64).into();
            let chosen = self.free.contains(&n).then(|| choose(n)).flatten().map(within);
            let value = chosen.or_else(|| self.request.given(&own.name, true)?.first().copied());
            value
                .map(|value| value.cast(own.ty))
                .ok_or_else(|| Error(format!("`{}` needs a value: give it with --set", own.name)))
        };
        let sizes: Vec<Value> =
            program.params.iter().enumerate().map(size).collect::<Result<_, _>>()?;
        program.check_params(&sizes)?;
        let arrays = program.inputs().chain(program.outputs());
        let extents: Vec<Vec<usize>> =
            arrays.map(|id| program.shape(id, &sizes)).collect::<Result<_, _>>()?;
        let counts: Vec<usize> =
            extents.iter().map(|it| it.iter().fold(1, |n, e| e.saturating_mul(n))).collect();
        let elements = counts.iter().copied().max().unwrap_or(0);
        let (steps, depth) = work(program, &program.body, &sizes, elements);
        if elements > MOST_ELEMENTS || steps > MOST_STEPS {
            return Err(Error(format!(
                "a case is limited to {MOST_ELEMENTS} elements in an array, and {MOST_STEPS} steps"
            )));
        }
        for ((id, source), count) in program.inputs().zip(&self.sources).zip(&counts) {
            let name = &program.arena[id].name;
            if let Some(values) = source.fixed.filter(|it| ![1, *count].contains(&it.len())) {
                return Err(Error(format!(
                    "`{name}` has {count} elements, but is given {}",
                    values.len()
                )));
            }
        }
        // A kernel may make one sum of what the program sums in stages.
        let results: usize = counts[program.inputs().count()..].iter().sum();
        let depth = depth.max(steps / results.max(1));
        let empty = counts[..program.inputs().count()].contains(&0);
        let scalars = Arrays::of((0..self.sources.len()).filter(|n| self.sources[*n].is_scalar));
        let steps = steps.max(elements);
        Ok(Shape { sizes, vlen, extents, elements, steps, depth, scalars, empty })
    }
}

/// The iterations of a block's loops, and those of its folds alone. A loop whose ends depend on
/// more than the sizes counts as `unknown`.
fn work(program: &Kernel, block: &[Stmt], sizes: &[Value], unknown: usize) -> (usize, usize) {
    let (mut steps, mut depth) = (0usize, 0usize);
    for stmt in block {
        let range = match stmt {
            Stmt::Parallel(each) => Some(each.range),
            Stmt::Fold(fold) => Some(fold.range),
            _ => None,
        };
        let count = range.map_or(1, |range| {
            let [start, end] = [range.start, range.end].map(|id| program.evaluate(id, sizes));
            start.zip(end).map_or(unknown, |(a, b)| (b.as_int() - a.as_int()).max(0) as usize)
        });
        for inner in stmt.blocks() {
            let (inner_steps, inner_depth) = work(program, inner, sizes, unknown);
            steps = steps.saturating_add(count.saturating_mul(inner_steps.max(1)));
            let folded = matches!(stmt, Stmt::Fold(_));
            depth = depth.saturating_add(if folded {
                count.saturating_mul(inner_depth.max(1))
            } else {
                inner_depth
            });
        }
    }
    (steps, depth)
}
