//! Fills a case's inputs, in the kernel's types and within the user's ranges.

use super::patterns::Setting;
use super::plans::Plan;
use super::{Case, Generator, Input, Layout, Pattern, Shape, Strides};
use crate::formats::Format;
use fastrand::Rng;
use foldwork_abi::Name;
use foldwork_ir::{BinaryOp, BufferId, Expr, Kernel, Stored, Type, Value};
use std::rc::Rc;

/// The values of a scalar for which libraries have shortcuts.
pub(crate) const SPECIAL: [i64; 3] = [0, 1, -1];

/// What the generator knows of one of the program's inputs.
pub(super) struct Source<'a> {
    pub(super) stored: Stored,
    /// The numbers that it always has.
    pub(super) fixed: Option<&'a [Value]>,
    pub(super) range: Option<(f64, f64)>,
    pub(super) is_scalar: bool,
    is_mask: bool,
}

impl<'a> Source<'a> {
    pub(super) fn new(generator: &Generator<'a>, position: usize, id: BufferId) -> Source<'a> {
        let (request, name) = (generator.request, Name::Array(position));
        let (arena, own) = (&request.program.arena, &request.program.arena[id]);
        let stored = generator.frames.stored(name).filter(|it| it.value_type() == own.ty);
        let stored = stored.unwrap_or(Stored::As(own.ty));
        Source {
            stored,
            // An input keeps the program's own data only if the kernel does not take it.
            fixed: request.given(&own.name, !generator.frames.mentions(name)),
            range: request.range(&own.name),
            is_scalar: own.shape.iter().all(|extent| arena.as_int(*extent) == Some(1)),
            is_mask: stored == Stored::Truth || is_only_tested(&request.program, id),
        }
    }

    /// The numbers, moved into the range in the order that they have, and rounded.
    pub(super) fn input(&self, mut values: Vec<Value>) -> Input {
        let ty = self.stored.value_type();
        if let Some((low, high)) = self.range {
            let finite = values.iter().map(|x| x.as_f64()).filter(|x| x.is_finite());
            let (least, most) = finite.fold((high, low), |(a, b), x| (a.min(x), b.max(x)));
            let (from, to) = (least.max(low), most.min(high));
            let moved = |x: f64| match (x - least) / (most - least) {
                share if share.is_finite() => from + share * (to - from),
                _ => x,
            };
            let is_inside = |x: &Value| (low..=high).contains(&x.as_f64());
            if !values.iter().all(is_inside) {
                let inside = |x: &Value| self.nearest_within(moved(x.as_f64()), low, high);
                values = values.iter().map(inside).collect();
            }
        }
        let rounded = values
            .iter()
            .map(|&x| if x.ty() == ty && ty.bits() > 32 { x } else { self.stored.round(x) });
        Input::new(ty, values.len(), rounded)
    }

    fn nearest_within(&self, x: f64, low: f64, high: f64) -> Value {
        let ty = self.stored.value_type();
        if !ty.is_float() {
            return Value::float(ty, x.round().max(low.ceil()).min(high.floor()));
        }
        let x = x.max(low).min(high);
        let step = 2.0 * self.stored.unit_roundoff() * x.abs().max(self.stored.least_normal());
        let near = [x, x - step, x + step].map(|x| self.stored.round(x.into()));
        near.into_iter().find(|x| (low..=high).contains(&x.as_f64())).unwrap_or(near[0])
    }
}

/// Whether it is an array of bytes of which the program asks only whether each is 0.
fn is_only_tested(program: &Kernel, input: BufferId) -> bool {
    let arena = &program.arena;
    let is_load = |id| matches!(arena[id], Expr::Load(from, _) if from == input);
    let is_test = |expr| match expr {
        Expr::Compare(_, a, b) => [a, b].iter().any(|id| arena.as_int(*id) == Some(0)),
        Expr::Binary(BinaryOp::Min, a, b) => [a, b].iter().any(|id| arena.as_int(*id) == Some(1)),
        _ => false,
    };
    let users = arena.nodes_in(&program.body).into_iter().map(|id| arena[id]);
    let users: Vec<Expr> = users.filter(|expr| expr.operands().any(is_load)).collect();
    arena[input].ty == Type::U8 && !users.is_empty() && users.into_iter().all(is_test)
}

impl Generator<'_> {
    /// The inputs that may vary and can hold a NaN.
    pub(super) fn float_inputs(&self) -> Vec<usize> {
        self.inputs_where(|source| source.stored.value_type().is_float())
    }

    pub(crate) fn scalar_inputs(&self) -> Vec<usize> {
        self.inputs_where(|source| source.is_scalar && !source.is_mask)
    }

    fn inputs_where(&self, wanted: impl Fn(&Source) -> bool) -> Vec<usize> {
        let is_wanted = |n: &usize| self.sources[*n].fixed.is_none() && wanted(&self.sources[*n]);
        (0..self.sources.len()).filter(is_wanted).collect()
    }

    pub(super) fn allows(&self, input: usize, value: i64) -> bool {
        let Source { range, stored, .. } = self.sources[input];
        range.is_none_or(|(low, high)| (low..=high).contains(&(value as f64)))
            && stored.round(value.into()).as_f64() == value as f64
    }

    /// Nothing, if the ranges leave no room for what the pattern is about.
    pub(super) fn case(&self, shape: &Rc<Shape>, plan: &Plan, seed: u64) -> Option<Case> {
        let mut random = Rng::with_seed(seed);
        let mut floats = self.float_inputs();
        if plan.pattern.is_about_non_finite() {
            floats.retain(|&n| self.sources[n].range.is_none_or(|it| (it.1 - it.0).is_infinite()));
        }
        let marked = plan.marked.or_else(|| random.choice(floats));
        let input = |(n, source): (usize, &Source)| {
            let (ty, count) = (source.stored.value_type(), shape.extents[n].iter().product());
            let special = plan.scalars.iter().find(|scalar| scalar.0 == n);
            let mut values: Vec<Value> = match (source.fixed, special) {
                (Some(values), _) => values.iter().copied().cycle().take(count).collect(),
                (_, Some(&(_, value))) => vec![value.into()],
                _ => {
                    let plain = plan.pattern.marks() && ty.is_float() && marked != Some(n);
                    let pattern = if plain { Pattern::Shuffled } else { plan.pattern };
                    self.rows(n, pattern, shape, &mut random)
                }
            };
            if matches!(plan.layout, Layout::Gaps(Strides::Zero(arrays), _) if arrays.has(n)) {
                values = vec![values[count - 1]; count];
            }
            source.input(values)
        };
        let inputs = self.sources.iter().enumerate().map(input).collect();
        let Plan { pattern, layout, .. } = *plan;
        let special = !plan.scalars.is_empty();
        let case = Case { shape: Rc::clone(shape), pattern, layout, seed, special, inputs };
        (shape.empty || !pattern.is_about_non_finite() || !case.is_finite()).then_some(case)
    }

    fn rows(&self, input: usize, pattern: Pattern, shape: &Shape, random: &mut Rng) -> Vec<Value> {
        let Source { stored, range, is_mask, is_scalar, .. } = self.sources[input];
        let (extents, count) = (&shape.extents[input], shape.extents[input].iter().product());
        let length = extents.iter().copied().rfind(|extent| *extent > 1).unwrap_or(1);
        let shift = input as f64 / self.sources.len().next_power_of_two() as f64;
        let setting = Setting { stored, length, count, shift, range, is_mask, is_scalar };
        (0..count / length).flat_map(|_| pattern.row(setting, random)).collect()
    }
}
