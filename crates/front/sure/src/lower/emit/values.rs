//! Values as expressions, and the registers and buffers in which variables keep them.

use super::{Emitter, constants};
use crate::lower::compose;
use crate::lower::statement::Target;
use crate::lower::value::{Op, Source, Term};
use crate::{Binary, Unary};
use foldwork_ir::{
    BinaryOp, Block, BufferId, CompareOp, ExprId, Formula, Role, Stmt, Type, UnaryOp, math,
};
use foldwork_poly::{Affine, Result};

/// Integers up to this size are exact in every element type.
const EXACT: f64 = (1 << 24) as f64;

/// Where an array is.
pub(super) struct Home {
    /// Its buffer and the least coordinate on each axis, unless it is a register.
    pub(super) memory: Option<(BufferId, Vec<ExprId>)>,
    /// What a register holds at the place that is being written.
    pub(super) held: ExprId,
}

/// A value of a variable at a point, in terms of the counters, that need not be loaded.
pub(super) type AtHand = (usize, Vec<Affine>, ExprId);

/// What a fold takes over from a step that is its whole body.
pub(super) struct InFold {
    pub(super) at_hand: Vec<AtHand>,
    /// The statements whose stores wait until the fold is over.
    pub(super) deferred: Vec<usize>,
}

/// A ring up to this long keeps a constant size, even where its axis is shorter.
const SHORT_RING: i64 = 1024;

#[derive(Clone, Copy)]
struct Typed {
    expr: ExprId,
    /// For a small integer, the same number computed in the element type, and a bound on it.
    /// That spares a conversion from `i64`, which few vector units have.
    twin: Option<(ExprId, f64)>,
}

