//! The kernel's parameters and inputs, as the values of the function's arguments.

use super::arrays::{copy, stored};
use super::value::{Axis, Number, Value, View};
use super::{Lowering, Outcome, error};
use crate::shorthand::Shorthand;
use crate::signature::extent_name;
use crate::{Argument, Kind, Param, Signature, limits};
use foldwork_ir::{Arena, BufferId, CompareOp, Expr, ExprId, Requirement, Role, Type, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// Without a call in hand, a check is left out if it would pass with these for every extent, and
/// for every integer.
const TYPICAL_EXTENT: i64 = 1024;
const TYPICAL_VALUE: i64 = 4;

#[derive(Default)]
pub(super) struct Arguments {
    params: Vec<(Param, VarId)>,
    /// By the argument's place.
    pub(super) arrays: BTreeMap<usize, Array>,
    /// The places of those that own memory which is stored to.
    pub(super) written: BTreeSet<usize>,
    in_step: Vec<[ExprId; 2]>,
}

pub(super) struct Array {
    pub(super) view: View,
    /// The argument's own, if it shares none.
    pub(super) memory: Option<BufferId>,
    /// What fills the memory, if it is written to and not given in place.
    pub(super) input: Option<BufferId>,
}

impl Arguments {
    /// The argument whose memory a buffer is.
    pub(super) fn owner(&self, buffer: BufferId) -> Option<usize> {
        self.arrays.iter().find(|(_, array)| array.memory == Some(buffer)).map(|(&place, _)| place)
    }

    pub(super) fn walk_in_step(&mut self, a: ExprId, b: ExprId) {
        self.in_step.push([a, b]);
    }

    /// The parameters, and the pairs of extents that are zipped, or of which one indexes the other.
    pub(super) fn finish(
        mut self,
        arena: &Arena,
        requires: &[Requirement],
    ) -> (Vec<VarId>, Vec<[usize; 2]>) {
        for requirement in requires {
            if let Expr::Compare(CompareOp::Le, a, b) = arena[requirement.condition] {
                self.in_step.push([a, b]);
            }
        }
        let place = |id| {
            self.params.iter().position(|&(param, var)| {
                matches!(param, Param::Extent(..)) && arena.as_var(id) == Some(var)
            })
        };
        let pairs =
            self.in_step.iter().filter_map(|&[a, b]| Some([place(a)?, place(b)?])).collect();
        let distinct: BTreeSet<VarId> = self.params.into_iter().map(|(_, var)| var).collect();
        (distinct.into_iter().collect(), pairs)
    }
}

impl Lowering<'_> {
    pub(super) fn take_arguments(&mut self, signature: &Signature) -> Outcome<Vec<Value>> {
        self.bounds.assumptions.is_for_a_call = self.options.params.is_some();
        for (n, param) in signature.params().into_iter().enumerate() {
            let is_extent = matches!(param, Param::Extent(..) | Param::Memory(_));
            let typical = if is_extent { TYPICAL_EXTENT } else { TYPICAL_VALUE };
            if let Some(&first) = self.options.ties.get(n).filter(|&&first| first < n) {
                self.arguments.params.push((param, self.arguments.params[first].1));
                continue;
            }
            let id = self.declare(param, signature);
            self.bounds.assumptions.declare(
                id,
                self.options.params.map_or(typical, |values| values[n]),
                is_extent,
            );
        }
        if self.results.plan.has_capacity() {
            self.declare(Param::Capacity, signature);
        }
        signature
            .0
            .iter()
            .enumerate()
            .map(|(place, &argument)| self.argument(place, argument))
            .collect()
    }

    fn declare(&mut self, param: Param, signature: &Signature) -> ExprId {
        let name = |place: usize| &self.module.syntax().parameters[place].name;
        let extents = signature.params().into_iter().enumerate().filter(|(n, param)| {
            matches!(param, Param::Extent(..))
                && self.options.ties.get(*n).is_none_or(|first| first == n)
        });
        let has_one_size = extents.count() == 1 && self.module.parameters().all(|name| name != "N");
        let name = match param {
            Param::Extent(..) if has_one_size => "N".into(),
            Param::Value(place) => name(place).clone(),
            Param::Extent(place, _)
                if matches!(signature.0[place], Argument::Array { rank: 1, .. }) =>
            {
                format!("{}_len", name(place))
            }
            Param::Extent(place, axis) => extent_name(name(place), axis),
            Param::Memory(place) => format!("{}_memory", name(place)),
            Param::Offset(place) => format!("{}_offset", name(place)),
            Param::Stride(place, axis) => format!("{}_stride{axis}", name(place)),
            Param::Capacity => "capacity".into(),
        };
        let var = self.arena.new_var(name, Type::I64);
        self.arguments.params.push((param, var));
        self.arena.var(var)
    }

    pub(super) fn param(&mut self, param: Param) -> ExprId {
        let found = self.arguments.params.iter().find(|(known, _)| *known == param);
        self.arena.var(found.expect("the signature lists each parameter").1)
    }

    fn argument(&mut self, place: usize, argument: Argument) -> Outcome<Value> {
        let parameter = &self.module.syntax().parameters[place];
        Ok(match argument {
            Argument::Default => self.default(self.module.entry, place, parameter.span)?,
            Argument::None => Value::None,
            Argument::Number(kind) if kind.is_float() => {
                let kind = if kind.is_weak { self.float() } else { kind };
                let (input, first) = (
                    self.arena.new_buffer(&parameter.name, kind.dtype, Vec::new(), Role::Input),
                    self.arena.i64(0),
                );
                Number { id: self.arena.load(input, first), kind }.into()
            }
            Argument::Number(kind) => {
                Number { id: self.param(Param::Value(place)), kind: Kind::INT }
                    .convert(&mut self.arena, kind)
                    .into()
            }
            Argument::Array { rank, .. } | Argument::Window { rank, .. }
                if !(1..=limits::RANK).contains(&rank) =>
            {
                return error(
                    parameter.span,
                    format!("`{}` has {rank} axes: the limit is {}", parameter.name, limits::RANK),
                );
            }
            Argument::Array { dtype, rank } => {
                let shape: Vec<ExprId> =
                    (0..rank).map(|axis| self.param(Param::Extent(place, axis))).collect();
                Value::Array(self.memory(place, dtype, &shape))
            }
            Argument::Window { dtype, rank, memory } => {
                Value::Array(self.window(place, dtype, rank, memory))
            }
        })
    }

    fn memory(&mut self, place: usize, dtype: Type, shape: &[ExprId]) -> View {
        let (name, is_written) = (
            &self.module.syntax().parameters[place].name,
            self.results.plan.written.contains(&place),
        );
        let mut buffer = |role| self.arena.new_buffer(name, stored(dtype), shape.to_vec(), role);
        let input = (is_written && !self.options.in_place).then(|| buffer(Role::Input));
        let memory = buffer(if is_written { Role::Temp } else { Role::Input });
        let view = View::whole(&mut self.arena, memory, dtype, shape);
        if let Some(input) = input {
            let given = View::whole(&mut self.arena, input, dtype, shape);
            copy(&mut self.builder(), &given, &view);
        }
        self.arguments
            .arrays
            .insert(place, Array { view: view.clone(), memory: Some(memory), input });
        view
    }

    fn window(&mut self, place: usize, dtype: Type, rank: usize, owner: usize) -> View {
        if place == owner {
            let length = self.param(Param::Memory(place));
            self.memory(place, dtype, &[length]);
        }
        let mut axis = |axis| Axis {
            along: 0,
            step: self.param(Param::Stride(place, axis)),
            length: self.param(Param::Extent(place, axis)),
        };
        let axes = (0..rank).map(&mut axis).collect();
        let view = View {
            axes,
            base: vec![self.param(Param::Offset(place))],
            ..self.arguments.arrays[&owner].view.clone()
        };
        self.arguments
            .arrays
            .entry(place)
            .or_insert(Array { view: view.clone(), memory: None, input: None })
            .view = view.clone();
        view
    }

    /// Notes a store. True if the caller can see it.
    pub(super) fn note_written(&mut self, view: &View) -> bool {
        let owners: Vec<usize> =
            view.buffers.iter().filter_map(|&buffer| self.arguments.owner(buffer)).collect();
        self.arguments.written.extend(&owners);
        !owners.is_empty()
    }
}
