//! The functions of numbers. Those of `math` work in Python's floats, and NumPy's in their argument's.

use super::calls::Given;
use super::value::{Number, Value, View};
use super::{Lowering, Outcome, arrays, error, error_with};
use crate::Kind;
use crate::shorthand::Shorthand;
use crate::syntax::{CmpOp, Operator};
use foldwork_diagnostic::Span;
use foldwork_ir::{Arena, BinaryOp, ExprId, Formula, Term, Type, UnaryOp, math};
use std::f64::consts::PI;

impl Lowering<'_> {
    pub(super) fn numeric(
        &mut self,
        is_numpy: bool,
        name: &str,
        numbers: &[Number],
        span: Span,
    ) -> Outcome<Value> {
        let result = match (name, numbers) {
            ("divmod", &[a, b]) => {
                return Ok(Value::Tuple(self.divide(a, b, span).map(Value::from).into()));
            }
            ("log", &[x, base]) if !is_numpy => {
                let [x, base] =
                    [x, base].map(|each| self.of_floats(false, &[each], |x| Some(math::log(x[0]))));
                x.zip(base)
                    .map(|(x, base)| self.binary(Operator::Div, x, base, span))
                    .transpose()?
            }
            ("round", &[x, digits]) => {
                let kind = Kind { is_weak: x.kind.is_weak && !is_numpy, ..x.kind };
                Some(self.round_to(Number { kind, ..x }, digits, span)?)
            }
            ("pow" | "power", &[a, b]) => {
                Some(self.operator(Operator::Pow, is_numpy, [a, b], span)?)
            }
            ("square", &[x]) => Some(self.operator(Operator::Mult, is_numpy, [x, x], span)?),
            ("clip", &[x, low, high]) => {
                let raised = self.numpy_extreme("maximum", x, low);
                Some(self.numpy_extreme("minimum", raised, high))
            }
            ("minimum" | "maximum" | "fmin" | "fmax", &[a, b]) => {
                Some(self.numpy_extreme(name, a, b))
            }
            (_, &[x]) => self.of_one(is_numpy, name, x, span),
            (_, [_, _]) => self.of_floats(is_numpy, numbers, |both| match name {
                "copysign" => Some(math::copysign(both[0], both[1])),
                "hypot" => Some(math::hypot(both[0], both[1])),
                _ => None,
            }),
            _ => None,
        };
        result.map_or_else(
            || error(span, format!("`{name}` cannot be compiled with {} arguments", numbers.len())),
            |it| Ok(it.into()),
        )
    }

    /// A function that is an operator, but for the kind of its result.
    fn operator(
        &mut self,
        op: Operator,
        is_numpy: bool,
        [a, b]: [Number; 2],
        span: Span,
    ) -> Outcome<Number> {
        let Number { id, kind } = self.binary(op, a, b, span)?;
        Ok(Number { id, kind: Kind { is_weak: kind.is_weak && !is_numpy, ..kind } })
    }

    fn of_one(&mut self, is_numpy: bool, name: &str, x: Number, span: Span) -> Option<Number> {
        let own = Kind { is_weak: x.kind.is_weak && !is_numpy, ..x.kind };
        let rounding = match name {
            "floor" => UnaryOp::Floor,
            "ceil" => UnaryOp::Ceil,
            "trunc" => UnaryOp::Trunc,
            _ => UnaryOp::Round,
        };
        Some(match name {
            "int" => self.cast(
                x,
                if x.kind.dtype == Type::U64 { Kind::weak(Type::U64) } else { Kind::INT },
                span,
            ),
            "float" => self.cast(x, self.float(), span),
            "bool" => self.cast(x, Kind::BOOL, span),
            "floor" | "ceil" | "trunc" | "round" => {
                let whole = Number {
                    id: if x.kind.is_float() { self.arena.unary(rounding, x.id) } else { x.id },
                    kind: own,
                };
                if is_numpy { whole } else { self.of_one(false, "int", whole, span)? }
            }
            "abs" | "absolute" if x.kind.is_bool() => {
                x.convert(&mut self.arena, if own.is_weak { Kind::INT } else { own })
            }
            "abs" | "absolute" => Number { id: self.arena.unary(UnaryOp::Abs, x.id), kind: own },
            "sign" => {
                let Number { id, kind } = x.convert(&mut self.arena, own.arithmetic());
                let formula = Formula::new(&mut self.arena);
                let x = formula.term(id);
                Number { id: x.abs().unless(x.gt(0), 1).unless(x.lt(0), -1).id, kind }
            }
            "signbit" => {
                let formula = Formula::new(&mut self.arena);
                let x = formula.term(x.id).cast(x.kind.floating().dtype);
                Number { id: x.bitcast(x.ty().signed()).lt(0).id, kind: Kind::strong(Type::Bool) }
            }
            "isnan" | "isinf" | "isfinite" => Number {
                id: classify(&mut self.arena, name, x.id),
                kind: Kind { dtype: Type::Bool, is_weak: !is_numpy },
            },
            _ => return self.of_floats(is_numpy, &[x], |x| elementary(name, x[0])),
        })
    }

    fn of_floats(
        &mut self,
        is_numpy: bool,
        numbers: &[Number],
        function: impl for<'f, 'a> Fn(&[Term<'f, 'a>]) -> Option<Term<'f, 'a>>,
    ) -> Option<Number> {
        let kind = match numbers.iter().map(|number| number.kind).reduce(Kind::join)? {
            joined if is_numpy && !joined.is_weak => joined.floating(),
            _ => Kind { is_weak: !is_numpy, ..self.float() },
        };
        let formula = Formula::new(&mut self.arena);
        let terms: Vec<Term> =
            numbers.iter().map(|number| formula.term(number.id).cast(kind.dtype)).collect();
        Some(Number { id: function(&terms)?.id, kind })
    }

    pub(super) fn cast(&mut self, number: Number, kind: Kind, span: Span) -> Number {
        let id = self.narrow(number, kind.dtype, span);
        Number { id: self.arena.cast(kind.computed(), id), kind }
    }

    /// As NumPy rounds: by scaling, which is not exact.
    fn round_to(&mut self, x: Number, digits: Number, span: Span) -> Outcome<Number> {
        let digits = self.arena.as_int(digits.id).filter(|digits| digits.abs() <= 22);
        let Some(digits) =
            digits.filter(|&digits| if x.kind.is_float() { !x.kind.is_weak } else { digits >= 0 })
        else {
            return error_with(
                span,
                "`round` takes only a constant number of digits, and then one of NumPy's floats",
                "write `round(np.float64(x), 2)`",
            );
        };
        if !x.kind.is_float() {
            return Ok(x.convert(&mut self.arena, x.kind.arithmetic()));
        }
        let formula = Formula::new(&mut self.arena);
        let (term, scale) = (formula.term(x.id), 10f64.powi(digits.abs() as i32));
        let rounded = if digits < 0 {
            (term / scale).unary(UnaryOp::Round) * scale
        } else {
            (term * scale).unary(UnaryOp::Round) / scale
        };
        Ok(Number { id: rounded.id, ..x })
    }

    fn numpy_extreme(&mut self, name: &str, a: Number, b: Number) -> Number {
        let kind = Kind::strong(a.kind.join(b.kind).dtype);
        let is_greatest = name.contains("max");
        let op = match (name.starts_with('f') || !kind.is_float(), is_greatest) {
            (_, true) if kind.is_bool() => BinaryOp::Or,
            (_, false) if kind.is_bool() => BinaryOp::And,
            (true, true) => BinaryOp::Max,
            (true, false) => BinaryOp::Min,
            (false, true) => BinaryOp::Maximum,
            (false, false) => BinaryOp::Minimum,
        };
        let [a, b] = self.both(a, b, kind);
        Number { id: self.arena.binary(op, a, b), kind }
    }

    /// Python's `max` or `min`.
    pub(super) fn extreme(&mut self, is_max: bool, given: Given) -> Outcome<Number> {
        if let Some((name, (_, at))) = given.named.first() {
            return error_with(
                *at,
                format!("`{name}=` cannot be compiled"),
                "write the search as a `for` loop",
            );
        }
        let items = match &given.positional[..] {
            [(Value::Array(view), at)] if view.axes.len() == 1 => {
                return Ok(self.extreme_of_array(is_max, view, *at));
            }
            [(Value::Tuple(items), at)] => items.iter().map(|item| (item.clone(), *at)).collect(),
            [(other, at)] => {
                return error(
                    *at,
                    format!("expected a tuple or a 1-D array, but this is {}", other.describe()),
                );
            }
            _ => given.positional,
        };
        let numbers = items
            .into_iter()
            .map(|(item, at)| self.number(item, at))
            .collect::<Outcome<Vec<Number>>>()?;
        let best = numbers.into_iter().reduce(|a, b| {
            let kind = a.kind.join(b.kind);
            let beats = self.compare(if is_max { CmpOp::Gt } else { CmpOp::Lt }, b, a).id;
            let [a, b] = self.both(a, b, kind);
            let id = if kind.dtype.is_int() {
                better(&mut self.arena, is_max, a, b)
            } else {
                self.arena.select(beats, b, a)
            };
            Number { id, kind }
        });
        best.map_or_else(|| error(given.span, "there is nothing to choose from"), Ok)
    }

    fn extreme_of_array(&mut self, is_max: bool, view: &View, span: Span) -> Number {
        let (zero, length) = (self.arena.i64(0), view.axes[0].length);
        let mut first = View { is_guarded: true, ..view.clone().at(&mut self.arena, 0, zero) };
        if self.bounds.ensure(&mut self.arena, zero, 1, length).is_none() {
            let holds = self.arena.less(zero, length);
            self.check(
                holds,
                "ValueError",
                "an empty array has no greatest or least element",
                span,
            );
            first.is_valid = self.arena.and(first.is_valid, holds);
        }
        let (kind, order, seed) =
            (Kind::strong(view.dtype), self.options.order, self.element_or_view(first).parts()[0]);
        let seed = self.arena.cast(arrays::stored(view.dtype), seed);
        let best = self.builder().fold(
            "element",
            length,
            order,
            &[(if is_max { "max" } else { "min" }, seed)],
            |inner, index, best| {
                let element = view.clone().at(inner, 0, index);
                let element = arrays::load(inner, &element);
                vec![better(inner, is_max, best[0], element)]
            },
        );
        Number { id: self.arena.cast(kind.computed(), best[0]), kind }
    }
}

