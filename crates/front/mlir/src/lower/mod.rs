//! Lowers a graph to loops and folds, following the plan from the operands forwards.

mod index;
mod plan;
mod scalar;

use crate::Lowered;
use crate::graph::{Graph, Node, Reduction, Value};
use crate::types::{Dim, Type as VectorType};
use foldwork_ir::{
    self as ir, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Parallel,
    Range, Role, State, Stmt,
};
use index::Point;
use plan::{Instance, Level, Plan};
use std::collections::{HashMap, HashSet};

pub(crate) fn lower(mut graph: Graph, order: Option<Order>) -> Lowered {
    copy_borrowed_results(&mut graph);
    let mut kernel = Kernel::new(&graph.name);
    let plans = plan::plan(&graph, &mut kernel.arena);
    let mut lowering = Lowering {
        graph: &graph,
        kernel,
        order,
        regroups: false,
        buffers: HashMap::new(),
        elements: HashMap::new(),
        bodies: HashMap::new(),
    };
    lowering.declare();
    plans.iter().enumerate().for_each(|(id, plan)| lowering.value(id, plan));
    let Lowering { mut kernel, mut bodies, regroups, .. } = lowering;
    kernel.body = bodies.remove(&Level::default()).unwrap_or_default();
    Lowered {
        kernel,
        order: order.unwrap_or(if regroups { Order::Any } else { Order::Sequential }),
    }
}

/// Makes each result a computed value of its own, which can then live in its output.
fn copy_borrowed_results(graph: &mut Graph) {
    let mut taken = HashSet::new();
    for result in &mut graph.results {
        let &Value { ref name, span, ref ty, ref node, .. } = &graph.values[*result];
        if matches!(node, Node::Input | Node::Constant(_)) || !taken.insert(*result) {
            let (name, ty, operands) = (name.clone(), ty.clone(), vec![*result]);
            *result = graph.values.len();
            graph.values.push(Value { name, span, ty, node: Node::Reshape, operands });
        }
    }
}

struct Lowering<'g> {
    graph: &'g Graph,
    kernel: Kernel,
    order: Option<Order>,
    regroups: bool,
    /// Where a value lies in memory, if it does.
    buffers: HashMap<usize, BufferId>,
    /// The elements of the values that do not.
    elements: HashMap<(usize, Point), ExprId>,
    bodies: HashMap<Level, Block>,
}

