//! Lowers a graph to loops and folds.
//!
//! A value is lazy until something needs it: an output, a write, or a loop (`statements`). Then all
//! the lazy values that it depends on are planned together (`plan`), and fused (`elements`).

mod elements;
mod fma;
mod index;
mod plan;
mod scalar;
mod statements;
mod uses;

use crate::Lowered;
use crate::graph::{Graph, Node};
use foldwork_ir::{Block, BufferId, ExprId, Kernel, Order, Role, State, Stmt};
use index::Point;
use plan::Level;
use std::collections::{BTreeSet, HashMap};

pub(crate) fn lower(graph: &Graph, order: Option<Order>) -> Lowered {
    let mut lowering = Lowering {
        graph,
        kernel: Kernel::new(&graph.name),
        order,
        regroups: false,
        last_uses: uses::last_uses(graph),
        unsigned: graph.unsigned_values(),
        now: 0,
        lazy: BTreeSet::new(),
        buffers: HashMap::new(),
        scalars: HashMap::new(),
        homes: HashMap::new(),
        states: HashMap::new(),
        elements: HashMap::new(),
        bodies: HashMap::new(),
    };
    let outputs = lowering.declare();
    lowering.statements(0..graph.values.len());
    lowering.finish(&outputs);
    let Lowering { mut kernel, mut bodies, regroups, last_uses, .. } = lowering;
    kernel.body = bodies.remove(&Level::default()).unwrap_or_default();
    let inputs =
        || graph.values.iter().zip(&last_uses).filter(|it| matches!(it.0.node, Node::Input));
    let outputs = graph.outputs.iter().map(|output| (&output.name, &graph.values[output.value]));
    let arrays = inputs().map(|(input, _)| (&input.name, input)).chain(outputs);
    let unread = inputs().filter(|(input, last)| input.ty.is_array() && last.is_none());
    Lowered {
        kernel,
        order: order.unwrap_or(if regroups { Order::Any } else { Order::Sequential }),
        stored: arrays
            .filter_map(|(name, it)| Some((name.clone(), it.ty.element.half_format()?)))
            .collect(),
        unread: unread.map(|(input, _)| input.name.clone()).collect(),
    }
}

struct Lowering<'g> {
    graph: &'g Graph,
    kernel: Kernel,
    order: Option<Order>,
    regroups: bool,
    last_uses: Vec<Option<usize>>,
    unsigned: Vec<bool>,
    /// The position of the value in hand.
    now: usize,
    /// The values before it that may still have to be computed.
    lazy: BTreeSet<usize>,
    /// Where a value lies in memory, if it does.
    buffers: HashMap<usize, BufferId>,
    /// The values without dimensions that have been computed.
    scalars: HashMap<usize, ExprId>,
    /// The output in which a value is to lie, once it is stored.
    homes: HashMap<usize, BufferId>,
    /// For each carried value without dimensions.
    states: HashMap<usize, State>,
    /// The elements of the lazy values, in the plan in hand.
    elements: HashMap<(usize, Point), ExprId>,
    bodies: HashMap<Level, Block>,
}

impl Lowering<'_> {
    /// Gives the outputs.
    fn declare(&mut self) -> Vec<BufferId> {
        let graph = self.graph;
        for (id, value) in graph.values.iter().enumerate() {
            if matches!(value.node, Node::Input) {
                let buffer = self.new_buffer(id, &value.name, Role::Input);
                self.buffers.insert(id, buffer);
            }
        }
        let output = |output: &crate::graph::Output| {
            let buffer = self.new_buffer(output.value, &output.name, Role::Output);
            self.homes.entry(self.first_state_of(output.value)).or_insert(buffer);
            buffer
        };
        graph.outputs.iter().map(output).collect()
    }

    /// The value that writes and loops turn, in place, into this one.
    fn first_state_of(&self, mut id: usize) -> usize {
        let values = &self.graph.values;
        let is_updated = |id: usize| matches!(values[id].node, Node::Write(_) | Node::Final(_));
        loop {
            id = match (&values[id].node, &values[id].operands[..]) {
                (&Node::Final(carried), _) => carried,
                (Node::Write(_) | Node::Carried, &[before, ..])
                    if is_updated(before) && self.last_uses[before] == Some(id) =>
                {
                    before
                }
                _ => return id,
            };
        }
    }

    fn finish(&mut self, buffers: &[BufferId]) {
        self.now = uses::THE_END;
        let values: Vec<usize> = self.graph.outputs.iter().map(|output| output.value).collect();
        self.store_all(&values);
        for (&value, &buffer) in values.iter().zip(buffers) {
            if self.buffers.get(&value) != Some(&buffer) {
                self.copy_into(buffer, value, &[]);
            }
        }
    }

    fn new_buffer(&mut self, id: usize, name: &str, role: Role) -> BufferId {
        let (arena, ty) = (&mut self.kernel.arena, &self.graph.values[id].ty);
        let shape = ty.dims.iter().map(|dim| index::extent(arena, &[*dim])).collect();
        let stored = scalar::stored_type(ty.element);
        let is_unsigned = role == Role::Output && self.unsigned[id];
        arena.new_buffer(name, if is_unsigned { stored.unsigned() } else { stored }, shape, role)
    }

    /// Memory for a value that is about to be stored.
    fn allocate(&mut self, id: usize) -> BufferId {
        self.homes.remove(&id).unwrap_or_else(|| {
            let buffer = self.new_buffer(id, &self.graph.values[id].name, Role::Temp);
            self.push(Stmt::Alloc(buffer));
            buffer
        })
    }

    fn body(&mut self, level: Level) -> &mut Block {
        self.bodies.entry(level).or_default()
    }

    /// Appends to the block of the function, or of the loop in hand.
    fn push(&mut self, stmt: Stmt) {
        self.body(Level::default()).push(stmt);
    }

    fn is_computed(&self, id: usize) -> bool {
        self.buffers.contains_key(&id)
            || self.scalars.contains_key(&id)
            || matches!(self.graph.values[id].node, Node::Constant(_))
    }

    fn is_needed_later(&self, id: usize) -> bool {
        self.last_uses[id] > Some(self.now)
    }
}
