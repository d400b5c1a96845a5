//! Loops. Each becomes a nest of folds that carries its accumulator and the count of `rand` calls.

use super::arguments::{Argument, Kind};
use super::value::{Scalar, Ty, Value, types};
use super::{Lowered, Lowering, all};
use crate::limits;
use crate::syntax::ast::{Arguments, Block, Name};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{self as ir, ExprId, Fold, Order, Range, State, Stmt, Type, VarId};

/// The start and the end of one index.
pub(super) type Ends = (ExprId, ExprId);

/// Which of two indices is the outer loop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outer {
    First,
    Last,
}

/// A scalar that a loop carries from step to step.
pub(super) struct Carried {
    /// A variable, for the value before a step.
    pub before: Scalar,
    pub seed: ExprId,
    pub next: ExprId,
}

impl<'p> Lowering<'p> {
    /// `rsum` and `reduce`.
    pub(super) fn range_loop(
        &mut self,
        name: Name,
        arguments: &'p Arguments<'p>,
        block: &'p Block<'p>,
    ) -> Lowered<Value> {
        let mut evaluated = self.arguments(arguments)?;
        let init = if name.text == "reduce" {
            Some(self.take_init(&mut evaluated, arguments.span)?)
        } else {
            None
        };
        let ranges = all(evaluated.iter().map(|argument| match argument {
            Argument { name: None, kind: Kind::Range(start, end), .. } => Ok((*start, *end)),
            _ => {
                self.fail(Diagnostic::error("expected a range, such as `0..<n`").at(argument.span))
            }
        }))?;
        if !(1..=2).contains(&ranges.len()) {
            let message = format!("`{}` takes one or two ranges, not {}", name.text, ranges.len());
            return self.fail(Diagnostic::error(message).at(arguments.span));
        }
        let Some(init) = init else {
            return self.sum(&ranges, block, |this, indices| this.call_block(block, indices, &[]));
        };
        let init = self.value(init)?;
        self.accumulate(&ranges, block, (&init.value, init.span), |this, indices, accumulator| {
            this.call_block(block, indices, &[("accumulator", accumulator)])
        })
    }

