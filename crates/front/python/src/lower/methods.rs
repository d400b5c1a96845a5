//! Attributes and methods of arrays and of types.

use super::calls::Given;
use super::value::{Number, Value, View};
use super::{Lowering, Outcome, error, error_with};
use crate::shorthand::Shorthand;
use crate::{Kind, Outer};
use foldwork_diagnostic::Span;
use foldwork_ir::{self as ir, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    AsType,
    Copy,
    Fill,
    Flatten,
    Ravel,
}

impl Lowering<'_> {
    pub(super) fn attribute(&mut self, owner: Value, name: &str, span: Span) -> Outcome<Value> {
        Ok(match (owner, name) {
            (Value::Imported(path), _) => self.imported(&format!("{path}.{name}")),
            (Value::Namespace(members), _) => match members.get(name) {
                Some(member) => self.outer(member, name, span)?,
                None => return error(span, format!("`.{name}` is not known here")),
            },
            (Value::Array(view), _) => self.array_attribute(view, name, span)?,
            (Value::DType(dtype), "type") => Value::DType(dtype),
            (Value::DType(dtype), "kind") => Value::Text(kind_code(dtype).into()),
            (other, _) => {
                return error(
                    span,
                    format!("`.{name}` of {} cannot be compiled", other.describe()),
                );
            }
        })
    }

    fn array_attribute(&mut self, mut view: View, name: &str, span: Span) -> Outcome<Value> {
        Ok(match name {
            "shape" => {
                Value::Tuple(view.shape().into_iter().map(|id| Number::int(id).into()).collect())
            }
            "size" => Number::int(view.size(&mut self.arena)).into(),
            "ndim" => Number::int(self.arena.i64(view.axes.len() as i64)).into(),
            "dtype" => Value::DType(view.dtype),
            "T" => {
                view.axes.reverse();
                Value::Array(view)
            }
            "flat" if view.axes.len() == 1 => Value::Array(view),
            "flat" => self.ravel(&view, span)?,
            "astype" => Value::Method(view, Method::AsType),
            "copy" => Value::Method(view, Method::Copy),
            "fill" => Value::Method(view, Method::Fill),
            "flatten" => Value::Method(view, Method::Flatten),
            "ravel" => Value::Method(view, Method::Ravel),
            _ => {
                let help = match name {
                    "transpose" => "write `.T`, or swap the subscripts",
                    "reshape" | "view" => "do that before the call",
                    _ => "operations on whole arrays are not compiled: write it as a loop",
                };
                let array = Value::Array(view).describe();
                return error_with(span, format!("`.{name}` of {array} cannot be compiled"), help);
            }
        })
    }

    pub(super) fn method(&mut self, view: View, method: Method, given: Given) -> Outcome<Value> {
        let span = given.span;
        match method {
            Method::AsType => {
                let ([(dtype, at)], []) = given.bind(["dtype"], [])?;
                let dtype = self.dtype(&dtype, at)?;
                Ok(Value::Array(self.duplicate(&view, dtype, span)))
            }
            Method::Copy => {
                given.bind([], [])?;
                Ok(Value::Array(self.duplicate(&view, view.dtype, span)))
            }
            Method::Fill => {
                let ([(value, at)], []) = given.bind(["value"], [])?;
                let number = self.number(value, at)?;
                self.store_value(view, number.into(), span).map(|()| Value::None)
            }
            Method::Flatten => {
                given.bind([], [])?;
                let copy = self.duplicate(&view, view.dtype, span);
                self.ravel(&copy, span)
            }
            Method::Ravel => given.bind([], []).and_then(|_| self.ravel(&view, span)),
        }
    }

    /// Of any other view NumPy makes a copy, and whether it does may depend on the strides.
    fn ravel(&mut self, view: &View, span: Span) -> Outcome<Value> {
        match view.as_vector(&mut self.arena) {
            Some(vector) => Ok(Value::Array(vector)),
            None => error_with(
                span,
                "the elements of this array may not follow each other in memory",
                "write a loop for each axis, or take a copy with `.flatten()`",
            ),
        }
    }

    /// `np.finfo` or `np.iinfo`.
    pub(super) fn limits_of_type(&mut self, name: &str, given: Given) -> Outcome<Value> {
        let ([(dtype, at)], []) = given.bind(["dtype"], [])?;
        let dtype = self.dtype(&dtype, at)?;
        let float = |x: f64| Outer::Number(ir::Value::float(dtype, x), Kind::strong(dtype));
        let floats = |[max, eps, tiny]: [f64; 3]| {
            let named = [("max", max), ("min", -max), ("eps", eps), ("tiny", tiny)];
            named.map(|(name, x)| (name.to_owned(), float(x))).into()
        };
        let whole = |n: i128| {
            let ty = if n > i64::MAX.into() { Type::U64 } else { Type::I64 };
            Outer::Number(ir::Value::from_bits(ty, n as u64), Kind::weak(ty))
        };
        Ok(Value::Namespace(match (name, dtype) {
            ("finfo", Type::F64) => floats([f64::MAX, f64::EPSILON, f64::MIN_POSITIVE]),
            ("finfo", Type::F32) => {
                floats([f32::MAX, f32::EPSILON, f32::MIN_POSITIVE].map(f64::from))
            }
            ("iinfo", _) if dtype.is_int() => {
                let (min, max) = dtype.int_range();
                [("min".to_owned(), whole(min)), ("max".to_owned(), whole(max))].into()
            }
            _ => return error(at, format!("`{name}` does not take {}", Kind::strong(dtype))),
        }))
    }
}

fn kind_code(dtype: Type) -> &'static str {
    match dtype {
        Type::Bool => "b",
        _ if dtype.is_float() => "f",
        _ if dtype.is_signed() => "i",
        _ => "u",
    }
}
