//! Expressions, and which kind of call each call is.

use super::arguments::{Placed, not_a_value};
use super::scope::Binding;
use super::value::{Scalar, Ty, Value, broadcast, mismatch, this_is};
use super::{Lowered, Lowering, all, builtins};
use crate::limits;
use crate::syntax::Reported;
use crate::syntax::ast::{Arguments, BinaryOp, Call, Expr, ExprKind, Link, Name, Number};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{self as ir, ExprId, UnaryOp};

/// An arm of `ifel` with this many operations is worth skipping.
const COSTLY_ARM: usize = 64;

impl<'p> Lowering<'p> {
    pub(super) fn expression(&mut self, expr: &'p Expr<'p>) -> Lowered<Value> {
        self.deeper(expr.span, |this| match &*expr.kind {
            ExprKind::Number(number) => Ok(vec![this.number(*number)]),
            ExprKind::Name(name) => match this.scopes.get(name.text) {
                Some(Binding::Value(value)) => Ok(value),
                _ => this.misused(*name, "a value"),
            },
            ExprKind::Tuple(items) => this.tuple(items, expr.span),
            ExprKind::Negate(operand) => this.negate(operand),
            ExprKind::Not(operand) => this.not(operand),
            ExprKind::Chain(first, links) => this.chain(first, links),
            ExprKind::Piped => this.piped.last().cloned().flatten().ok_or(Reported),
            ExprKind::Pick(tuple, pick) => this.pick(tuple, *pick),
            ExprKind::Call(call) => this.call(call),
            ExprKind::Method(method) => this.method(method),
            ExprKind::Reduce(method) => this.reduce_to_value(method),
            ExprKind::Enum(_) | ExprKind::Splat(_) | ExprKind::Range(..) => {
                this.fail(not_a_value("something that only an argument can be", expr.span))
            }
        })
    }

    pub(super) fn number(&mut self, number: Number) -> Scalar {
        let (ty, value) = constant(number);
        Scalar { ty, id: self.arena().constant(value) }
    }