/// `a`, unless `b` beats it.
fn better(arena: &mut Arena, is_max: bool, a: ExprId, b: ExprId) -> ExprId {
    if arena.ty(a).is_int() {
        return if is_max { arena.greatest(a, b) } else { arena.least(a, b) };
    }
    let beats = if is_max { arena.less(a, b) } else { arena.less(b, a) };
    arena.select(beats, b, a)
}

fn classify(arena: &mut Arena, name: &str, x: ExprId) -> ExprId {
    if !arena.ty(x).is_float() {
        return arena.constant(name == "isfinite");
    }
    let formula = Formula::new(arena);
    let x = formula.term(x);
    match name {
        "isnan" => x.is_nan().id,
        "isinf" => x.abs().equals(f64::INFINITY).id,
        _ => x.abs().lt(f64::INFINITY).id,
    }
}

fn elementary<'f, 'a>(name: &str, x: Term<'f, 'a>) -> Option<Term<'f, 'a>> {
    Some(match name {
        "sqrt" => x.sqrt(),
        "fabs" => x.abs(),
        "rint" => x.unary(UnaryOp::Round),
        "radians" | "deg2rad" => x * (x.like(PI) / 180.0),
        "degrees" | "rad2deg" => x * (x.like(180.0) / PI),
        "exp" => math::exp(x),
        "expm1" => math::expm1(x),
        "log" => math::log(x),
        "log1p" => math::log1p(x),
        "log2" => math::log2(x),
        "log10" => math::log10(x),
        "sin" => math::sin(x),
        "cos" => math::cos(x),
        "tanh" => math::tanh(x),
        _ => return None,
    })
}
