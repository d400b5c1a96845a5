//! Computes lazy values, following a plan from the operands forwards.

use super::plan::{self, Instance, Level, Plan, Sink};
use super::{Lowering, fma, index, scalar};
use crate::graph::{Node, Reduction, Value};
use crate::types::{Dim, Type as VectorType};
use foldwork_ir::{
    self as ir, BinaryOp, BufferId, Builder, Expr, ExprId, Fold, Formula, Order, Parallel, Range,
    Role, State, Stmt,
};

impl Lowering<'_> {
    /// Stores the values `stored`, and opens a nest over `dims`. Gives that nest, and the element of
    /// each of `wanted` at its point.
    pub(super) fn evaluate(
        &mut self,
        stored: &[usize],
        dims: &[Dim],
        wanted: &[usize],
    ) -> (Sink, Vec<ExprId>) {
        let (plans, sink) = plan::plan(self, stored, dims, wanted);
        plans.iter().for_each(|(id, plan)| self.value(*id, plan));
        let elements = wanted.iter().map(|id| self.read(*id, &sink.point)).collect();
        self.elements.clear();
        (sink, elements)
    }

    pub(super) fn store_all(&mut self, ids: &[usize]) {
        self.evaluate(ids, &[], &[]);
    }

    /// A value without dimensions, which no later store can change.
    pub(super) fn scalar(&mut self, id: usize) -> ExprId {
        let element = self.evaluate(&[], &[], &[id]).1[0];
        self.keep(id, element)
    }

    pub(super) fn scalars_of(&mut self, ids: &[usize]) -> Vec<ExprId> {
        ids.iter().map(|id| self.scalar(*id)).collect()
    }

    fn keep(&mut self, id: usize, element: ExprId) -> ExprId {
        let block = self.bodies.entry(Level::default()).or_default();
        let name = format!("%{}", self.graph.values[id].name);
        let pinned = Builder::new(&mut self.kernel.arena, block).pin(&name, element);
        self.scalars.insert(id, pinned);
        pinned
    }

    fn value(&mut self, id: usize, plan: &Plan) {
        let value = &self.graph.values[id];
        let Some(nest) = &plan.nest else {
            for instance in &plan.instances {
                let element = self.compute(value, instance);
                if value.ty.dims.is_empty() && self.is_needed_later(id) {
                    self.keep(id, element);
                }
                self.elements.insert((id, instance.point.clone()), element);
            }
            return;
        };
        let (buffer, instance) = (self.allocate(id), &plan.instances[0]);
        let position =
            index::element(&mut self.kernel.arena, buffer, &instance.point, &value.ty.dims);
        if let Node::FromElements = value.node {
            for (n, operand) in value.operands.iter().enumerate() {
                let (index, element) =
                    (self.kernel.arena.constant(n as i64), self.read(*operand, &[]));
                let store = self.store(buffer, index, element);
                self.push(store);
            }
        } else {
            let inner = match value.node {
                Node::Scan { .. } => self.scan(value, instance, buffer, position),
                _ => {
                    let element = self.compute(value, instance);
                    self.store(buffer, position, element)
                }
            };
            self.close_nest(id, nest, inner);
        }
        self.buffers.insert(id, buffer);
    }

    /// Puts the loops around their innermost statement, each with what has been placed in it.
    pub(super) fn close_nest(&mut self, owner: usize, loops: &[Range], mut inner: Stmt) {
        for (n, range) in loops.iter().enumerate().rev() {
            let mut body = self.bodies.remove(&Level { owner, depth: n + 1 }).unwrap_or_default();
            body.push(inner);
            inner = Stmt::Parallel(Parallel { range: *range, body });
        }
        self.push(inner);
    }

    pub(super) fn store(&mut self, buffer: BufferId, index: ExprId, element: ExprId) -> Stmt {
        let arena = &mut self.kernel.arena;
        Stmt::Store { buffer, index, value: arena.cast(arena[buffer].ty, element) }
    }

    /// As MLIR lowers it: an inclusive scan starts from its first element, and not from its seed.
    fn scan(
        &mut self,
        value: &Value,
        instance: &Instance,
        buffer: BufferId,
        position: ExprId,
    ) -> Stmt {
        let (Node::Scan { combine, inclusive, .. }, Some((range, _))) =
            (&value.node, instance.fold)
        else {
            unreachable!("a scan has steps")
        };
        let [source, first] = [0, 1].map(|n| self.read(value.operands[n], &instance.reads[n]));
        let ((op, signed), element) = (scalar::operation(*combine), value.ty.element);
        let formula = Formula::new(&mut self.kernel.arena);
        let [source, first] = [source, first].map(|it| scalar::number(formula.term(it), signed));
        let seed =
            if *inclusive { formula.constant(neutral(op, source.ty(), false)) } else { first };
        let (source, seed) = (source.id, seed.id);
        let mut state = State::new(&mut self.kernel.arena, &format!("%{}", value.name), seed);
        self.kernel.arena.set_span(state.var, value.span);
        let formula = Formula::new(&mut self.kernel.arena);
        let next =
            scalar::rounded(formula.var(state.var).binary(op, formula.term(source)), element);
        let stored =
            scalar::element(if *inclusive { next } else { formula.var(state.var) }, element).id;
        state.next = next.id;
        let body = vec![self.store(buffer, position, stored)];
        Stmt::Fold(Fold::new(range, vec![state], body, self.order.unwrap_or(Order::Sequential)))
    }

    /// An element of a value that has been lowered.
    fn read(&mut self, id: usize, point: &[ExprId]) -> ExprId {
        let Value { name, ty, node, .. } = &self.graph.values[id];
        let element_type = scalar::ir_type(ty.element);
        if let Some(&known) = self.scalars.get(&id) {
            return known;
        }
        let number = |held, bits: &u64| ir::Value::from_bits(held, ty.element.widened_bits(*bits));
        let buffer = match (self.buffers.get(&id), node) {
            (Some(buffer), _) => *buffer,
            (None, Node::Constant(bits)) if bits.len() == 1 => {
                return self.kernel.arena.constant(number(element_type, &bits[0]));
            }
            (None, Node::Constant(bits)) => {
                let entries = bits.iter().map(|bits| number(scalar::stored_type(ty.element), bits));
                let table = self.new_buffer(id, name, Role::Table(entries.collect()));
                *self.buffers.entry(id).or_insert(table)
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
            (Node::Step, _) => return instance.point[0],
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
            Node::Unary(function) => scalar::unary(*function, operand(0), element),
            // Where any order will do, the target may fuse or not.
            Node::Fma if self.order == Some(Order::Any) => {
                scalar::rounded(operand(0) * operand(1) + operand(2), element)
            }
            Node::Fma => {
                let fused = fma::fused([0, 1, 2].map(operand), element.half_format().is_some());
                scalar::rounded(fused, element)
            }
            Node::Binary(function) => scalar::binary(*function, (operand(0), operand(1)), element),
            Node::Convert { signed } => scalar::convert(operand(0), element, *signed),
            Node::Bitcast => scalar::bitcast(
                operand(0),
                self.graph.values[value.operands[0]].ty.element,
                element,
            ),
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
        let rounds = ty.is_float() && matches!(op, BinaryOp::Add | BinaryOp::Mul);
        let regroups = rounds && reduction.flags.reassoc;
        self.regroups |= regroups;
        let order = self.order.unwrap_or(if regroups { Order::Any } else { Order::Sequential });
        // Floats of 16 bits are rounded at each step if they are in order, and else once.
        let round =
            |x, now: bool| if rounds && now { scalar::rounded(x, value.ty.element) } else { x };
        let next = round(formula.var(var).binary(op, term), order == Order::Sequential).id;
        let state = State { var, seed: seed.id, next, result };
        let total = round(formula.var(result), order != Order::Sequential);
        let element = scalar::element(total, value.ty.element).id;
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
