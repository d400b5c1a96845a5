//! What a `for` goes over: a number of steps, and the item at each.

use super::calls::{Given, Placed};
use super::value::{Number, Value, View};
use super::{Lowering, Outcome, error, error_with};
use crate::bounds::Proof;
use crate::shorthand::Shorthand;
use foldwork_diagnostic::Span;
use foldwork_ir::ExprId;
use std::rc::Rc;

#[derive(Debug, PartialEq)]
pub(super) enum Sequence {
    Range { start: ExprId, stop: ExprId, step: ExprId, is_backwards: ExprId },
    Array(View),
    Tuple(Vec<Value>),
    Enumerate(Rc<Sequence>, ExprId),
    Zip(Vec<Rc<Sequence>>),
    Reversed(Rc<Sequence>),
}

impl Sequence {
    /// Whether Python would find it empty in a second loop.
    pub(super) fn is_used_up(&self) -> bool {
        !matches!(self, Sequence::Range { .. })
    }

    pub(super) fn of((value, span): Placed) -> Outcome<Rc<Sequence>> {
        match value {
            Value::Sequence(sequence) => Ok(sequence),
            Value::Array(view) => Ok(Sequence::Array(view).into()),
            Value::Tuple(items) => Ok(Sequence::Tuple(items).into()),
            Value::Number(_) => error_with(
                span,
                format!("cannot loop over {}", value.describe()),
                "to count up to it, write `range(...)`",
            ),
            other => error(span, format!("cannot loop over {}", other.describe())),
        }
    }

    pub(super) fn call(lowering: &mut Lowering, name: &str, given: Given) -> Outcome<Value> {
        let sequence = match name {
            "enumerate" => {
                let ([items], [start]) = given.bind(["iterable"], ["start"])?;
                let start = start.map(|(start, at)| lowering.integer(start, at)).transpose()?;
                Sequence::Enumerate(
                    Sequence::of(items)?,
                    start.unwrap_or_else(|| lowering.arena.i64(0)),
                )
            }
            "reversed" => {
                Sequence::Reversed(Sequence::of(given.bind(["sequence"], [])?.0[0].clone())?)
            }
            "zip" => lowering.zip(given)?,
            _ => lowering.range(given)?,
        };
        Ok(Value::Sequence(sequence.into()))
    }
}

impl Lowering<'_> {
    pub(super) fn range(&mut self, given: Given) -> Outcome<Sequence> {
        let span = given.span;
        let ([first], [second, step]) = given.bind(["start"], ["stop", "step"])?;
        let first = self.integer(first.0, first.1)?;
        let [second, step] =
            [second, step].map(|part| part.map(|(value, at)| self.integer(value, at)).transpose());
        let (start, stop) = second?.map_or((self.arena.i64(0), first), |second| (first, second));
        let step = step?.unwrap_or_else(|| self.arena.i64(1));
        let is_backwards = self.direction(step, "range() arg 3 must not be zero", span);
        Ok(Sequence::Range { start, stop, step, is_backwards })
    }

    fn zip(&mut self, given: Given) -> Outcome<Sequence> {
        let is_lenient = |(name, (value, _)): &&(String, Placed)| {
            name == "strict"
                && matches!(value, Value::Number(number) if self.arena.truth(number.id) == Some(false))
        };
        if let Some((name, (_, at))) = given.named.iter().find(|keyword| !is_lenient(keyword)) {
            return error_with(
                *at,
                format!("`{name}=` cannot be compiled"),
                "write `assert len(a) == len(b)` before the loop",
            );
        }
        if given.positional.is_empty() {
            return error(given.span, "there is nothing to zip");
        }
        Ok(Sequence::Zip(given.positional.into_iter().map(Sequence::of).collect::<Outcome<_>>()?))
    }

    /// Zero or less if there are no steps.
    pub(super) fn steps(&mut self, sequence: &Sequence) -> ExprId {
        match sequence {
            &Sequence::Range { start, stop, step, is_backwards } => {
                self.count_steps(start, stop, step, is_backwards)
            }
            Sequence::Array(view) => view.axes[0].length,
            Sequence::Tuple(items) => self.arena.i64(items.len() as i64),
            Sequence::Enumerate(inner, _) | Sequence::Reversed(inner) => self.steps(inner),
            Sequence::Zip(all) => {
                let counts: Vec<ExprId> = all.iter().map(|each| self.steps(each)).collect();
                counts[1..].iter().fold(counts[0], |least, &count| {
                    self.arguments.walk_in_step(counts[0], count);
                    let is_longer = self.simplifies(least, 0, count, &mut Proof::Here);
                    if is_longer { least } else { self.arena.least(least, count) }
                })
            }
        }
    }

    /// The item at a step, which counts from 0.
    pub(super) fn item(
        &mut self,
        sequence: &Sequence,
        number: ExprId,
        span: Span,
    ) -> Outcome<Value> {
        Ok(match sequence {
            &Sequence::Range { start, stop, step, is_backwards } => {
                let distance = self.arena.mul(number, step);
                let item = self.arena.add(start, distance);
                if let Some(is_backwards) = self.arena.truth(is_backwards) {
                    let (from, to) = if is_backwards {
                        ((item, start), (stop, item))
                    } else {
                        ((start, item), (item, stop))
                    };
                    let facts = [self.arena.at_most(from.0, from.1), self.arena.less(to.0, to.1)];
                    facts.into_iter().for_each(|fact| {
                        self.bounds.prover(&mut self.arena).suppose(fact, true, false)
                    });
                }
                Number::int(item).into()
            }
            Sequence::Array(view) => {
                let part = view.clone().at(&mut self.arena, 0, number);
                // The branch that made the view is around this whole loop.
                self.element_or_view(View { is_guarded: false, ..part })
            }
            Sequence::Tuple(items) => self.pick(items, number, false, span)?,
            Sequence::Enumerate(inner, start) => Value::Tuple(vec![
                Number::int(self.arena.add(number, *start)).into(),
                self.item(inner, number, span)?,
            ]),
            Sequence::Zip(all) => Value::Tuple(
                all.iter().map(|each| self.item(each, number, span)).collect::<Outcome<_>>()?,
            ),
            Sequence::Reversed(inner) => {
                let count = self.steps(inner);
                let last = self.arena.offset(count, -1);
                let number = self.arena.sub(last, number);
                self.item(inner, number, span)?
            }
        })
    }
}
