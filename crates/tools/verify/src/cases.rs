//! The inputs that a kernel is tried on: lengths on each side of every strip boundary, each with
//! several patterns of values.

use crate::convention::{Convention, Name};
use crate::patterns::{PATTERNS, Pattern, Setting, Spot};
use crate::reference::rounding_unit;
use crate::sizes::{self, EVERY_LENGTH};
use crate::{Assumption, Error, Kind, Request};
use foldwork_ir::{Expr, Kernel, Stmt, Type, Value, each_stmt};
use std::rc::Rc;

/// In one array, and in one call's loops, where the sizes are fixed.
const MOST_ELEMENTS: usize = 1 << 20;
const MOST_STEPS: usize = 1 << 22;
/// Up to this many elements, every pattern is.
const EVERY_PATTERN: usize = 140;
/// Past this many steps, only the patterns that show a lost block are.
const FEW_PATTERNS: usize = 8000;
const FEWEST_PATTERNS: usize = 20_000;
/// The strided arrays that are tried in every mixture of packed and not.
const MOST_MIXED: usize = 5;

/// The sizes of one call.
#[derive(Debug, PartialEq)]
pub(crate) struct Shape {
    /// The program's parameters.
    pub(crate) sizes: Vec<Value>,
    /// The one vector length that it suits, if the program has scalable vectors.
    pub(crate) vlen: Option<u32>,
    /// Of each input, then of each output.
    pub(crate) extents: Vec<Vec<usize>>,
    /// Of the largest array.
    pub(crate) elements: usize,
    /// About how many loop iterations the program takes, and how many of them one result may span.
    pub(crate) steps: usize,
    pub(crate) depth: usize,
    /// Some input has no elements.
    pub(crate) empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layout {
    /// Each array ends where a guard page starts.
    Packed,
    /// The same, with at least this many poisoned elements in a stride.
    Gaps(Strides, usize),
    /// Each array starts where a guard page ends. Only accesses are judged.
    AfterGuard,
}

/// How the strides of several arrays stand to each other, which a kernel's fast paths may test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strides {
    Unequal,
    Equal,
    /// A bit for each of the strided arrays that has no gaps.
    SomePacked(usize),
}

pub(crate) struct Case {
    pub(crate) shape: Rc<Shape>,
    pub(crate) pattern: Pattern,
    pub(crate) layout: Layout,
    pub(crate) seed: u64,
    pub(crate) inputs: Vec<Input>,
}

#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) ty: Type,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    pub(crate) fn new(ty: Type, count: usize, values: impl IntoIterator<Item = Value>) -> Input {
        let mut bytes = vec![0; count * ty.bytes()];
        (0..count).zip(values).for_each(|(n, value)| _ = value.write(&mut bytes, n));
        Input { ty, bytes }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Value> {
        Value::read(self.ty, &self.bytes, index)
    }

    pub(crate) fn values(&self) -> Vec<Value> {
        (0..).map_while(|index| self.get(index)).collect()
    }
}

impl Case {
    /// The fault that a failure on this case alone shows.
    pub(crate) fn probes(&self) -> Kind {
        match self.layout {
            _ if self.shape.empty => Kind::Empty,
            Layout::Gaps(..) => Kind::Stride,
            _ => self.pattern.probes(),
        }
    }

    /// Nothing, if an axis would grow, or if the NaN or the infinity that it is about is cut off.
    fn cropped(&self, shape: &Rc<Shape>, from_end: bool) -> Option<Case> {
        let crop = |(n, input): (usize, &Input)| {
            let mut places = vec![0];
            for (old, new) in self.shape.extents[n].iter().zip(&shape.extents[n]) {
                let first = old.checked_sub(*new)? * usize::from(from_end);
                places = places
                    .iter()
                    .flat_map(|row| (0..*new).map(move |at| row * old + first + at))
                    .collect();
            }
            Some(Input::new(input.ty, places.len(), places.iter().filter_map(|at| input.get(*at))))
        };
        let inputs: Vec<Input> = self.inputs.iter().enumerate().map(crop).collect::<Option<_>>()?;
        let case = Case { shape: Rc::clone(shape), inputs, ..*self };
        (case.is_finite() == self.is_finite()).then_some(case)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.inputs.iter().flat_map(Input::values).all(|x| x.as_f64().is_finite())
    }

