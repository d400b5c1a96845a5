//! The function's result, and the arguments that it writes to, as the kernel's outputs.

use super::arrays::{copy, stored};
use super::value::{Axis, Value, View};
use super::{Lowering, Outcome, error};
use crate::shorthand::Shorthand;
use crate::{Delivery, Kind, Output, Param, Returned};
use foldwork_diagnostic::Span;
use foldwork_ir::{BufferId, Expr, Role, Stmt, Type, each_stmt_mut};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What a lowering must know from its start, and only an earlier one can tell.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Plan {
    /// The places of the arguments whose memory is stored to.
    pub(super) written: BTreeSet<usize>,
    /// By their numbers, the array results that each `return` must copy, and whether their shapes
    /// depend on the data.
    copied: BTreeMap<usize, bool>,
    /// Those of them that need no copy after all: each is the first rows of an array, which can be the output.
    prefixes: BTreeSet<usize>,
}

impl Plan {
    pub(super) fn like(outputs: &[Output]) -> Plan {
        let written = outputs.iter().filter_map(|output| {
            if let Delivery::Written(place) = output.delivery { Some(place) } else { None }
        });
        let copied = outputs
            .iter()
            .filter_map(|output| Some((output.copied?, output.delivery == Delivery::Measured)));
        Plan { written: written.collect(), copied: copied.collect(), prefixes: BTreeSet::new() }
    }

    pub(super) fn has_capacity(&self) -> bool {
        self.copied.values().any(|&is_measured| is_measured)
    }
}

#[derive(Default)]
pub(super) struct Results {
    pub(super) plan: Plan,
    /// Each array of each `return`, with its number among the results.
    pub(super) returned: Vec<(usize, View)>,
    /// The number of loops around each allocation.
    pub(super) allocated: HashMap<BufferId, usize>,
    pub(super) sites: HashMap<BufferId, super::rotation::Site>,
    /// The variable that each call's value goes to.
    pub(super) names: HashMap<Span, String>,
    /// What the copied results go to: the elements, and if they are measured, the extents.
    copies: BTreeMap<usize, (BufferId, Option<BufferId>)>,
    /// Those two for each that is measured, once they are outputs.
    pub(super) measured: Vec<[BufferId; 2]>,
}

/// The outputs as they are made.
#[derive(Default)]
struct Outputs {
    all: Vec<Output>,
    /// The output that each buffer of the function's has become, and its place.
    moved: HashMap<BufferId, (BufferId, usize)>,
    results: usize,
}

impl Results {
    pub(super) fn new(plan: Plan) -> Results {
        Results { plan, ..Results::default() }
    }

    fn views(&self, number: usize) -> impl Iterator<Item = &View> {
        self.returned.iter().filter(move |(known, _)| *known == number).map(|(_, view)| view)
    }
}

