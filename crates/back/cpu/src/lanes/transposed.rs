//! A fold in which each lane walks along a row of its own. Memory is read and written in whole
//! vectors along the rows, and each square of them is transposed in registers.

use super::each_vector;
use crate::expr::Val;
use crate::function::{Function, Unit};
use crate::helpers::lanes;
use foldwork_ir::{Arena, BufferId, Expr, ExprId, Fold, Role, Stmt, Type, VarId};
use foldwork_passes::analysis::{are_apart, constant_stride, stride};
use std::collections::HashSet;

/// A step that is no larger than this is written out once for each lane.
const MOST_NODES: usize = 120;

/// More squares than this would crowd each other out of the nearest cache.
const MOST_SQUARES: usize = 8;

/// The most steps in a square, on any processor.
const MOST_LANES: i128 = 64;

/// A load or a store whose index gains or loses 1 with each step, and moves further from lane to lane.
struct Walk {
    buffer: BufferId,
    index: ExprId,
    is_backwards: bool,
}

pub(super) struct Squares<'f> {
    fold: &'f Fold,
    loads: Vec<Walk>,
    stores: Vec<Walk>,
    is_small: bool,
}

impl<'f> Squares<'f> {
    /// `lane` is the parallel loop's index, and `unread` what that loop only writes.
    pub(super) fn of(
        function: &mut Function,
        fold: &'f Fold,
        lane: VarId,
        unread: &HashSet<BufferId>,
    ) -> Option<Squares<'f>> {
        let Unit { arena, ranges, .. } = function.unit;
        let stmt = Stmt::Fold(fold.clone());
        let nexts = fold.states.iter().map(|state| state.next);
        let nodes = arena.nodes(fold.body.iter().flat_map(Stmt::exprs).chain(nexts));
        let is_small = nodes.len() <= MOST_NODES;
        let mut squares = Squares { fold, loads: Vec::new(), stores: Vec::new(), is_small };
        let mut stored = Vec::new();
        for stmt in &fold.body {
            let &Stmt::Store { buffer, index, .. } = stmt else { return None };
            // A square's stores are put off, so no other may meet them.
            let mut others = stored.iter().filter(|&&(other, _)| other == buffer);
            others
                .all(|&(_, other)| are_apart(arena, ranges, [index, other], MOST_LANES))
                .then_some(())?;
            stored.push((buffer, index));
            let walk = Walk::of(arena, fold, lane, buffer, index);
            squares.stores.extend(walk.filter(|_| unread.contains(&buffer)));
        }
        let written = stmt.writes();
        for id in nodes {
            if let Expr::Load(buffer, index) = arena[id]
                && !written.contains(&buffer)
            {
                squares.loads.extend(Walk::of(arena, fold, lane, buffer, index));
            }
        }
        (1..=MOST_SQUARES)
            .contains(&(squares.loads.len() + squares.stores.len()))
            .then_some(squares)
    }

    /// Takes as many steps from `start` as fill whole squares, and gives the first that is left.
    pub(super) fn run(
        &self,
        function: &mut Function,
        [start, end]: [&str; 2],
        step: impl FnOnce(&mut Function),
    ) -> String {
        let (first, lanes) = (function.unit.fresh("square"), lanes(function.width));
        function.line(format!("int64_t {first} = {start};"));
        function.braces(each_vector(function.width, &first, end), |function| {
            let [loaded, stored] = [&self.loads, &self.stores]
                .map(|walks| walks.iter().map(|walk| walk.declare(function)).collect::<Vec<_>>());
            for (walk, square) in self.loads.iter().zip(&loaded) {
                walk.transfer(function, "loadsquare", self.fold, [start, &first], square);
            }
            let unroll = if self.is_small { "FW_UNROLL" } else { "FW_ROLLED" };
            function.braces(format!("{unroll} for (int k = 0; k < {lanes}; k++)"), |function| {
                function.declare(self.fold.range.index, "const ", &format!("{first} + k"));
                for (walk, square) in self.loads.iter().zip(&loaded) {
                    let load = function.unit.arena.load(walk.buffer, walk.index);
                    let column = Val::Vector(walk.column(square, &lanes));
                    function.values.insert(&function.unit.arena, load, column);
                }
                for (walk, square) in self.stores.iter().zip(&stored) {
                    function
                        .lanes
                        .diverted
                        .insert((walk.buffer, walk.index), walk.column(square, &lanes));
                }
                step(function);
            });
            for (walk, square) in self.stores.iter().zip(&stored) {
                walk.transfer(function, "storesquare", self.fold, [start, &first], square);
            }
        });
        first
    }
}

impl Walk {
    fn of(
        arena: &mut Arena,
        fold: &Fold,
        lane: VarId,
        buffer: BufferId,
        index: ExprId,
    ) -> Option<Walk> {
        let along = constant_stride(arena, index, fold.range.index)?;
        let across = stride(arena, index, lane)?;
        let is_state = |var| fold.states.iter().any(|state| state.var == var);
        let is_square = along.unsigned_abs() == 1
            && !matches!(arena.as_int(across), Some(-1..=1))
            && !arena.uses(index, is_state)
            && !arena.is_volatile(index);
        is_square.then_some(Walk { buffer, index, is_backwards: along < 0 })
    }

    fn declare(&self, function: &mut Function) -> String {
        let vector = function.vector_type(function.unit.arena[self.buffer].ty);
        let name = function.unit.fresh("columns");
        function.line(format!("{vector} {name}[{}];", lanes(function.width)));
        name
    }

    /// The vector of the square's `k`th step.
    fn column(&self, square: &str, lanes: &str) -> String {
        if self.is_backwards {
            format!("{square}[{lanes} - 1 - k]")
        } else {
            format!("{square}[k]")
        }
    }

    fn transfer(
        &self,
        function: &mut Function,
        verb: &str,
        fold: &Fold,
        [start_of_fold, first]: [&str; 2],
        square: &str,
    ) {
        let (lanes, ty) = (lanes(function.width), function.unit.arena[self.buffer].ty);
        let lowest =
            if self.is_backwards { format!("{first} + {lanes} - 1") } else { first.into() };
        function.braces("", |function| {
            function.declare(fold.range.index, "const ", &lowest);
            let (starts, row) = (function.unit.fresh("starts"), function.value(self.index));
            let start = match row {
                Val::Ramp { first, stride } => {
                    format!("{first} + k * {}", stride.text(Type::I64))
                }
                _ => format!("{}[k]", function.vector(self.index)),
            };
            function.line(format!("int64_t {starts}[{lanes}];"));
            function.line(format!(
                "FW_UNROLL for (int k = 0; k < {lanes}; k++) {starts}[k] = {start};"
            ));
            let call = function.vector_call(
                verb,
                ty,
                &[&function.unit.buffer(self.buffer), &starts, square],
            );
            function.line(format!("{call};"));
            if !self.is_backwards && function.unit.arena[self.buffer].role != Role::Temp {
                let taken = format!("{first} - {start_of_fold}");
                let args = [&*function.unit.buffer(self.buffer), &starts, &taken];
                let call = function.vector_call("fetchrows", ty, &args);
                function.line(format!("{call};"));
            }
        });
    }
}