    /// Smaller and plainer cases sort first.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (!self.shape.empty, self.shape.elements, self.shape.steps, self.layout, self.pattern)
    }
}

pub(crate) struct Generator<'a> {
    request: &'a Request,
    convention: &'a Convention,
    /// The parameters that the kernel is told of, and that the user has not set.
    free: Vec<usize>,
    patterns: Vec<Pattern>,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(request: &'a Request, convention: &'a Convention) -> Generator<'a> {
        let is_free = |name| {
            convention.mentions(name) && request.given(convention.names.text(name), false).is_none()
        };
        let free = (0..request.program.params.len()).filter(|n| is_free(Name::Size(*n))).collect();
        let program = &request.program;
        let floats = program.inputs().any(|id| program.arena[id].ty.is_float());
        let mut no_nans = false;
        each_stmt(&program.body, &mut |stmt| {
            no_nans |= matches!(stmt, Stmt::Fold(fold) if fold.no_nans)
        });
        let assumed = |assumption| request.assumptions.contains(&assumption);
        let wanted = |pattern: &Pattern| match pattern.probes() {
            _ if pattern.has_ties() && assumed(Assumption::Distinct) => false,
            Kind::Nan => {
                floats && !no_nans && !assumed(Assumption::Finite) && !assumed(Assumption::NoNan)
            }
            Kind::Infinity => floats && !no_nans && !assumed(Assumption::Finite),
            Kind::Range => !assumed(Assumption::Moderate),
            // Rounding may rightly turn a near tie either way.
            _ if matches!(pattern, Pattern::NearTie(_)) => floats && rounding_unit(program) == 0.0,
            _ => true,
        };
        Generator {
            request,
            convention,
            free,
            patterns: PATTERNS.into_iter().filter(wanted).collect(),
        }
    }

    pub(crate) fn cases(&self, vlens: &[u32]) -> Result<Vec<Case>, Error> {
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
        shapes.retain(|shape| {
            !(shape.empty && self.request.assumptions.contains(&Assumption::Nonempty))
        });
        let shapes = shapes.into_iter().map(Rc::new).enumerate();
        Ok(shapes.flat_map(|(turn, shape)| self.cases_of(&shape, turn)).collect())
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
            let chosen = self.free.contains(&n).then(|| choose(n)).flatten().map(Value::from);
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
        for (id, count) in program.inputs().zip(&counts) {
            let name = &program.arena[id].name;
            if let Some(values) = self.fixed(name).filter(|it| ![1, *count].contains(&it.len())) {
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
        Ok(Shape { sizes, vlen, extents, elements, steps: steps.max(elements), depth, empty })
    }

    /// An input keeps the program's own data only if the kernel does not take it.
    fn fixed(&self, name: &str) -> Option<&[Value]> {
        let taken = self.convention.names.find(name).is_some_and(|it| self.convention.mentions(it));
        self.request.given(name, !taken)
    }

    fn cases_of(&self, shape: &Rc<Shape>, turn: usize) -> Vec<Case> {
        let all = &self.patterns;
        let patterns = match shape.elements {
            _ if shape.empty => vec![Pattern::Rising, Pattern::Sinking],
            _ if self.free.is_empty() => all.repeat((2000 / shape.steps.max(1)).clamp(2, 8)),
            ..=EVERY_PATTERN => all.clone(),
            _ if shape.steps > FEW_PATTERNS => {
                // Each is of one sign, and starts with its greatest element.
                let heavy =
                    if all.contains(&Pattern::Seams) { Pattern::Seams } else { Pattern::Falling };
                let first = (shape.steps <= FEWEST_PATTERNS).then_some(Pattern::Peak(Spot::First));
                [Pattern::Peak(Spot::Last), heavy].into_iter().chain(first).collect()
            }
            // Long arrays take in turn the patterns that do not depend on where strips end.
            _ => {
                let others = (0..2).map(|n| all[(turn + n * all.len() / 2) % all.len()]);
                let always = [
                    Pattern::Peak(Spot::Last),
                    Pattern::Mixed,
                    Pattern::TwoPeaks(Spot::Last),
                    Pattern::Nan(Spot::First),
                ];
                always.into_iter().filter(|it| all.contains(it)).chain(others).collect()
            }
        };
        let mut plan: Vec<(Pattern, Layout)> =
            patterns.into_iter().map(|it| (it, Layout::Packed)).collect();
        if !shape.empty && (shape.elements <= 2 * EVERY_PATTERN || self.free.is_empty()) {
            plan.push((Pattern::Rising, Layout::AfterGuard));
        }
        if !shape.empty && (shape.elements < 1100 || self.free.is_empty()) {
            plan.extend(self.strided(turn));
        }
        let case =
            |(n, (pattern, layout))| self.case(shape, pattern, layout, (turn * 1001 + n) as u64);
        plan.into_iter().enumerate().map(case).collect()
    }

    fn strided(&self, turn: usize) -> Vec<(Pattern, Layout)> {
        let arrays = self.convention.strided().len();
        let mut plan = Vec::new();
        if arrays > 0 {
            plan.extend([
                (Pattern::Rising, Layout::Gaps(Strides::Unequal, 1)),
                (Pattern::Falling, Layout::Gaps(Strides::Unequal, 1)),
                (Pattern::Mixed, Layout::Gaps(Strides::Unequal, 2 + turn % 5)),
            ]);
        }
        if arrays > 1 {
            // Shapes take the mixtures in turn, if there are enough shapes.
            let packed = (1..(1 << arrays.min(MOST_MIXED)) - 1).map(Strides::SomePacked);
            let mixtures: Vec<Strides> = packed.chain([Strides::Equal]).collect();
            let count = if self.free.is_empty() { mixtures.len() } else { 2 };
            let taken = mixtures.iter().cycle().skip(2 * turn).take(count);
            plan.extend(taken.map(|strides| (Pattern::Shuffled, Layout::Gaps(*strides, 1))));
        }
        plan
    }

    fn case(&self, shape: &Rc<Shape>, pattern: Pattern, layout: Layout, seed: u64) -> Case {
        let program = &self.request.program;
        let mut random = fastrand::Rng::with_seed(seed);
        let floats =
            program.inputs().enumerate().filter(|(_, id)| program.arena[*id].ty.is_float());
        let marked = random.choice(floats.map(|(n, _)| n).collect::<Vec<_>>());
        let input = |(n, id): (usize, foldwork_ir::BufferId)| {
            let (own, extents) = (&program.arena[id], &shape.extents[n]);
            let count = extents.iter().product();
            if let Some(values) = self.fixed(&own.name) {
                return Input::new(own.ty, count, values.iter().map(|x| x.cast(own.ty)).cycle());
            }
            let plain = pattern.marks() && own.ty.is_float() && marked != Some(n);
            let pattern = if plain { Pattern::Shuffled } else { pattern };
            let length = extents.iter().copied().rfind(|extent| *extent > 1).unwrap_or(1);
            let shift = n as f64 / program.inputs().count().next_power_of_two() as f64;
            let setting = Setting { ty: own.ty, length, count, shift };
            let rows = (0..count / length).flat_map(|_| pattern.row(setting, &mut random));
            Input::new(own.ty, count, rows)
        };
        let inputs = program.inputs().enumerate().map(input).collect();
        Case { shape: Rc::clone(shape), pattern, layout, seed, inputs }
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
