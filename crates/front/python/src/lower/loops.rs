//! Loops: what drives one, and the passes over its body.

use super::branch::{Flow, RESULT};
use super::carried::Carried;
use super::folds::Step;
use super::sequence::Sequence;
use super::value::Number;
use super::{Lowering, Outcome, error};
use crate::bounds::Mark;
use crate::shorthand::Shorthand;
use crate::syntax::{self, Expr, ExprKind, Head, Loop};
use crate::{Kind, limits};
use foldwork_diagnostic::Span;
use foldwork_ir::{ExprId, Range, Stmt, Type, each_stmt};
use std::rc::Rc;

/// What makes a loop go on.
enum Driver<'e> {
    /// Each is assigned to the target.
    Items(&'e Expr, Rc<Sequence>),
    Test(&'e Expr),
}

/// What is the same in every pass over a loop.
struct Shape<'e> {
    each: &'e Loop,
    driver: &'e Driver<'e>,
    ends: [ExprId; 2],
    span: Span,
    /// The number of those that outer loops have.
    rotations: usize,
}

impl Lowering<'_> {
    pub(super) fn repeat(&mut self, each: &Loop, span: Span) -> Outcome<()> {
        if self.nesting.loops == limits::LOOP_NESTING {
            return error(
                Span { end: span.start + 3, ..span },
                format!("too many levels of loops: the limit is {}", limits::LOOP_NESTING),
            );
        }
        let driver = self.driver(each)?;
        let ends = self.ends(&driver);
        // A counter gets its value from the driver, so only the code after the loop can need it carried.
        let is_needed = |name: &&String| {
            each.outliving.contains(*name)
                || !matches!((&each.head, &driver), (Head::While(_), Driver::Items(Expr { kind: ExprKind::Name(counter), .. }, _)) if counter == *name)
        };
        let names = each.carried.iter().filter(is_needed).map(String::as_str).chain([RESULT]);
        let mut carried: Vec<Carried> = names.map(|name| self.carry(name, each, span)).collect();
        let rotations = self.rotations.len();
        let step = loop {
            let before = (
                self.faults.len(),
                self.bounds.assumptions.count(),
                self.pending.clone(),
                self.results.returned.len(),
            );
            let (step, holds) =
                self.pass(&Shape { each, driver: &driver, ends, span, rotations }, &mut carried)?;
            if holds {
                break step;
            }
            self.faults.truncate(before.0);
            self.bounds.assumptions.truncate(before.1);
            self.pending = before.2;
            self.results.returned.truncate(before.3);
        };
        self.rotations.truncate(rotations);
        let range = step.range;
        self.emit_loop(step, carried.iter().flat_map(Carried::states).collect(), span);
        carried.iter().for_each(|variable| self.leave_loop(variable, range, span));
        if matches!(&each.head, Head::While(Expr { kind: ExprKind::Number(value), .. }) if value.is_true())
            && !syntax::breaks(&each.body)
        {
            self.jump(3);
        }
        self.raise_at_top();
        Ok(())
    }

    fn driver<'e>(&mut self, each: &'e Loop) -> Outcome<Driver<'e>> {
        Ok(match &each.head {
            Head::For { target, over } => {
                Driver::Items(target, Sequence::of((self.expression(over)?, over.span))?)
            }
            Head::While(test) => self.counter(each)?.unwrap_or(Driver::Test(test)),
        })
    }

    /// A `while` that only counts, as the `range` that it stands for.
    fn counter<'e>(&mut self, each: &'e Loop) -> Outcome<Option<Driver<'e>>> {
        let is_len_bound = self.flow.variables.contains_key("len")
            || self.function().scope.find("len", usize::MAX).is_some();
        let Some(counted) = each.as_counted().filter(|_| !is_len_bound) else { return Ok(None) };
        let (start, limit) = (self.number_of(counted.counter)?, self.number_of(counted.limit)?);
        if start.kind != Kind::INT || limit.kind.computed() != Type::I64 {
            return Ok(None);
        }
        // The counter would wrap before it passed a limit near the end of its range.
        if (counted.includes_limit || counted.step.abs() > 1)
            && self.bounds.prover(&mut self.arena).interval(limit.id).size() > 1 << 62
        {
            return Ok(None);
        }
        let stop =
            self.arena.offset(limit.id, counted.step.signum() * i64::from(counted.includes_limit));
        let (step, is_backwards) =
            (self.arena.i64(counted.step), self.arena.constant(counted.step < 0));
        Ok(Some(Driver::Items(
            counted.counter,
            Sequence::Range { start: start.id, stop, step, is_backwards }.into(),
        )))
    }

    /// The index of a plain `range` is the user's own. Any other counts the steps.
    fn ends(&mut self, driver: &Driver) -> [ExprId; 2] {
        match driver {
            Driver::Items(_, sequence) => self
                .as_plain_range(sequence)
                .unwrap_or_else(|| [self.arena.i64(0), self.steps(sequence)]),
            Driver::Test(_) => [0, i64::MAX].map(|end| self.arena.i64(end)),
        }
    }

    fn as_plain_range(&self, sequence: &Sequence) -> Option<[ExprId; 2]> {
        let &Sequence::Range { start, stop, step, .. } = sequence else { return None };
        (self.arena.as_int(step) == Some(1)).then_some([start, stop])
    }

    /// With the step comes whether it kept to the guesses about the variables. If not, it is void.
    fn pass(&mut self, shape: &Shape, carried: &mut [Carried]) -> Outcome<(Step, bool)> {
        let (index, [start, end]) =
            (self.named_var(shape.driver.index_name(), Type::I64, shape.span), shape.ends);
        let (range, mark, nesting) =
            (Range { index, start, end }, self.bounds.mark(), self.nesting);
        let fresh = Flow { variables: self.flow.variables.clone(), ..Flow::new(&mut self.arena) };
        let (before, outer) =
            (std::mem::replace(&mut self.flow, fresh), std::mem::take(&mut self.block));
        self.nesting.blocks += 1;
        self.nesting.loops += 1;
        self.nesting.is_in_while = matches!(shape.driver, Driver::Test(_));

        let index = self.arena.var(index);
        for fact in [self.arena.at_most(start, index), self.arena.less(index, end)] {
            self.bounds.prover(&mut self.arena).suppose(fact, true, false);
        }
        self.bounds.settle();
        carried.iter_mut().for_each(|variable| self.enter_step(variable, range));
        self.turn(shape.rotations, &self.held(carried));
        self.step(shape, index)?;
        let body = std::mem::replace(&mut self.block, outer);
        let holds = self.settle_guesses(&body, range, carried, mark);

        self.nesting = nesting;
        self.bounds.restore(mark);
        Ok((Step { range, body, end: std::mem::replace(&mut self.flow, before) }, holds))
    }

    /// Revises the guesses by the variables at the end of a step. True if none changed.
    fn settle_guesses(
        &mut self,
        body: &[Stmt],
        range: Range,
        carried: &mut [Carried],
        outside: Mark,
    ) -> bool {
        let (held, mut escaped) = (self.held(carried), Vec::new());
        each_stmt(body, &mut |stmt| match *stmt {
            Stmt::Alloc(buffer) if held.iter().any(|view| view.buffers.contains(&buffer)) => {
                escaped.push(buffer)
            }
            _ => {}
        });
        if !escaped.is_empty() {
            let mut inner = foldwork_ir::defined_in(body);
            inner.extend(
                carried
                    .iter()
                    .flat_map(Carried::states)
                    .map(|state| state.var)
                    .chain([range.index]),
            );
            self.bounds.restore(outside);
            if self.rotate(&escaped, &inner, held.len()) {
                return false;
            }
        }
        carried
            .iter_mut()
            .map(|variable| self.leave_step(variable, range, &escaped))
            .filter(|holds| !holds)
            .count()
            == 0
    }

    fn step(&mut self, shape: &Shape, index: ExprId) -> Outcome<()> {
        match shape.driver {
            Driver::Items(target, sequence) => {
                let item = match self.as_plain_range(sequence) {
                    Some(_) => Number::int(index).into(),
                    None => self.item(sequence, index, target.span)?,
                };
                self.assign(target, item)?;
                self.statements(&shape.each.body)
            }
            Driver::Test(test) => {
                let goes_on = self.condition(test)?;
                self.branch(goes_on, |this, holds| {
                    if !holds {
                        this.jump(2);
                        return Ok(());
                    }
                    this.statements(&shape.each.body)
                })
            }
        }
    }
}

impl Driver<'_> {
    /// The user's name for what counts the steps, if there is one.
    fn index_name(&self) -> &str {
        let Driver::Items(target, sequence) = self else { return "step" };
        let counter = match (&target.kind, &**sequence) {
            (ExprKind::Tuple(targets), Sequence::Enumerate(..)) => {
                targets.first().map(|first| &first.kind)
            }
            (kind, Sequence::Range { .. }) => Some(kind),
            _ => None,
        };
        if let Some(ExprKind::Name(name)) = counter { name } else { "step" }
    }
}