impl Lowering<'_> {
    /// Deals with the arrays of one `return`, so that only numbers flow on from it.
    pub(super) fn hand_over(&mut self, result: Value, span: Span) -> Outcome<Value> {
        self.hand_over_part(result, &mut 0, span)
    }

    fn hand_over_part(&mut self, result: Value, count: &mut usize, span: Span) -> Outcome<Value> {
        let number = *count;
        *count += usize::from(matches!(result, Value::Number(_) | Value::Array(_)));
        match result {
            Value::Number(_) | Value::None => Ok(result),
            Value::Tuple(items) => items
                .into_iter()
                .map(|item| self.hand_over_part(item, count, span))
                .collect::<Outcome<_>>()
                .map(Value::Tuple),
            Value::Array(view) => {
                if let Some(other) = self
                    .results
                    .views(number)
                    .find(|other| (other.dtype, other.axes.len()) != (view.dtype, view.axes.len()))
                {
                    let [this, other] =
                        [&view, other].map(|view| Value::Array(view.clone()).describe());
                    return error(
                        span,
                        format!("this returns {this}, where another `return` gives {other}"),
                    );
                }
                if let Some(&is_measured) = self.results.plan.copied.get(&number) {
                    self.copy_out(number, &view, is_measured);
                }
                self.results.returned.push((number, view));
                Ok(Value::Delivered(number))
            }
            other => error(
                span,
                format!(
                    "a result must be a number, an array or a tuple of them, not {}",
                    other.describe()
                ),
            ),
        }
    }

    fn copy_out(&mut self, number: usize, view: &View, is_measured: bool) {
        let (shape, rank) = (view.shape(), self.arena.i64(view.axes.len() as i64));
        let room = if is_measured {
            vec![self.param(Param::Capacity)]
        } else {
            shape.iter().map(|&extent| self.on_entry(extent)).collect()
        };
        let is_prefix = self.results.plan.prefixes.contains(&number);
        let (elements, extents) = *self.results.copies.entry(number).or_insert_with(|| {
            let elements = match is_prefix {
                true => view.buffers[0],
                false => {
                    self.arena.new_buffer("result", stored(view.dtype), room.clone(), Role::Temp)
                }
            };
            (
                elements,
                is_measured
                    .then(|| self.arena.new_buffer("extents", Type::I64, vec![rank], Role::Temp)),
            )
        });
        for (axis, &length) in (0..).zip(&shape) {
            let index = self.arena.i64(axis);
            extents.into_iter().for_each(|extents| self.builder().store(extents, index, length));
        }
        if is_prefix {
            return;
        }
        let mut target = View::whole(&mut self.arena, elements, view.dtype, &room);
        let mut fits = self.is_faultless();
        if is_measured {
            let mut size = self.arena.i64(1);
            target.axes.clear();
            for &length in shape.iter().rev() {
                target.axes.insert(0, Axis { along: 0, step: size, length });
                size = self.arena.mul(size, length);
            }
            let has_room = self.arena.at_most(size, room[0]);
            fits = self.arena.and(fits, has_room);
        }
        let (then, ()) = self.builder().nested(|inner| copy(inner, view, &target));
        match self.arena.truth(fits) {
            Some(true) => self.block.extend(then),
            _ => self.block.push(Stmt::when(fits, then)),
        }
    }

    pub(super) fn revised_plan(&mut self) -> Plan {
        let mut plan = self.results.plan.clone();
        plan.written.extend(&self.arguments.written);
        for (number, first) in self.results.returned.clone() {
            let is_whole = self
                .whole_argument(&first)
                .is_some_and(|place| plan.written.contains(&self.owner_of(place)))
                || self.is_whole_allocation(&first);
            if !is_whole
                || self.results.views(number).any(|view| {
                    view.buffers != first.buffers
                        || view.base != first.base
                        || view.axes != first.axes
                })
            {
                let is_sized = first.shape().into_iter().all(|extent| self.is_fixed(extent))
                    && self.results.views(number).all(|view| view.shape() == first.shape());
                *plan.copied.entry(number).or_default() |= !is_sized;
            }
        }
        let measured =
            plan.copied.iter().filter(|(_, is_measured)| **is_measured).map(|(&number, _)| number);
        plan.prefixes = measured.filter(|&number| self.is_prefix(number)).collect();
        plan
    }

    /// Whether each `return` gives the first rows of one array for this result, and for no other.
    fn is_prefix(&mut self, number: usize) -> bool {
        let Some(buffer) = self.results.views(number).next().map(|view| view.buffers[0]) else {
            return false;
        };
        self.results.returned.clone().into_iter().all(|(other, mut view)| {
            if other != number || view.buffers != [buffer] {
                return other != number && !view.buffers.contains(&buffer);
            }
            view.axes[0].length = self.arena[buffer].shape[0];
            self.is_whole_allocation(&view)
        })
    }

    fn owner_of(&self, place: usize) -> usize {
        self.arguments.owner(self.arguments.arrays[&place].view.buffers[0]).unwrap_or(place)
    }

    fn whole_argument(&self, view: &View) -> Option<usize> {
        let is_it = |whole: &View| {
            (&whole.buffers, &whole.base, &whole.axes) == (&view.buffers, &view.base, &view.axes)
        };
        self.arguments.arrays.iter().find(|(_, array)| is_it(&array.view)).map(|(&place, _)| place)
    }

    fn is_whole_allocation(&mut self, view: &View) -> bool {
        let [buffer] = view.buffers[..] else { return false };
        let shape = self.arena[buffer].shape.clone();
        let whole = View::whole(&mut self.arena, buffer, view.dtype, &shape);
        self.results.allocated.get(&buffer) == Some(&0)
            && (whole.base, whole.axes) == (view.base.clone(), view.axes.clone())
            && shape.into_iter().all(|extent| self.is_fixed(extent))
    }

    /// Makes the outputs. With them come the pairs of an output and the input that it may replace.
    pub(super) fn deliver(
        &mut self,
        result: Value,
    ) -> (Vec<Output>, Returned, Vec<(BufferId, BufferId)>) {
        let mut outputs = Outputs::default();
        let returned = self.deliver_part(result, &[], &mut outputs);
        let mut in_place = Vec::new();
        for place in self.results.plan.written.clone() {
            self.deliver_argument(place, &mut outputs);
            let array = &self.arguments.arrays[&place];
            in_place
                .extend(array.input.map(|input| (outputs.moved[&array.view.buffers[0]].0, input)));
        }
        for (elements, extents) in self.results.copies.clone().into_values() {
            if let Some((extents, &(output, place))) = extents.zip(outputs.moved.get(&elements)) {
                let (name, shape) = (
                    format!("{}_shape", outputs.all[place].name),
                    self.arena[extents].shape.clone(),
                );
                let measure = self.arena.new_buffer(name, Type::I64, shape, Role::Output);
                outputs.moved.insert(extents, (measure, place));
                self.results.measured.push([output, measure]);
            }
        }
        self.move_buffers(&outputs.moved);
        (outputs.all, returned, in_place)
    }

    fn deliver_part(&mut self, result: Value, path: &[usize], outputs: &mut Outputs) -> Returned {
        let name = self.module.result_name(path, outputs.results);
        outputs.results += usize::from(matches!(result, Value::Number(_) | Value::Delivered(_)));
        match result {
            Value::Tuple(items) => Returned::Tuple(
                items
                    .into_iter()
                    .enumerate()
                    .map(|(n, item)| self.deliver_part(item, &[path, &[n]].concat(), outputs))
                    .collect(),
            ),
            Value::Number(number) => {
                let (ty, first) = (stored(number.kind.computed()), self.arena.i64(0));
                let (buffer, value) = (
                    self.arena.new_buffer("result", ty, Vec::new(), Role::Temp),
                    self.arena.cast(ty, number.id),
                );
                self.builder().store(buffer, first, value);
                let kind = Kind { dtype: number.kind.computed(), ..number.kind };
                Returned::Output(self.output(
                    buffer,
                    Output { name, kind, rank: 0, delivery: Delivery::Sized, copied: None },
                    outputs,
                ))
            }
            Value::Delivered(number) => {
                let view = self.results.views(number).next().expect("a `return` gave it").clone();
                let (copy, argument) =
                    (self.results.copies.get(&number).copied(), self.whole_argument(&view));
                if let (None, Some(place)) = (copy, argument) {
                    return Returned::Argument(
                        place,
                        self.deliver_argument(self.owner_of(place), outputs),
                    );
                }
                let (buffer, extents) = copy.unwrap_or((view.buffers[0], None));
                let delivery = if extents.is_some() { Delivery::Measured } else { Delivery::Sized };
                let output = self.output(
                    buffer,
                    Output {
                        name,
                        kind: Kind::strong(view.dtype),
                        rank: view.axes.len(),
                        delivery,
                        copied: copy.map(|_| number),
                    },
                    outputs,
                );
                match argument.filter(|_| {
                    self.results.views(number).all(|other| self.whole_argument(other) == argument)
                }) {
                    Some(place) => Returned::Argument(place, output),
                    None => Returned::Output(output),
                }
            }
            _ => Returned::None,
        }
    }

    fn deliver_argument(&mut self, place: usize, outputs: &mut Outputs) -> usize {
        let (name, view) = (
            self.module.syntax().parameters[place].name.clone(),
            &self.arguments.arrays[&place].view,
        );
        let (buffer, kind) = (view.buffers[0], Kind::strong(view.dtype));
        self.output(
            buffer,
            Output {
                name,
                kind,
                rank: self.arena[buffer].shape.len(),
                delivery: Delivery::Written(place),
                copied: None,
            },
            outputs,
        )
    }

    /// The place of the output that a buffer becomes.
    fn output(&mut self, buffer: BufferId, mut output: Output, outputs: &mut Outputs) -> usize {
        if let Some(&(_, place)) = outputs.moved.get(&buffer) {
            return place;
        }
        while outputs.all.iter().any(|other| other.name == output.name) {
            output.name.push('_');
        }
        let (ty, shape) = (self.arena[buffer].ty, self.arena[buffer].shape.clone());
        outputs.moved.insert(
            buffer,
            (self.arena.new_buffer(&output.name, ty, shape, Role::Output), outputs.all.len()),
        );
        outputs.all.push(output);
        outputs.all.len() - 1
    }

    fn move_buffers(&mut self, moved: &HashMap<BufferId, (BufferId, usize)>) {
        let is_kept =
            |stmt: &Stmt| !matches!(stmt, Stmt::Alloc(buffer) if moved.contains_key(buffer));
        self.block.retain(is_kept);
        each_stmt_mut(&mut self.block, &mut |stmt| {
            stmt.blocks_mut().into_iter().for_each(|block| block.retain(is_kept));
            if let Stmt::Store { buffer, .. } = stmt {
                *buffer = moved.get(buffer).map_or(*buffer, |to| to.0);
            }
        });
        self.arena.rewrite_block(&mut self.block, &mut HashMap::new(), &mut |arena, expr| {
            let Expr::Load(buffer, index) = expr else { return None };
            Some(arena.load(moved.get(&buffer)?.0, index))
        });
    }
}
