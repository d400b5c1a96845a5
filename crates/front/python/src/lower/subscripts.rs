//! Subscripts and slices. Every view that comes of one lies within its buffer, even after a fault.

use super::value::{Axis, Number, Value, View};
use super::{Lowering, Outcome, error, error_with, versions};
use crate::Kind;
use crate::bounds::Proof;
use crate::shorthand::Shorthand;
use crate::syntax::{Expr, ExprKind};
use foldwork_diagnostic::Span;
use foldwork_ir::{self as ir, ExprId, Formula, Role, Type};

/// A tuple of more constants than this is looked up in a table.
const SHORT_TUPLE: usize = 4;

/// An index from 0, and what it takes to use it.
#[derive(Clone, Copy)]
pub(super) struct Index {
    index: ExprId,
    is_valid: ExprId,
    proof: Proof,
}

impl Lowering<'_> {
    pub(super) fn subscript(&mut self, owner: &Expr, index: &Expr) -> Outcome<Value> {
        match self.expression(owner)? {
            Value::Array(view) => {
                self.narrow_view(view, owner, index).map(|view| self.element_or_view(view))
            }
            Value::Tuple(items) => self.subscript_tuple(items, owner, index),
            other => {
                error(owner.span, format!("this is {}, which takes no subscript", other.describe()))
            }
        }
    }

    /// What an assignment stores to: one element if it has no axes.
    pub(super) fn place(&mut self, owner: &Expr, index: &Expr) -> Outcome<View> {
        match self.expression(owner)? {
            Value::Array(view) => self.narrow_view(view, owner, index),
            other => error(
                owner.span,
                format!(
                    "only an array's elements can be assigned to, and this is {}",
                    other.describe()
                ),
            ),
        }
    }

    fn narrow_view(&mut self, mut view: View, owner: &Expr, index: &Expr) -> Outcome<View> {
        let subscripts = if let ExprKind::Tuple(items) = &index.kind {
            &items[..]
        } else {
            std::slice::from_ref(index)
        };
        let (name, rank, span) =
            (self.quote(owner.span), view.axes.len(), owner.span.to(index.span));
        // Python evaluates every subscript before it checks one.
        let mut evaluated = Vec::new();
        for subscript in subscripts {
            match &subscript.kind {
                ExprKind::Slice(parts) => {
                    evaluated.push((Err(self.slice_parts(parts)?), subscript.span))
                }
                _ => match self.expression(subscript)? {
                    Value::Tuple(items) if subscripts.len() == 1 => {
                        evaluated.extend(items.into_iter().map(|item| (Ok(item), subscript.span)))
                    }
                    value => evaluated.push((Ok(value), subscript.span)),
                },
            }
        }
        if evaluated.len() > rank {
            return error(
                span,
                format!("{name} is a {rank}-D array, but has {} subscripts", evaluated.len()),
            );
        }
        let mut axis = 0;
        for (number, (subscript, at)) in evaluated.into_iter().enumerate() {
            match subscript {
                Ok(value) => {
                    let message = format!(
                        "index out of bounds for {}{name}",
                        if rank > 1 { format!("axis {number} of ") } else { String::new() }
                    );
                    let index = self.index(value, at)?;
                    view = self.checked_at(view, axis, index, &message, at);
                }
                Err(parts) => {
                    self.slice(&mut view, axis, parts, at);
                    axis += 1;
                }
            }
        }
        Ok(view)
    }

    fn index(&mut self, value: Value, span: Span) -> Outcome<ExprId> {
        match value {
            Value::Array(_) => error_with(
                span,
                "an array as a subscript cannot be compiled",
                "loop over it, and index with each element",
            ),
            Value::Number(Number { kind, .. }) if kind.is_bool() => error_with(
                span,
                "NumPy takes a truth value for a mask, not an index",
                "convert it with `int(...)`",
            ),
            _ => self.integer(value, span),
        }
    }

    /// Some source text, for a message.
    fn quote(&self, span: Span) -> String {
        let text = &self.function().scope.source.text()[span.start..span.end];
        if text.len() > 40 || text.contains(char::is_control) {
            "the array".into()
        } else {
            format!("`{text}`")
        }
    }

    pub(super) fn checked_at(
        &mut self,
        mut view: View,
        axis: usize,
        index: ExprId,
        message: &str,
        span: Span,
    ) -> View {
        let Index { index, is_valid, proof } =
            self.check_index(index, view.axes[axis].length, message, span);
        view.is_valid = self.arena.and(view.is_valid, is_valid);
        view.is_guarded |= proof == Proof::Here;
        view.at(&mut self.arena, axis, index)
    }

    /// Only the first fault counts, so a second check of an index would add nothing.
    fn check_index(&mut self, index: ExprId, length: ExprId, message: &str, span: Span) -> Index {
        if let Some(&known) = self.flow.indices.get(&[index, length]) {
            return known;
        }
        let faults = self.faults.len();
        let checked = self.check_new_index(index, length, message, span);
        if self.faults.len() > faults {
            self.flow.indices.insert([index, length], checked);
        }
        checked
    }

    fn check_new_index(
        &mut self,
        index: ExprId,
        length: ExprId,
        message: &str,
        span: Span,
    ) -> Index {
        let (zero, is_valid) = (self.arena.i64(0), self.arena.constant(true));
        let (bounds, arena) = (&mut self.bounds, &mut self.arena);
        let from_start = bounds.ensure(arena, zero, 0, index);
        let before_end = bounds.ensure(arena, index, 1, length);
        if let (Some(a), Some(b)) = (from_start, before_end) {
            return Index { index, is_valid, proof: a.max(b) };
        }
        if bounds.ensure_product_within(arena, index, length) {
            return Index { index, is_valid, proof: Proof::Here };
        }
        let (wrapped, is_negative) = (arena.add(index, length), arena.less(index, zero));
        // Where a branch keeps negative indices away, a test of all the indices must pass over them.
        let given =
            if from_start == Some(Proof::Here) { arena.greatest(index, zero) } else { index };
        let index = match from_start {
            Some(_) => given,
            _ if bounds.know(arena, index, 1, zero) == Some(Proof::Everywhere) => wrapped,
            _ => arena.select(is_negative, wrapped, index),
        };
        if let Some(a) = before_end
            && let Some(b) = bounds.ensure(arena, zero, 0, wrapped)
        {
            return Index { index, is_valid, proof: a.max(b) };
        }
        let [unsigned, limit] = [index, length].map(|id| arena.cast(Type::U64, id));
        let holds = arena.less(unsigned, limit);
        if self.nesting.is_in_while
            && let Some(proof) = self.bounds.ensure(&mut self.arena, zero, 1, length)
        {
            let [index, holds] = self.check_by_branch(given, index, holds, limit);
            self.check(holds, "IndexError", message, span);
            return Index { index, is_valid, proof };
        }
        self.checked.insert(holds, versions::Checked { given, length, from_start: index, holds });
        let at_top = self.nesting.blocks == 0;
        self.check(holds, "IndexError", message, span);
        if at_top {
            return Index { index, is_valid, proof: Proof::Here };
        }
        // The first element stands in for a bad one, if there is a first.
        match self.bounds.ensure(&mut self.arena, zero, 1, length) {
            Some(proof) => Index { index: self.arena.select(holds, index, zero), is_valid, proof },
            None => Index { index, is_valid: holds, proof: Proof::Here },
        }
    }

    /// A `while` runs a step at a time, and often waits for each index. A branch for the usual one,
    /// which is in range as it is, keeps the rest of the check out of that wait.
    fn check_by_branch(
        &mut self,
        given: ExprId,
        from_start: ExprId,
        holds: ExprId,
        limit: ExprId,
    ) -> [ExprId; 2] {
        let (unsigned, zero, yes) =
            (self.arena.cast(Type::U64, given), self.arena.i64(0), self.arena.constant(true));
        let condition = self.arena.less(unsigned, limit);
        let pairs =
            [("index", given, self.arena.select(holds, from_start, zero)), ("is_good", yes, holds)];
        let results = pairs.map(|(name, then, otherwise)| ir::Join {
            var: self.arena.new_var(name, self.arena.ty(then)),
            then,
            otherwise,
        });
        let values = results.map(|join| self.arena.var(join.var));
        self.block.push(ir::Stmt::If {
            condition,
            then: Vec::new(),
            otherwise: Vec::new(),
            results: results.into(),
        });
        values
    }

    fn slice_parts(&mut self, parts: &[Expr; 3]) -> Outcome<[Option<ExprId>; 3]> {
        let mut evaluated = [None; 3];
        for (slot, part) in evaluated.iter_mut().zip(parts) {
            *slot = match self.expression(part)? {
                Value::None => None,
                value => Some(self.integer(value, part.span)?),
            };
        }
        Ok(evaluated)
    }

    fn slice(
        &mut self,
        view: &mut View,
        axis: usize,
        [start, stop, step]: [Option<ExprId>; 3],
        span: Span,
    ) {
        let (Axis { along, step: unit, length }, zero) = (view.axes[axis], self.arena.i64(0));
        let step = step.unwrap_or_else(|| self.arena.i64(1));
        let is_backwards = self.direction(step, "slice step cannot be zero", span);
        // Going backwards, the ends lie from -1 to the last element.
        let shift = self.arena.cast(Type::I64, is_backwards);
        let (low, high) = (self.arena.sub(zero, shift), self.arena.sub(length, shift));
        let (first, last) = (
            self.arena.select(is_backwards, high, low),
            self.arena.select(is_backwards, low, high),
        );
        let mut proof = Proof::Everywhere;
        let [start, stop] = [(start, first), (stop, last)].map(|(end, default)| match end {
            Some(end) => self.slice_end(end, length, [low, high], &mut proof),
            None => default,
        });
        let count = self.count_steps(start, stop, step, is_backwards);
        let length = self.not_negative(count, &mut proof);
        view.advance(&mut self.arena, axis, start);
        view.axes[axis] = Axis { along, step: self.arena.mul(unit, step), length };
        view.is_guarded |= proof == Proof::Here;
    }

    fn slice_end(
        &mut self,
        end: ExprId,
        length: ExprId,
        [low, high]: [ExprId; 2],
        proof: &mut Proof,
    ) -> ExprId {
        let zero = self.arena.i64(0);
        let mut shows = |this: &mut Self, a, gap, b| this.simplifies(a, gap, b, proof);
        let wrapped = self.arena.add(end, length);
        let from_start = if shows(self, zero, 0, end) {
            None
        } else if shows(self, low, 0, wrapped) {
            Some(wrapped)
        } else {
            Some(self.arena.greatest(wrapped, low))
        };
        if let Some(wrapped) = from_start
            && shows(self, end, 1, zero)
        {
            return wrapped;
        }
        let clamped = if shows(self, end, 0, high) { end } else { self.arena.least(end, high) };
        let is_negative = self.arena.less(end, zero);
        from_start.map_or(clamped, |wrapped| self.arena.select(is_negative, wrapped, clamped))
    }

    /// Whether `a + gap <= b`, where that is no error. Only a kernel for a call in hand assumes it,
    /// since any other call can have another kernel.
    pub(super) fn simplifies(
        &mut self,
        a: ExprId,
        gap: i128,
        b: ExprId,
        reach: &mut Proof,
    ) -> bool {
        let proof = match self.options.params {
            Some(_) => self.bounds.ensure(&mut self.arena, a, gap, b),
            None => self.bounds.know(&mut self.arena, a, gap, b),
        };
        *reach = proof.map_or(*reach, |proof| proof.max(*reach));
        proof.is_some()
    }

    pub(super) fn not_negative(&mut self, count: ExprId, proof: &mut Proof) -> ExprId {
        let zero = self.arena.i64(0);
        if self.simplifies(zero, 0, count, proof) {
            count
        } else {
            self.arena.greatest(count, zero)
        }
    }

    /// Whether a step, which must not be zero, is negative.
    pub(super) fn direction(&mut self, step: ExprId, message: &str, span: Span) -> ExprId {
        let zero = self.arena.i64(0);
        if self.bounds.ensure(&mut self.arena, zero, 1, step) == Some(Proof::Everywhere) {
            return self.arena.constant(false);
        }
        let holds = self.arena.cast(Type::Bool, step);
        self.check(holds, "ValueError", message, span);
        self.arena.less(step, zero)
    }

    /// The steps from `start` to before `stop`. It is zero or less if there are none.
    pub(super) fn count_steps(
        &mut self,
        start: ExprId,
        stop: ExprId,
        step: ExprId,
        is_backwards: ExprId,
    ) -> ExprId {
        let (from, to) = (
            self.arena.select(is_backwards, stop, start),
            self.arena.select(is_backwards, start, stop),
        );
        let size = self.arena.unary(ir::UnaryOp::Abs, step);
        let mut prover = self.bounds.prover(&mut self.arena);
        prover.forget_branches();
        let is_moderate = [from, to].into_iter().all(|end| prover.interval(end).size() < 1 << 61);
        let distance = prover.exact(to).minus(&prover.exact(from)).build(&mut self.arena);
        let formula = Formula::new(&mut self.arena);
        let (distance, size) = (formula.term(distance), formula.term(size));
        match size.as_const().map(|size| size.as_int()) {
            Some(1) if is_moderate => distance.id,
            Some(2..0xffff_ffff) if is_moderate => ((distance + (size - 1)) / size).id,
            _ => {
                let count = ((distance - 1).cast(Type::U64) / size.cast(Type::U64).max(1))
                    .min(i64::MAX - 1)
                    .cast(Type::I64)
                    + 1;
                count.unless(formula.term(to).le(from), 0).id
            }
        }
    }

    fn subscript_tuple(&mut self, items: Vec<Value>, owner: &Expr, index: &Expr) -> Outcome<Value> {
        if let ExprKind::Slice(parts) = &index.kind {
            return self.slice_tuple(items, parts, index.span);
        }
        let value = self.expression(index)?;
        let (at, count) = (self.integer(value, index.span)?, items.len() as i64);
        let message =
            format!("index out of range for {}, a tuple of {count}", self.quote(owner.span));
        if count == 0 || self.arena.as_int(at).is_some_and(|n| !(-count..count).contains(&n)) {
            return error(index.span, message);
        }
        let length = self.arena.i64(count);
        let Index { index: at, proof, .. } = self.check_index(at, length, &message, index.span);
        self.pick(&items, at, proof == Proof::Here, index.span)
    }

    /// The element of a tuple at an index that is in range.
    pub(super) fn pick(
        &mut self,
        items: &[Value],
        index: ExprId,
        is_guarded: bool,
        span: Span,
    ) -> Outcome<Value> {
        if let Some(item) =
            self.arena.as_int(index).and_then(|n| items.get(usize::try_from(n).ok()?))
        {
            return Ok(item.clone());
        }
        let mut items = items.to_vec();
        let Some((first, rest)) = items.split_first_mut() else {
            return Ok(self.constant(false.into(), Kind::BOOL).into());
        };
        rest.iter().for_each(|item| Value::unify(&mut self.arena, first, &mut item.clone()));
        rest.iter_mut().for_each(|item| Value::unify(&mut self.arena, first, item));
        if let Value::Unusable(what) = first {
            return error(
                span,
                format!(
                    "an element that is chosen as the function runs must have one type, but this is {what}"
                ),
            );
        }
        let (like, parts): (_, Vec<Vec<ExprId>>) =
            (first.clone(), items.iter().map(Value::parts).collect());
        let column = |n: usize| parts.iter().map(|row| row[n]).collect::<Vec<_>>();
        let chosen: Vec<ExprId> =
            (0..parts[0].len()).map(|n| self.look_up(&column(n), index, is_guarded)).collect();
        Ok(like.with_parts(chosen))
    }

    fn look_up(&mut self, choices: &[ExprId], index: ExprId, is_guarded: bool) -> ExprId {
        let (ty, constants) = (
            self.arena.ty(choices[0]),
            choices.iter().map(|&id| self.arena.as_const(id)).collect::<Option<Vec<_>>>(),
        );
        if let Some(values) =
            constants.filter(|values| values.len() > SHORT_TUPLE && ty != Type::Bool)
        {
            let value = Formula::new(&mut self.arena).term(index).look_up("tuple", values).id;
            return if is_guarded { self.pin("item", value) } else { value };
        }
        (1..).zip(&choices[1..]).fold(choices[0], |other, (n, &choice)| {
            let n = self.arena.i64(n);
            let is_it = self.arena.equal(index, n);
            self.arena.select(is_it, choice, other)
        })
    }

    fn slice_tuple(&mut self, items: Vec<Value>, parts: &[Expr; 3], span: Span) -> Outcome<Value> {
        let (parts, length) = (self.slice_parts(parts)?, self.arena.i64(items.len() as i64));
        let places = self.arena.new_buffer("tuple", Type::U8, vec![length], Role::Temp);
        let mut view = View::whole(&mut self.arena, places, Type::U8, &[length]);
        self.slice(&mut view, 0, parts, span);
        match [view.base[0], view.axes[0].step, view.axes[0].length].map(|id| self.arena.as_int(id))
        {
            [Some(start), Some(step), Some(count)] if step != 0 => Ok(Value::Tuple(
                (0..count).map(|n| items[(start + n * step) as usize].clone()).collect(),
            )),
            _ => error(
                span,
                "a slice of a tuple must have constant ends, and a constant step that is not zero",
            ),
        }
    }

    /// The elements that a tuple of targets takes.
    pub(super) fn unpack(&mut self, value: Value, count: usize, span: Span) -> Outcome<Vec<Value>> {
        match value {
            Value::Tuple(items) if items.len() == count => Ok(items),
            Value::Array(mut view) => {
                let wanted = self.arena.i64(count as i64);
                let holds = self.arena.equal(view.axes[0].length, wanted);
                self.check(
                    holds,
                    "ValueError",
                    &format!("expected {count} values to unpack"),
                    span,
                );
                view.is_valid = self.arena.and(view.is_valid, holds);
                let item = |n| {
                    let n = self.arena.i64(n);
                    let item = view.clone().at(&mut self.arena, 0, n);
                    self.element_or_view(item)
                };
                Ok((0..count as i64).map(item).collect())
            }
            other => error(span, format!("cannot unpack {} into {count} names", other.describe())),
        }
    }
}