    fn take_init(
        &mut self,
        arguments: &mut Vec<Argument<'p>>,
        span: Span,
    ) -> Lowered<Argument<'p>> {
        let named = arguments.iter().position(|a| a.name.is_some_and(|name| name.text == "init"));
        let first =
            arguments.first().filter(|a| a.name.is_none() && !matches!(a.kind, Kind::Range(..)));
        match named.or(first.map(|_| 0)) {
            Some(position) => Ok(arguments.remove(position)),
            None => self.fail(Diagnostic::error("the argument `init` is missing").at(span)),
        }
    }

    /// Adds up `term` from zero, with the first index varying fastest.
    pub(super) fn sum(
        &mut self,
        ranges: &[Ends],
        block: &Block,
        term: impl FnOnce(&mut Self, &[ExprId]) -> Lowered<Value>,
    ) -> Lowered<Value> {
        self.nest(ranges, Outer::Last, block.head, |this, indices| {
            let term = term(this, indices)?;
            let sums = this.variables("sum", &types(&term));
            let f = this.formula();
            let add = |(before, term): (Scalar, Scalar)| {
                let sum = f.term(before.id);
                Carried { before, seed: sum.like(0).id, next: (sum + term.id).id }
            };
            Ok(sums.into_iter().zip(term).map(add).collect())
        })
    }

    /// Folds `step` from `init`. Where a step gives a wider type, it starts again with that.
    pub(super) fn accumulate(
        &mut self,
        ranges: &[Ends],
        block: &Block,
        (init, init_span): (&[Scalar], Span),
        mut step: impl FnMut(&mut Self, &[ExprId], &[Scalar]) -> Lowered<Value>,
    ) -> Lowered<Value> {
        if let Some(blank) = block.parameters.last().filter(|name| name.text == "_") {
            let error = Diagnostic::error("the accumulator needs a name").at(blank.span);
            self.report(error.note("it is the block's last parameter"));
        }
        let before = (self.rand_calls, self.element.clone());
        let mut seed = init.to_vec();
        loop {
            let mut common = Vec::new();
            let (statements, result) = self.in_block(|this| {
                this.nest(ranges, Outer::Last, block.head, |this, indices| {
                    let name = block.parameters.last().map_or("accumulator", |name| name.text);
                    let accumulator = this.variables(name, &types(&seed));
                    let next = step(this, indices, &accumulator)?;
                    let both = [(&seed[..], init_span), (&next[..], block.body.value_span())];
                    common = this.common_type("`init` and the block", both)?;
                    Ok(carry(&accumulator, &seed, &this.widen(&next, &types(&seed))))
                })
            });
            let result = result?;
            if common == types(&seed) {
                self.block.extend(statements);
                return Ok(result);
            }
            seed = self.widen(&seed, &common);
            (self.rand_calls, self.element) = before.clone();
        }
    }

    /// Runs `step` for each combination of indices, and returns what it carries after the last.
    pub(super) fn nest(
        &mut self,
        ranges: &[Ends],
        outer: Outer,
        span: Span,
        step: impl FnOnce(&mut Self, &[ExprId]) -> Lowered<Vec<Carried>>,
    ) -> Lowered<Value> {
        if self.loop_depth + ranges.len() > limits::LOOP_NESTING {
            let message = format!("loops pass the limit of {} levels", limits::LOOP_NESTING);
            return self.fail(Diagnostic::error(message).at(span));
        }
        let named = ranges.iter().zip(["i", "j"]);
        let (mut ranges, indices): (Vec<Range>, Vec<ExprId>) =
            named.map(|(&ends, name)| self.range(name, ends)).unzip();
        if outer == Outer::Last {
            ranges.reverse();
        }
        let calls = self.variables("rand_calls", &[Ty::U32])[0];
        let seed = std::mem::replace(&mut self.rand_calls, calls.id);
        self.loop_depth += ranges.len();
        let (body, carried) = self.in_block(|this| step(this, &indices));
        self.loop_depth -= ranges.len();
        let next = std::mem::replace(&mut self.rand_calls, seed);
        let mut carried = carried?;
        let length = carried.len();
        carried.extend((next != calls.id).then_some(Carried { before: calls, seed, next }));
        let mut results = self.folds(&ranges, body, carried, span);
        if let Some(calls) = results.drain(length..).next() {
            self.rand_calls = calls.id;
        }
        Ok(results)
    }

    pub(super) fn range(&mut self, name: &str, (start, end): Ends) -> (Range, ExprId) {
        let index = self.arena().new_var(name, Type::I32);
        let id = self.arena().var(index);
        if self.arena().as_int(start).is_some_and(|start| start >= 0) {
            self.below.insert(id, end);
        }
        (Range { index, start, end }, id)
    }

    /// Emits a fold for each of `ranges`, outermost first, with `body` in the innermost.
    fn folds(
        &mut self,
        ranges: &[Range],
        body: ir::Block,
        carried: Vec<Carried>,
        span: Span,
    ) -> Value {
        let types: Vec<Ty> = carried.iter().map(|carried| carried.before.ty).collect();
        let (body, carried) = if let [_, inner @ ..] = ranges
            && !inner.is_empty()
        {
            let like = |carried: &Carried| {
                let inner = self.var_of(carried.before);
                let outer = self.arena().new_var_like(inner);
                Scalar { id: self.arena().var(outer), ..carried.before }
            };
            let before: Vec<Scalar> = carried.iter().map(like).collect();
            let handed = carried
                .iter()
                .zip(&before)
                .map(|(c, outer)| Carried { seed: outer.id, ..*c })
                .collect();
            let (body, after) = self.in_block(|this| this.folds(inner, body, handed, span));
            let outer =
                |n: usize| Carried { before: before[n], seed: carried[n].seed, next: after[n].id };
            (body, (0..types.len()).map(outer).collect())
        } else {
            (body, carried)
        };
        let results = self.variables("total", &types);
        let state = |(&Carried { before, seed, next }, result): (&Carried, &Scalar)| State {
            var: self.var_of(before),
            seed,
            next,
            result: self.var_of(*result),
        };
        let states: Vec<State> = carried.iter().zip(&results).map(state).collect();
        states.iter().for_each(|state| self.arena().set_span(state.var, span));
        self.block.push(Stmt::Fold(Fold::new(ranges[0], states, body, Order::Sequential)));
        results
    }

    fn var_of(&self, variable: Scalar) -> VarId {
        self.filter.kernel.arena.as_var(variable.id).expect("it was made by `variables`")
    }

    /// `value`, which needs `body`, where `condition` holds, else zeros.
    pub(super) fn only_if(
        &mut self,
        condition: ExprId,
        body: ir::Block,
        value: &[Scalar],
    ) -> Value {
        let mut out = ir::Builder::new(&mut self.filter.kernel.arena, &mut self.block);
        let zeros = value.iter().map(|scalar| out.int(scalar.ty.carrier(), 0)).collect();
        let ids = value.iter().map(|scalar| scalar.id).collect();
        let results = out.branch(condition, (body, ids), (ir::Block::new(), zeros));
        value.iter().zip(results).map(|(scalar, id)| Scalar { id, ..*scalar }).collect()
    }
}

pub(super) fn carry(before: &[Scalar], seed: &[Scalar], next: &[Scalar]) -> Vec<Carried> {
    (0..before.len())
        .map(|n| Carried { before: before[n], seed: seed[n].id, next: next[n].id })
        .collect()
}