impl Emitter<'_> {
    pub(super) fn make_homes(&mut self) -> Result<()> {
        for array in &self.storage.arrays {
            let ty = self.types.of_variable(array.variable);
            let (mut origin, mut shape) = (Vec::new(), Vec::new());
            for axis in &array.axes {
                let (least, extent) = self.reach(&axis.form, &array.writers)?;
                shape.push(match axis.period {
                    None => extent,
                    Some(period @ ..=SHORT_RING) => self.int(period),
                    Some(period) => Formula::new(&mut self.arena).term(extent).min(period).id,
                });
                origin.push(least);
            }
            let name = &self.context.system.variables[array.variable].name;
            let memory = (!array.is_register)
                .then(|| (self.arena.new_buffer(name, ty, shape, Role::Temp), origin));
            self.homes.push(Home { memory, held: self.arena.int(ty, 0) });
        }
        Ok(())
    }

    /// The buffer and position of a point of an array, unless the array is a register.
    pub(super) fn cell(&mut self, array: usize, point: &[Affine]) -> Option<(BufferId, ExprId)> {
        let (buffer, origin) = self.homes[array].memory.clone()?;
        let mut subscripts = Vec::new();
        for (axis, least) in self.storage.arrays[array].axes.iter().zip(origin) {
            let coordinate = self.form(&axis.form.compose(point));
            let formula = Formula::new(&mut self.arena);
            let offset = formula.term(coordinate) - least;
            subscripts.push(match axis.period {
                None => offset.id,
                Some(period) if period.count_ones() == 1 => (offset & (period - 1)).id,
                Some(period) => (offset % period).id,
            });
        }
        Some((buffer, self.arena.position(buffer, &subscripts)))
    }

    /// Runs some statements at once, and gives their values.
    pub(super) fn step(
        &mut self,
        statements: &[usize],
        fold: Option<&InFold>,
        block: &mut Block,
    ) -> Vec<ExprId> {
        let (at_hand, deferred) =
            fold.map_or((&[][..], &[][..]), |fold| (&fold.at_hand, &fold.deferred));
        let points: Vec<Vec<Affine>> =
            statements.iter().map(|&n| self.placements[n].point.clone()).collect();
        let each = || statements.iter().copied().zip(&points);
        let mut values: Vec<ExprId> =
            each().map(|(n, point)| self.value(n, point, at_hand)).collect();
        let cells: Vec<_> = each()
            .map(|(n, point)| self.target(n, point).filter(|_| !deferred.contains(&n)))
            .collect();
        let stores = cells.iter().flatten().count();
        // A load needs pinning only if a store can come between it and its use.
        let used_at_once =
            if stores == 0 { fold.is_some() } else { values.len() == 1 && at_hand.is_empty() };
        for (position, &statement) in statements.iter().enumerate() {
            let value = values[position];
            if self.arena.is_volatile(value) && !used_at_once {
                let var = self.arena.new_var(self.name(statement), self.arena.ty(value));
                block.push(Stmt::Let { var, value });
                let pinned = self.arena.var(var);
                values.iter_mut().filter(|each| **each == value).for_each(|each| *each = pinned);
            }
        }
        for ((statement, cell), &value) in statements.iter().zip(cells).zip(&values) {
            block.extend(cell.map(|(buffer, index)| Stmt::Store { buffer, index, value }));
            if let Some(&array) = self.storage.written.get(statement) {
                self.homes[array].held = value;
            }
        }
        values
    }

    pub(super) fn name(&self, statement: usize) -> String {
        match self.nest.statements[statement].target {
            Target::Variable(variable) => self.context.system.variables[variable].name.clone(),
            Target::Output { tensor, .. } => self.context.system.outputs[tensor].name.clone(),
        }
    }

    /// Where a statement stores its value at a point, unless that goes to a register.
    pub(super) fn target(
        &mut self,
        statement: usize,
        point: &[Affine],
    ) -> Option<(BufferId, ExprId)> {
        match &self.nest.statements[statement].target {
            Target::Variable(_) => self.cell(self.storage.written[&statement], point),
            Target::Output { tensor, subscripts, .. } => {
                let buffer = self.outputs[*tensor];
                Some((buffer, self.position(buffer, &compose(subscripts, point))))
            }
        }
    }

    /// A tensor that is filled with one number has no axes.
    fn position(&mut self, buffer: BufferId, at: &[Affine]) -> ExprId {
        let subscripts: Vec<ExprId> =
            at.iter().take(self.arena[buffer].shape.len()).map(|form| self.form(form)).collect();
        self.arena.position(buffer, &subscripts)
    }

    pub(super) fn value(
        &mut self,
        statement: usize,
        point: &[Affine],
        at_hand: &[AtHand],
    ) -> ExprId {
        let mut done: Vec<Typed> = Vec::new();
        for (position, Term { op, operands, at }) in
            self.nest.statements[statement].value.terms.iter().enumerate()
        {
            done.push(match *op {
                Op::Read(source) => {
                    let at = compose(at, point);
                    Typed {
                        expr: self.read(source, &at, (statement, position), at_hand),
                        twin: None,
                    }
                }
                op => self.operate(
                    op,
                    &operands.iter().map(|&operand| done[operand]).collect::<Vec<_>>(),
                ),
            });
        }
        done[done.len() - 1].expr
    }

    fn read(
        &mut self,
        source: Source,
        at: &[Affine],
        term: (usize, usize),
        at_hand: &[AtHand],
    ) -> ExprId {
        match source {
            Source::Position => self.form(&at[0]),
            Source::Input(input) => {
                let Some(buffer) = self.inputs[input] else {
                    let subscripts: Vec<ExprId> = at.iter().map(|form| self.form(form)).collect();
                    let shape = self.shape(&self.context.system.inputs[input]);
                    return self.flatten(&subscripts, &shape);
                };
                let index = self.position(buffer, at);
                self.arena.load(buffer, index)
            }
            Source::Variable(variable) => {
                match at_hand.iter().find(|(held, point, _)| *held == variable && point == at) {
                    Some(&(.., value)) => value,
                    None => self.fetch(self.storage.read[&term], at),
                }
            }
        }
    }

    pub(super) fn fetch(&mut self, array: usize, point: &[Affine]) -> ExprId {
        match self.cell(array, point) {
            Some((buffer, index)) => self.arena.load(buffer, index),
            None => self.homes[array].held,
        }
    }

    fn operate(&mut self, op: Op, operands: &[Typed]) -> Typed {
        let element = self.context.options.element;
        if let [Typed { twin: Some((expr, _)), .. }] = operands
            && op == Op::Cast(element)
        {
            return Typed { expr: *expr, twin: None };
        }
        let expr = self.apply(op, &operands.iter().map(|operand| operand.expr).collect::<Vec<_>>());
        if self.arena.ty(expr) != Type::I64 || element == Type::I64 {
            return Typed { expr, twin: None };
        }
        let twin = match (op, operands) {
            (Op::Constant(value), _) => {
                Some((self.arena.cast(element, expr), value.as_f64().abs()))
            }
            (Op::Binary(Binary::Gt), _) => Some((self.arena.cast(element, expr), 1.0)),
            (Op::Unary(_), [a]) => a.twin.map(|(a, bound)| (self.apply(op, &[a]), bound)),
            (Op::Select, [condition, a, b]) => a
                .twin
                .zip(b.twin)
                .map(|(a, b)| (self.apply(op, &[condition.expr, a.0, b.0]), a.1.max(b.1))),
            (Op::Binary(kind), [a, b]) => a.twin.zip(b.twin).map(|(a, b)| {
                (
                    self.apply(op, &[a.0, b.0]),
                    if kind == Binary::Mul { a.1 * b.1 } else { a.1 + b.1 },
                )
            }),
            _ => None,
        };
        Typed { expr, twin: twin.filter(|&(_, bound)| bound <= EXACT) }
    }

    fn apply(&mut self, op: Op, operands: &[ExprId]) -> ExprId {
        if self.context.options.exact.is_some()
            && let Some(exact) = constants::apply(&mut self.arena, op, operands)
        {
            return exact;
        }
        let formula = Formula::new(&mut self.arena);
        let x = |position: usize| formula.term(operands[position]);
        let term = match op {
            Op::Constant(value) => formula.constant(value),
            Op::Read(_) => unreachable!("a read is not arithmetic"),
            Op::Cast(ty) => x(0).cast(ty),
            Op::Unary(Unary::Neg) => x(0).unary(UnaryOp::Neg),
            Op::Unary(Unary::Abs) => x(0).abs(),
            Op::Unary(Unary::Sqrt) => x(0).sqrt(),
            Op::Unary(Unary::Exp) => math::exp(x(0)),
            Op::Unary(Unary::Log) => math::log(x(0)),
            Op::Binary(Binary::Add) => x(0) + x(1),
            Op::Binary(Binary::Sub) => x(0) - x(1),
            Op::Binary(Binary::Mul) => x(0) * x(1),
            Op::Binary(Binary::Div) => x(0) / x(1),
            Op::Binary(Binary::Gt) => x(0).gt(x(1)).cast(Type::I64),
            Op::Binary(Binary::Min) => x(0).binary(BinaryOp::Min, x(1)),
            Op::Binary(Binary::Max) => x(0).binary(BinaryOp::Max, x(1)),
            Op::Select => x(0).compare(CompareOp::Ne, 0).select(x(1), x(2)),
        };
        term.id
    }
}