    fn tuple(&mut self, items: &'p [Expr<'p>], span: Span) -> Lowered<Value> {
        let parts = all(items.iter().map(|item| {
            if let ExprKind::Splat(tuple) = &*item.kind {
                return self.expression(tuple);
            }
            let value = self.expression(item)?;
            if value.len() == 1 {
                return Ok(value);
            }
            let error = Diagnostic::error("a tuple cannot hold a tuple");
            self.fail(error.label(item.span, this_is(&value)).help("spread it with `*`"))
        }))?;
        let tuple = parts.concat();
        if tuple.len() > limits::TUPLE_LENGTH {
            let message =
                format!("this tuple passes the limit of {} elements", limits::TUPLE_LENGTH);
            return self.fail(Diagnostic::error(message).at(span));
        }
        Ok(tuple)
    }

    fn chain(&mut self, first: &'p Expr<'p>, links: &'p [Link<'p>]) -> Lowered<Value> {
        let (mut left, mut span) = (self.expression(first), first.span);
        for link in links {
            left = if link.op == BinaryOp::Pipe {
                self.piped.push(left.ok());
                let result = self.expression(&link.operand);
                self.piped.pop();
                result
            } else {
                match (left, self.expression(&link.operand)) {
                    (Ok(left), Ok(right)) => self.binary(link, &left, span, &right),
                    _ => Err(Reported),
                }
            };
            span = span.to(link.operand.span);
        }
        left
    }

    fn pick(&mut self, tuple: &'p Expr<'p>, pick: Name) -> Lowered<Value> {
        let value = self.expression(tuple)?;
        let positions: Option<Vec<usize>> = match pick.text.parse() {
            Ok(position) => Some(vec![position]),
            Err(_) => pick.text.chars().map(|letter| "xyzw".find(letter)).collect(),
        };
        let Some(positions) = positions.filter(|found| found.len() <= limits::TUPLE_LENGTH) else {
            let error =
                Diagnostic::error(format!("`.{}` is not a swizzle", pick.text)).at(pick.span);
            return self
                .fail(error.help("use the letters `xyzw`, which for a pixel are B, G, R, A"));
        };
        if positions.iter().any(|&position| position >= value.len()) {
            let error = Diagnostic::error(format!("`.{}` passes the end of the tuple", pick.text));
            return self.fail(error.at(pick.span).label(tuple.span, this_is(&value)));
        }
        Ok(positions.into_iter().map(|position| value[position]).collect())
    }

    fn call(&mut self, call: &'p Call<'p>) -> Lowered<Value> {
        let Call { callee, arguments, block } = call;
        match (self.scopes.get(callee.name.text), block) {
            (_, Some(block)) => self.range_loop(callee.name, arguments, block),
            (Some(Binding::Function(function)), _) => self.inline(&function, arguments),
            (None | Some(Binding::Value(_)), _) if builtins::exists(callee.name.text) => {
                match callee.name.text {
                    "ifel" | "elif" => self.ifel(callee.name, arguments),
                    _ => self.built_in(callee.name, arguments),
                }
            }
            _ => {
                let tensor = self.tensor(*callee, "a function or a tensor");
                let coordinates = self.values(arguments);
                self.sample(&*tensor?, &coordinates?, arguments.span)
            }
        }
    }

    fn ifel(&mut self, name: Name, arguments: &'p Arguments<'p>) -> Lowered<Value> {
        let values = self.ifel_arguments(arguments)?;
        self.expect_count(name, &values, 3)?;
        let [condition, then, otherwise] = [&values[0], &values[1], &values[2]];
        self.expect_integers(&condition.value, condition.span)?;
        let arms = [then, otherwise].map(|arm| (arm.value.as_slice(), arm.span));
        let types = self.common_type("the arms", arms)?;
        if ![1, types.len()].contains(&condition.value.len()) {
            let error = mismatch(
                "one condition, or one for each element",
                &condition.value,
                condition.span,
            );
            return self.fail(error.label(then.span, this_is(&then.value)));
        }
        let f = self.formula();
        let choose = |(n, ty): (usize, Ty)| {
            let [then, otherwise] =
                [then, otherwise].map(|arm| f.term(arm.value[n].widen(&f, ty).id));
            ty.of(broadcast(&condition.value, n).is_true(&f).select(then, otherwise))
        };
        Ok(types.into_iter().enumerate().map(choose).collect())
    }

    fn ifel_arguments(&mut self, arguments: &'p Arguments<'p>) -> Lowered<Vec<Placed>> {
        let plain = |argument: &crate::syntax::ast::Argument| {
            argument.name.is_none() && !matches!(*argument.value.kind, ExprKind::Splat(_))
        };
        let ([condition, then, otherwise], true) =
            (&arguments.list[..], arguments.list.iter().all(plain))
        else {
            return self.values(arguments);
        };
        let test = self.expression(&condition.value);
        let truth = match test.as_deref() {
            Ok([scalar]) => Some(scalar.is_true(&self.formula()).id),
            _ => None,
        };
        let falsity = truth.map(|truth| self.arena().unary(UnaryOp::Not, truth));
        let values = [test, self.arm(&then.value, truth), self.arm(&otherwise.value, falsity)];
        let placed = values.into_iter().zip(&arguments.list);
        placed
            .map(|(value, argument)| Ok(Placed { value: value?, span: argument.value.span }))
            .collect()
    }

    /// An arm that is costly and has no effects runs only where it is `chosen`, provided that all
    /// elements choose alike. Any other is always evaluated, which keeps the code free of branches.
    fn arm(&mut self, expr: &'p Expr<'p>, chosen: Option<ExprId>) -> Lowered<Value> {
        let effects = |this: &Self| (this.rand_calls, this.local_accesses);
        let (before, nodes_before) = (effects(self), self.arena().expr_count());
        let (block, value) = self.in_block(|this| this.expression(expr));
        let value = value?;
        let costly = self.arena().expr_count() - nodes_before >= COSTLY_ARM
            || block.iter().any(|stmt| matches!(stmt, ir::Stmt::Fold(_)));
        match chosen.filter(|&chosen| costly && effects(self) == before && self.is_uniform(chosen))
        {
            Some(chosen) => Ok(self.only_if(chosen, block, &value)),
            None => {
                self.block.extend(block);
                Ok(value)
            }
        }
    }
}

pub(super) fn constant(number: Number) -> (Ty, ir::Value) {
    match number {
        Number::I32(n) => (Ty::I32, n.into()),
        Number::U32(n) => (Ty::U32, n.into()),
        Number::F32(x) => (Ty::F32, x.into()),
    }
}
