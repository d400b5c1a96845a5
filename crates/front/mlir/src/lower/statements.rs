//! Loops, writes and prints, which happen in the order of the text.
//!
//! A write goes in place if nothing needs the old value. Lazy values that would read the old one
//! are stored first.

use super::plan::{Level, SINK};
use super::{Lowering, index};
use crate::graph::{Axis, Node};
use crate::types::Dim;
use foldwork_ir::{BufferId, ExprId, Fold, Formula, Order, Range, State, Stmt, Type};
use std::collections::HashSet;

impl Lowering<'_> {
    pub(super) fn statements(&mut self, mut ids: std::ops::Range<usize>) {
        let mut carried = Vec::new();
        while let Some(id) = ids.next() {
            let value = &self.graph.values[id];
            self.now = id;
            match &value.node {
                _ if self.last_uses[id].is_none() => {}
                Node::Input | Node::Constant(_) | Node::End => {}
                Node::Write(axes) => self.write(id, axes),
                Node::Carried => {
                    self.carry(id);
                    carried.push(id);
                }
                &Node::Loop { end } => {
                    self.run_loop(id, end, &std::mem::take(&mut carried));
                    ids.start = end;
                }
                &Node::Assign(carried) => self.assign(carried, value.operands[0]),
                Node::Final(carried) => match self.states.get(carried) {
                    Some(state) => _ = self.scalars.insert(id, self.kernel.arena.var(state.result)),
                    None => _ = self.buffers.insert(id, self.buffers[carried]),
                },
                Node::Print => {
                    let counters = self.scalars_of(&value.operands[1..]);
                    let buffer = self.allocate(id);
                    self.copy_into(buffer, value.operands[0], &counters);
                    self.buffers.insert(id, buffer);
                }
                node => {
                    if let Node::Read(_) = node {
                        self.scalars_of(&value.operands[1..]);
                    }
                    self.lazy.insert(id);
                }
            }
        }
    }

    fn carry(&mut self, id: usize) {
        let value = &self.graph.values[id];
        if !value.ty.dims.is_empty() {
            self.take_over(id);
            return;
        }
        let seed = self.scalar(value.operands[0]);
        let state = State::new(&mut self.kernel.arena, &format!("%{}", value.name), seed);
        self.kernel.arena.set_span(state.var, value.span);
        self.scalars.insert(id, state.next);
        self.states.insert(id, state);
    }

    fn run_loop(&mut self, id: usize, end: usize, carried: &[usize]) {
        let count = self.scalar(self.graph.values[id].operands[0]);
        self.settle(|this, value| !this.is_cheap(value));
        let arena = &mut self.kernel.arena;
        let range = Range {
            index: arena.new_var("tile", Type::I64),
            start: index::constant(arena, 0),
            end: count,
        };
        self.scalars.insert(id, arena.var(range.index));
        let outer = std::mem::take(self.body(Level::default()));
        let (lazy, buffers, scalars) =
            (self.lazy.clone(), self.buffers.clone(), self.scalars.clone());
        self.statements(id + 1..end);
        let body = std::mem::replace(self.body(Level::default()), outer);
        // All that the body computed is out of scope, but for what it printed.
        let values = &self.graph.values;
        self.buffers
            .retain(|id, _| buffers.contains_key(id) || matches!(values[*id].node, Node::Print));
        (self.lazy, self.scalars) = (lazy, scalars);
        let states: Vec<State> =
            carried.iter().filter_map(|it| self.states.get(it).copied()).collect();
        if !states.is_empty() || !body.is_empty() {
            self.push(Stmt::Fold(Fold::new(
                range,
                states,
                body,
                self.order.unwrap_or(Order::Sequential),
            )));
        }
    }

    fn assign(&mut self, carried: usize, copy: usize) {
        if self.states.contains_key(&carried) {
            let next = self.scalar(copy);
            self.states.entry(carried).and_modify(|state| state.next = next);
            return;
        }
        let (buffer, value) = (self.buffers[&carried], &self.graph.values[copy]);
        if self.buffers.get(&value.operands[0]) != Some(&buffer) {
            self.settle_readers(buffer);
            self.copy_into(buffer, copy, &[]);
        }
    }

    fn write(&mut self, id: usize, axes: &[Axis]) {
        let value = &self.graph.values[id];
        let (starts, buffer) = (self.scalars_of(&value.operands[3..]), self.take_over(id));
        let dims = &self.graph.values[value.operands[2]].ty.dims;
        self.scatter(buffer, dims, &value.operands[1..3], |this, point, elements| {
            let arena = &mut this.kernel.arena;
            let (point, inside) = index::follow(arena, axes, &starts, point, &value.ty.dims);
            let formula = Formula::new(arena);
            let active = (formula.term(elements[1]) & formula.term(inside)).id;
            (index::element(arena, buffer, &point, &value.ty.dims), active)
        });
    }

    /// Gives `id` memory of its own that holds its first operand.
    fn take_over(&mut self, id: usize) -> BufferId {
        let before = self.graph.values[id].operands[0];
        let spent = self.buffers.get(&before).copied().filter(|&buffer| {
            self.kernel.arena[buffer].is_writable()
                && !self.is_needed_later(before)
                && !self.homes.contains_key(&id)
        });
        let buffer = spent.unwrap_or_else(|| self.allocate(id));
        match spent {
            Some(_) => self.settle_readers(buffer),
            None => self.copy_into(buffer, before, &[]),
        }
        self.buffers.insert(id, buffer);
        buffer
    }

    /// Stores a value at the coordinates that start with `leading`.
    pub(super) fn copy_into(&mut self, buffer: BufferId, id: usize, leading: &[ExprId]) {
        let dims = &self.graph.values[id].ty.dims;
        self.scatter(buffer, dims, &[id], |this, point, _| {
            let arena = &mut this.kernel.arena;
            (arena.position(buffer, &[leading, point].concat()), arena.constant(true))
        });
    }

    /// Stores each element of `sources[0]`. From a point and the sources' elements, `place` gives
    /// the position and whether to store.
    fn scatter(
        &mut self,
        buffer: BufferId,
        dims: &[Dim],
        sources: &[usize],
        place: impl Fn(&mut Self, &[ExprId], &[ExprId]) -> (ExprId, ExprId),
    ) {
        let (mut sink, mut elements) = self.evaluate(&[], dims, sources);
        let (mut position, mut active) = place(self, &sink.point, &elements);
        if !sink.loops.is_empty() && self.reads_elsewhere(buffer, position, &elements) {
            self.bodies.retain(|level, _| level.owner != SINK);
            self.store_all(sources);
            (sink, elements) = self.evaluate(&[], dims, sources);
            (position, active) = place(self, &sink.point, &elements);
        }
        let mut store = self.store(buffer, position, elements[0]);
        if self.kernel.arena.as_const(active) != Some(true.into()) {
            store = Stmt::when(active, vec![store]);
        }
        self.close_nest(SINK, &sink.loops, store);
    }

    /// Whether the nest in hand loads an element of `buffer` that another iteration may store.
    fn reads_elsewhere(&self, buffer: BufferId, position: ExprId, elements: &[ExprId]) -> bool {
        let arena = &self.kernel.arena;
        let bodies = self.bodies.iter().filter(|(level, _)| level.owner == SINK);
        let mut nodes: Vec<ExprId> = bodies.flat_map(|(_, body)| arena.nodes_in(body)).collect();
        nodes.extend(arena.nodes(elements.iter().copied()));
        arena.loads(&nodes).into_iter().any(|load| load.0 == buffer && load.1 != position)
    }

    fn settle_readers(&mut self, buffer: BufferId) {
        self.settle(|this, value| {
            this.sources(value).into_iter().any(|it| this.buffers.get(&it) == Some(&buffer))
        });
    }

    /// Computes the chosen lazy values, if they are needed later.
    fn settle(&mut self, chosen: impl Fn(&Self, usize) -> bool) {
        let mut lazy = std::mem::take(&mut self.lazy);
        lazy.retain(|&id| self.is_needed_later(id) && !self.is_computed(id));
        let due: Vec<usize> = lazy.iter().copied().filter(|&id| chosen(self, id)).collect();
        let (scalars, arrays): (Vec<usize>, Vec<usize>) =
            due.into_iter().partition(|&id| self.graph.values[id].ty.dims.is_empty());
        self.store_all(&arrays);
        self.scalars_of(&scalars);
        lazy.retain(|&id| !self.is_computed(id));
        self.lazy = lazy;
    }

    /// The lazy values that it depends on, with itself and the computed values at which they end.
    fn sources(&self, id: usize) -> HashSet<usize> {
        let (mut found, mut pending) = (HashSet::new(), vec![id]);
        while let Some(id) = pending.pop() {
            if found.insert(id) && !self.is_computed(id) {
                pending.extend(&self.graph.values[id].operands);
            }
        }
        found
    }

    /// Whether it only moves elements that never change, so that storing it would gain nothing.
    pub(super) fn is_cheap(&self, mut id: usize) -> bool {
        loop {
            let value = &self.graph.values[id];
            match (self.buffers.get(&id), &value.node) {
                (Some(_), node) => return matches!(node, Node::Input | Node::Constant(_)),
                _ if self.is_computed(id) => return true,
                (_, Node::Broadcast | Node::Reshape | Node::Transpose(_) | Node::Read(_)) => {
                    id = value.operands[0]
                }
                _ => return false,
            }
        }
    }
}