impl Lowering<'_> {
    fn declare(&mut self) {
        let values = &self.graph.values;
        for (id, value) in values.iter().enumerate() {
            if matches!(value.node, Node::Input) {
                self.buffer(id, &value.name, Role::Input);
            }
        }
        for (n, id) in self.graph.results.iter().enumerate() {
            self.buffer(*id, &format!("result{n}"), Role::Output);
        }
    }

    fn buffer(&mut self, id: usize, name: &str, role: Role) -> BufferId {
        let (arena, ty) = (&mut self.kernel.arena, &self.graph.values[id].ty);
        let shape = ty.dims.iter().map(|dim| index::extent(arena, &[*dim])).collect();
        let stored = scalar::stored_type(ty.element);
        let is_unsigned = role == Role::Output && self.graph.unsigned_values()[id];
        let stored = if is_unsigned { stored.unsigned() } else { stored };
        let buffer = arena.new_buffer(name, stored, shape, role);
        self.buffers.insert(id, buffer);
        buffer
    }

    fn value(&mut self, id: usize, plan: &Plan) {
        let value = &self.graph.values[id];
        let Some(nest) = &plan.nest else {
            for instance in &plan.instances {
                let element = self.compute(value, instance);
                self.elements.insert((id, instance.point.clone()), element);
            }
            return;
        };
        let buffer = self.buffers.get(&id).copied().unwrap_or_else(|| {
            let buffer = self.buffer(id, &value.name, Role::Temp);
            self.body(Level::default()).push(Stmt::Alloc(buffer));
            buffer
        });
        if matches!(value.node, Node::FromElements) {
            for (n, operand) in value.operands.iter().enumerate() {
                let (index, element) =
                    (self.kernel.arena.constant(n as i64), self.read(*operand, &[]));
                let store = self.store(buffer, index, element);
                self.body(Level::default()).push(store);
            }
            return;
        }
        let instance = &plan.instances[0];
        let element = self.compute(value, instance);
        let index = index::element(&mut self.kernel.arena, buffer, &instance.point, &value.ty.dims);
        let mut inner = self.store(buffer, index, element);
        for (n, range) in nest.iter().enumerate().rev() {
            let mut body =
                self.bodies.remove(&Level { owner: id, depth: n + 1 }).unwrap_or_default();
            body.push(inner);
            inner = Stmt::Parallel(Parallel { range: *range, body });
        }
        self.body(Level::default()).push(inner);
    }

    fn store(&mut self, buffer: BufferId, index: ExprId, element: ExprId) -> Stmt {
        let arena = &mut self.kernel.arena;
        Stmt::Store { buffer, index, value: arena.cast(arena[buffer].ty, element) }
    }

    fn body(&mut self, level: Level) -> &mut Block {
        self.bodies.entry(level).or_default()
    }

    /// An element of a value that has been lowered.
    fn read(&mut self, id: usize, point: &[ExprId]) -> ExprId {
        let Value { name, ty, node, .. } = &self.graph.values[id];
        let element_type = scalar::ir_type(ty.element);
        let buffer = match (self.buffers.get(&id), node) {
            (Some(buffer), _) => *buffer,
            (None, Node::Constant(bits)) if bits.len() == 1 => {
                return self.kernel.arena.constant(ir::Value::from_bits(element_type, bits[0]));
            }
            (None, Node::Constant(bits)) => {
                let entry =
                    |bits: &u64| ir::Value::from_bits(scalar::stored_type(ty.element), *bits);
                self.buffer(id, name, Role::Table(bits.iter().map(entry).collect()))
            }
            (None, _) => return self.elements[&(id, point.to_vec())],
        };
        let arena = &mut self.kernel.arena;
        let position = index::element(arena, buffer, point, &ty.dims);
        let loaded = arena.load(buffer, position);
        arena.cast(element_type, loaded)
    }

    fn compute(&mut self, value: &Value, instance: &Instance) -> ExprId {
        let reads = value.operands.iter().zip(&instance.reads);
        let operands: Vec<ExprId> = reads.map(|(id, point)| self.read(*id, point)).collect();
        let arena = &mut self.kernel.arena;
        match (&value.node, instance.fold) {
            (Node::Reduce(reduction), Some((range, level))) => {
                return self.fold(value, reduction, &operands, range, level);
            }
            (Node::Vscale, _) => return arena.make(Expr::VScale),
            (Node::CreateMask, _) => return below(arena, &instance.point, &operands),
            (Node::ConstantMask(sizes), _) => {
                let bounds = mask_bounds(arena, sizes, &value.ty);
                return below(arena, &instance.point, &bounds);
            }
            _ => {}
        }
        let formula = Formula::new(arena);
        let operand = |n: usize| formula.term(operands[n]);
        let element = value.ty.element;
        let term = match &value.node {
            Node::Unary(function) => scalar::unary(*function, operand(0)),
            Node::Binary(function) => scalar::binary(*function, (operand(0), operand(1)), element),
            Node::Convert { signed } => scalar::convert(operand(0), element, *signed),
            Node::Bitcast => operand(0).bitcast(scalar::ir_type(element)),
            Node::Compare(predicate) => scalar::compare(predicate, operand(0), operand(1)),
            Node::Select => operand(0).select(operand(1), operand(2)),
            Node::Insert(position) => {
                let pairs = instance.point.iter().zip(position);
                let same = pairs.map(|(at, wanted)| formula.term(*at).equals(*wanted as i64));
                same.fold(formula.constant(true), |all, one| all & one)
                    .select(operand(0), operand(1))
            }
            // The rest only move elements, which the plan's points have done.
            _ => operand(0),
        };
        term.id
    }

    /// Adds the fold to the body at `level`, and gives its result.
    fn fold(
        &mut self,
        value: &Value,
        reduction: &Reduction,
        operands: &[ExprId],
        range: Range,
        level: Level,
    ) -> ExprId {
        let (op, signed) = scalar::operation(reduction.combine);
        let arena = &mut self.kernel.arena;
        let source = scalar::number(Formula::new(arena).term(operands[0]), signed).id;
        let ty = arena.ty(source);
        let [var, result] = [(); 2].map(|()| arena.new_var(format!("%{}", value.name), ty));
        arena.set_span(var, value.span);
        let formula = Formula::new(arena);
        let no_nans = reduction.flags.nnan && ty.is_float();
        let idle = formula.constant(neutral(op, ty, no_nans));
        let mut term = formula.term(source);
        if reduction.masked {
            term = formula.term(operands[1]).select(term, idle);
        }
        let seed = match operands.get(1 + usize::from(reduction.masked)) {
            Some(accumulator) => scalar::number(formula.term(*accumulator), signed),
            // As in MLIR, although the identity of a float sum is -0.
            None if op == BinaryOp::Add => idle.like(0),
            None => idle,
        };
        let next = formula.var(var).binary(op, term).id;
        let state = State { var, seed: seed.id, next, result };
        let element = scalar::element(formula.var(result), value.ty.element).id;

        let rounds = ty.is_float() && matches!(op, BinaryOp::Add | BinaryOp::Mul);
        let regroups = rounds && reduction.flags.reassoc;
        self.regroups |= regroups;
        let order = self.order.unwrap_or(if regroups { Order::Any } else { Order::Sequential });
        let fold = Fold { no_nans, ..Fold::new(range, vec![state], Vec::new(), order) };
        self.body(level).push(Stmt::Fold(fold));
        element
    }
}

/// The identity of `op`; but not NaN where the user has promised that there is none.
fn neutral(op: BinaryOp, ty: ir::Type, no_nans: bool) -> ir::Value {
    let op = match op {
        BinaryOp::Max if no_nans => BinaryOp::Maximum,
        BinaryOp::Min if no_nans => BinaryOp::Minimum,
        op => op,
    };
    op.identity(ty).expect("every kind of reduction has an identity")
}

fn mask_bounds(arena: &mut ir::Arena, sizes: &[u64], mask: &VectorType) -> Vec<ExprId> {
    let scalable = mask.dims.iter().map(|dim| dim.scalable).chain([false]);
    let dims = sizes.iter().zip(scalable).map(|(size, scalable)| Dim { size: *size, scalable });
    dims.map(|dim| index::extent(arena, &[dim])).collect()
}

/// Whether each coordinate is below its bound. A mask of rank 0 has one bound, on the coordinate 0.
fn below(arena: &mut ir::Arena, point: &[ExprId], bounds: &[ExprId]) -> ExprId {
    let formula = Formula::new(arena);
    let coordinates = point.iter().map(|at| formula.term(*at)).chain([formula.constant(0i64)]);
    let inside = coordinates.zip(bounds).map(|(at, bound)| at.lt(*bound));
    inside.fold(formula.constant(true), |all, one| all & one).id
}
