//! Works the program's sizes, scalars and strides out from the prototype's scalars, and its results
//! into them.

use super::{Returns, Takes};
use crate::{Convention, Error, Formula, Name, Passing};
use foldwork_ir::{
    self as ir, Arena, BinaryOp, BufferId, Expr, ExprId, Kernel, Role, Stmt, Stored, Type, Value,
};

/// The value of each name and stride, in the kernel's new parameters.
#[derive(Default)]
pub(super) struct Known(Vec<(Formula, ExprId)>);

impl Known {
    /// Replaces the kernel's parameters, and the inputs that are passed by value.
    pub(super) fn take<'v>(
        kernel: &mut Kernel,
        convention: &Convention,
        arrays: &[BufferId],
        takes: &mut [Takes],
        values: impl Fn(&str) -> Option<&'v [Value]>,
    ) -> Result<Known, Error> {
        let (mut known, sizes) = (Known::default(), std::mem::take(&mut kernel.params));
        // A product of two sizes tells one of them only once the other is known.
        for _ in 0..convention.arguments.len() {
            for (argument, takes) in convention.arguments.iter().zip(&mut *takes) {
                let is_given = !matches!(argument.passing, Passing::Array(_))
                    && !convention.is_result(&argument.formula);
                if is_given && known.unknowns(&argument.formula) == 1 {
                    let (arena, stored) = (&mut kernel.arena, argument.stored);
                    let var = arena.new_var(&argument.name, stored.raw_type());
                    let value = stored.decode(ir::Formula::new(arena).var(var)).id;
                    known.solve(arena, &argument.formula, value);
                    kernel.params.push(var);
                    *takes = Takes::Parameter(var);
                }
            }
        }
        if let Some(argument) = convention.arguments.iter().find(|it| {
            !matches!(it.passing, Passing::Array(_))
                && !convention.is_result(&it.formula)
                && known.unknowns(&it.formula) > 0
        }) {
            let name = &argument.name;
            return Err(Error(format!(
                "`{name}` alone does not tell the names that it is bound to: bind a parameter to each"
            )));
        }
        let mut replaced = Vec::new();
        for (n, &size) in sizes.iter().enumerate() {
            let value =
                known.size(kernel, convention, n, size, values(&kernel.arena[size].name))?;
            replaced.push((size, value));
        }
        let by_value = |buffer| {
            known.get(&Formula::Name(Name::Array(arrays.iter().position(|it| *it == buffer)?)))
        };
        kernel.rewrite(|arena, expr| match expr {
            Expr::Var(var) => replaced.iter().find(|row| row.0 == var).map(|row| row.1),
            Expr::Load(buffer, _) => Some(arena.cast(arena[buffer].ty, by_value(buffer)?)),
            _ => None,
        });
        arrays
            .iter()
            .filter(|it| by_value(**it).is_some())
            .for_each(|it| kernel.arena.make_temp(*it));
        Ok(known)
    }

    /// As in BLAS, a negative length is an empty array, if there is no status to refuse it with.
    fn size(
        &mut self,
        kernel: &mut Kernel,
        convention: &Convention,
        position: usize,
        size: ir::VarId,
        default: Option<&[Value]>,
    ) -> Result<ExprId, Error> {
        let (name, ty) = (Formula::Name(Name::Size(position)), kernel.arena[size].ty);
        let own = kernel.arena.var(size);
        let is_length =
            kernel.inputs().chain(kernel.outputs()).any(|it| kernel.arena[it].shape.contains(&own));
        let formula = ir::Formula::new(&mut kernel.arena);
        let value = match (self.get(&name), default) {
            (Some(given), _) => {
                let (given, is_signed) =
                    (formula.term(given).cast(ty), formula.term(given).ty().is_signed());
                if is_length && is_signed && !convention.returns_status() {
                    given.max(0)
                } else {
                    given
                }
            }
            (None, Some([value])) => formula.constant(value.cast(ty)),
            _ => {
                let name = convention.names.text(Name::Size(position));
                return Err(Error(format!(
                    "`{name}` needs a value: bind a parameter to it, or use --set"
                )));
            }
        };
        self.0.insert(0, (name, value.id));
        Ok(value.id)
    }

    fn get(&self, leaf: &Formula) -> Option<ExprId> {
        self.0.iter().find(|row| row.0 == *leaf).map(|row| row.1)
    }

    fn unknowns(&self, formula: &Formula) -> usize {
        let is_unknown =
            |leaf: &&Formula| !matches!(leaf, Formula::Number(_)) && self.get(leaf).is_none();
        formula.leaves().into_iter().filter(is_unknown).count()
    }

    /// All its leaves are known.
    fn evaluate(&self, arena: &mut Arena, formula: &Formula) -> ExprId {
        match formula {
            Formula::Number(number) => arena.constant(*number),
            Formula::Binary(op, operands) => {
                let [a, b] = [0, 1].map(|n| {
                    let operand = self.evaluate(arena, &operands[n]);
                    arena.cast(Type::I64, operand)
                });
                arena.binary(*op, a, b)
            }
            leaf => self.get(leaf).expect("it is known"),
        }
    }

    /// Learns the one unknown leaf of a formula that equals `value`.
    fn solve(&mut self, arena: &mut Arena, formula: &Formula, value: ExprId) {
        use BinaryOp::{Add, Div, Mul, Sub};
        let Formula::Binary(op, operands) = formula else {
            return self.0.push((formula.clone(), value));
        };
        // `N/8*8` says only that `N` is a multiple of 8.
        if let (Mul, Formula::Binary(Div, inner)) = (op, &operands[0])
            && inner[1] == operands[1]
        {
            return self.solve(arena, &inner[0], value);
        }
        let side = usize::from(self.unknowns(&operands[0]) == 0);
        let other = self.evaluate(arena, &operands[1 - side]);
        let [value, other] = [value, other].map(|id| arena.cast(Type::I64, id));
        let undone = match (*op, side) {
            (Add, _) => arena.binary(Sub, value, other),
            (Mul, _) => arena.binary(Div, value, other),
            (Sub, 0) => arena.binary(Add, value, other),
            (Div, 0) => arena.binary(Mul, value, other),
            (op, _) => arena.binary(op, other, value),
        };
        self.solve(arena, &operands[side], undone);
    }

    /// Each strided array, with its stride. An array in place is its output.
    pub(super) fn strides(
        &self,
        convention: &Convention,
        arrays: &[BufferId],
    ) -> Vec<(BufferId, ExprId)> {
        let strides = self.0.iter().filter_map(|(leaf, stride)| match *leaf {
            Formula::Stride(array) => Some((arrays[convention.sharers(array)[1]], *stride)),
            _ => None,
        });
        let mut strides: Vec<_> = strides.collect();
        strides.sort_by_key(|row| row.0);
        strides.dedup_by_key(|row| row.0);
        strides
    }

    /// Adds an output for the returned value, and for each pointer to a number made from outputs.
    pub(super) fn give_results(
        &self,
        kernel: &mut Kernel,
        convention: &Convention,
        arrays: &[BufferId],
        takes: &mut [Takes],
    ) -> Returns {
        let mut known = Known(self.0.clone());
        let mut give = |name: &str, stored: Stored, formula: &Formula| {
            for leaf in formula.leaves() {
                match *leaf {
                    _ if known.unknowns(leaf) == 0 => {}
                    Formula::Name(Name::Array(n)) => {
                        known.0.push((leaf.clone(), only_element(kernel, arrays[n])))
                    }
                    _ => known.0.push((leaf.clone(), kernel.arena.constant(1i64))),
                }
            }
            let arena = &mut kernel.arena;
            let (value, index) = (known.evaluate(arena, formula), arena.constant(0i64));
            let value = stored.encode(ir::Formula::new(arena).term(value)).id;
            let buffer = arena.new_buffer(name, stored.raw_type(), Vec::new(), Role::Output);
            kernel.body.push(Stmt::Store { buffer, index, value });
            buffer
        };
        for (argument, takes) in convention.arguments.iter().zip(takes) {
            if argument.passing == Passing::Cell && convention.is_result(&argument.formula) {
                *takes = Takes::Array(give(&argument.name, argument.stored, &argument.formula));
            }
        }
        match &convention.returned {
            Some((_, Formula::Number(status)))
                if status.as_f64() == 0.0 && convention.returns_integer() =>
            {
                Returns::Status
            }
            Some((stored, formula)) => Returns::Value(give("result", *stored, formula), *stored),
            None => match convention.signature.returns.stored() {
                Some(stored) => {
                    Returns::Value(give("result", stored, &Formula::Number(0i64.into())), stored)
                }
                None => Returns::Nothing,
            },
        }
    }
}

/// What an array of one element holds at the end. If one store settles that, it need not be loaded.
fn only_element(kernel: &mut Kernel, array: BufferId) -> ExprId {
    let last = kernel.body.iter().rposition(|stmt| stmt.writes().contains(&array));
    let Some((at, Stmt::Store { value, .. })) = last.map(|at| (at, &mut kernel.body[at])) else {
        let index = kernel.arena.constant(0i64);
        return kernel.arena.load(array, index);
    };
    if !kernel.arena.is_volatile(*value) {
        return *value;
    }
    let var = kernel.arena.new_var(kernel.arena[array].name.clone(), kernel.arena[array].ty);
    let pinned = kernel.arena.var(var);
    let value = std::mem::replace(value, pinned);
    kernel.body.insert(at, Stmt::Let { var, value });
    pinned
}
