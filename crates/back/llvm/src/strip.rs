//! Evaluates an expression at consecutive steps of a fold, one in each lane.

use crate::Writer;
use crate::builder::{Lanes, Val, type_name};
use foldwork_ir::{BufferId, Expr, ExprId, Formula, Range, Type, Value, VarId};
use foldwork_passes::analysis::constant_stride;
use std::collections::{HashMap, HashSet};

/// The steps from the present value of `index` on.
pub(crate) struct Strip {
    pub(crate) index: VarId,
    pub(crate) lanes: Lanes,
    /// The lanes that hold a step, if some may not. The first always does.
    pub(crate) active: Option<Val>,
}

impl Writer {
    /// Runs `body` on the whole strips of `range`, then on what is left. A scalable strip must be
    /// the whole range.
    pub(crate) fn strips(
        &mut self,
        range: Range,
        lanes: Lanes,
        carried: Vec<Val>,
        body: impl Fn(&mut Writer, &Strip, Vec<Val>) -> Vec<Val>,
    ) -> Vec<Val> {
        let whole = Strip { index: range.index, lanes, active: None };
        let formula = Formula::new(&mut self.arena);
        let (start, end) = (formula.term(range.start), formula.term(range.end));
        let Lanes::Fixed(width) = lanes else {
            let once = Range { end: (start + 1).id, ..range };
            return self.repeat(once, 1, carried, |writer, carried| body(writer, &whole, carried));
        };
        let left = (end - start).max(0) % width;
        let (cut, any_left, left) = ((end - left).id, left.gt(0).id, left.cast(Type::I16).id);
        let main = Range { end: cut, ..range };
        let carried =
            self.repeat(main, width, carried, |writer, carried| body(writer, &whole, carried));
        self.when(any_left, carried, |writer, carried| {
            let (first, left) = (writer.scalar(cut), writer.scalar(left));
            writer.vars.insert(range.index, first);
            let (numbers, left) =
                (writer.lane_numbers(Type::I16, lanes), writer.code.splat(&left, lanes));
            let active = Some(writer.code.test("icmp slt", &numbers, &left));
            body(writer, &Strip { active, ..whole }, carried)
        })
    }

    pub(crate) fn lane_numbers(&mut self, ty: Type, lanes: Lanes) -> Val {
        self.code.intrinsic((ty, lanes), "", &format!("stepvector.{}", lanes.suffix(ty)), &[])
    }

    /// `root` at each step of the strip, and `idle` in the other lanes.
    pub(crate) fn vector(&mut self, root: ExprId, strip: &Strip, idle: Value) -> Val {
        let nodes = self.arena.nodes([root]);
        let varying = self.arena.dependents(&nodes, |var| var == strip.index);
        let (mut needed, mut consecutive) = (HashSet::from([root]), HashSet::new());
        for &id in nodes.iter().rev().filter(|id| varying.contains(id)) {
            let expr = self.arena[id];
            match expr {
                _ if !needed.contains(&id) => {}
                Expr::Load(_, at) if self.rises_by_one(at, strip) => _ = consecutive.insert(id),
                _ => needed.extend(expr.operands()),
            }
        }
        let mut vectors: HashMap<ExprId, Val> = HashMap::new();
        for id in nodes.into_iter().filter(|id| needed.contains(id)) {
            let vector = match self.arena[id] {
                _ if !varying.contains(&id) => self.spread(id, strip),
                Expr::Var(_) => {
                    let first = self.spread(id, strip);
                    let numbers = self.lane_numbers(first.ty, strip.lanes);
                    self.code.arithmetic("add", &first, &numbers)
                }
                Expr::Load(buffer, at) if consecutive.contains(&id) => {
                    let first = self.scalar(at);
                    self.load_lanes(buffer, &first, strip)
                }
                Expr::Load(buffer, at) => self.load_lanes(buffer, &vectors[&at], strip),
                expr => {
                    let operands: Vec<Val> =
                        expr.operands().map(|id| vectors[&id].clone()).collect();
                    self.code.operation(expr, &operands)
                }
            };
            vectors.insert(id, vector);
        }
        match &strip.active {
            Some(active) => self.code.select(active, &vectors[&root], &strip.lanes.constant(idle)),
            None => vectors[&root].clone(),
        }
    }

    fn rises_by_one(&mut self, index: ExprId, strip: &Strip) -> bool {
        constant_stride(&mut self.arena, index, strip.index) == Some(1)
    }

    /// The value at the strip's first step, in every lane.
    fn spread(&mut self, id: ExprId, strip: &Strip) -> Val {
        let scalar = self.scalar(id);
        self.code.splat(&scalar, strip.lanes)
    }

    /// Consecutive elements from a scalar index, or a gather from a vector of them.
    fn load_lanes(&mut self, buffer: BufferId, index: &Val, strip: &Strip) -> Val {
        let (ty, lanes, pointer) = (self.arena[buffer].ty, strip.lanes, &self.pointers[&buffer]);
        let name = match (index.lanes, &strip.active) {
            (Lanes::Scalar, None) => return self.code.load(ty, lanes, pointer, index),
            (Lanes::Scalar, Some(_)) => "load",
            _ => "gather",
        };
        let active = strip.active.clone().unwrap_or_else(|| lanes.constant(true.into()));
        let (address, pointers) = (self.code.address(ty, pointer, index), index.lanes.of("ptr"));
        let (vector, mask, align) = (lanes.of(&type_name(ty)), active.type_name(), ty.bytes());
        let name =
            format!("@llvm.masked.{name}.{}.{}", lanes.suffix(ty), index.lanes.mangled("p0"));
        self.code.declare(format_args!("{vector} {name}({pointers}, i32, {mask}, {vector})"));
        let arguments =
            format_args!("{pointers} {address}, i32 {align}, {active}, {vector} zeroinitializer");
        self.code.value(ty, lanes, format_args!("call {vector} {name}({arguments})"))
    }
}
