//! The names of Python, `math` and NumPy that can be compiled.

use super::calls::Given;
use super::sequence::Sequence;
use super::value::{Number, Value};
use super::{Lowering, Outcome, error, error_with};
use crate::Kind;
use crate::kind::dtype_named;
use crate::shorthand::Shorthand;
use foldwork_diagnostic::Span;
use std::f64::consts;

const BUILTINS: &str =
    "abs bool divmod enumerate float int len max min pow range reversed round zip";
/// Of both `math` and NumPy.
const NUMERIC: &str = "ceil copysign cos degrees exp expm1 fabs floor hypot isfinite isinf isnan log log10 log1p log2 pow radians sin sqrt tanh trunc";
const NUMPY: &str = "abs absolute arange clip copy deg2rad empty empty_like finfo fmax fmin full full_like iinfo maximum minimum ones ones_like power rad2deg rint round sign signbit square zeros zeros_like";

/// Python's own that cannot be compiled. They are known so that the error says so.
const OTHER_BUILTINS: &str = "all any bytes chr complex dict filter getattr hasattr isinstance iter list map next object open ord print set slice sorted str sum tuple type";

const WRITE_A_LOOP: &str = "write it as a `for` loop";

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn constant(path: &str) -> Option<f64> {
    Some(match path.strip_prefix("math.").or(path.strip_prefix("numpy."))? {
        "inf" => f64::INFINITY,
        "nan" => f64::NAN,
        "pi" => consts::PI,
        "e" => consts::E,
        "tau" if path.starts_with("math.") => consts::TAU,
        _ => return None,
    })
}

fn is_function(path: &str) -> bool {
    match path.split_once('.') {
        Some(("builtins", name)) => has(BUILTINS, name),
        Some(("math", name)) => has(NUMERIC, name),
        Some(("numpy", name)) => has(NUMERIC, name) || has(NUMPY, name),
        _ => path == "numba.prange",
    }
}

fn dtype(path: &str) -> Option<foldwork_ir::Type> {
    dtype_named(path.strip_prefix("numpy.").or(path.strip_prefix("numba."))?)
}

/// Whether a name that nothing else binds may mean this.
pub(super) fn knows(path: &str) -> bool {
    is_function(path)
        || constant(path).is_some()
        || dtype(path).is_some()
        || path.strip_prefix("builtins.").is_some_and(|name| has(OTHER_BUILTINS, name))
}

/// Refuses a call of anything but the library's functions.
pub(super) fn require(path: &str, span: Span) -> Outcome<()> {
    let name = path.rsplit('.').next().unwrap_or(path);
    let help = match name {
        _ if is_function(path) => return Ok(()),

        "exp2" => "write `2.0 ** x`".into(),
        "tan" => "write `sin(x) / cos(x)`".into(),

        "around" => "write `np.round(x)`".into(),
        "ndindex" | "ndenumerate" | "nditer" => "write a `for` over a `range` for each axis".into(),
        "where" => "write `a if condition else b`".into(),

        "ord" => "write the character's number, such as 44 for a comma".into(),
        "linspace" => "loop over a `range`".into(),

        "print" => "return the value, and print it after the call".into(),
        "array" | "asarray" | "list" => {
            "make an array with `np.empty(n)`, and store its elements".into()
        }
        "sum" | "any" | "all" | "mean" | "prod" | "dot" | "max" | "min" | "argmax" | "argmin"
        | "cumsum" | "std" | "var" | "amax" | "amin" | "diff" | "norm" | "count_nonzero"
        | "searchsorted" => WRITE_A_LOOP.into(),
        _ if name.starts_with("nan") => WRITE_A_LOOP.into(),
        _ if has(NUMPY, name) => format!("use `numpy.{name}`"),
        _ => format!("from `math` and `numpy` there are: {}", NUMERIC.replace(' ', ", ")),
    };
    error_with(
        span,
        format!("a call of `{}` cannot be compiled", path.trim_start_matches("builtins.")),
        help,
    )
}

impl Lowering<'_> {
    pub(super) fn imported(&mut self, path: &str) -> Value {
        match (constant(path), dtype(path)) {
            (Some(x), _) => self.constant(x.into(), Kind::FLOAT).into(),
            (_, Some(dtype)) => Value::DType(dtype),
            _ => Value::Imported(path.to_owned()),
        }
    }

    pub(super) fn library(&mut self, path: &str, given: Given) -> Outcome<Value> {
        let (module, name) = path.split_once('.').unwrap_or_default();
        match name {
            "range" | "prange" | "enumerate" | "zip" | "reversed" => {
                Sequence::call(self, name, given)
            }
            "min" | "max" => self.extreme(name == "max", given).map(Value::from),
            "arange" => self.count_up(given),
            "finfo" | "iinfo" => self.limits_of_type(name, given),
            "copy" => match given.bind(["a"], [])? {
                ([(Value::Array(view), at)], []) => {
                    Ok(Value::Array(self.duplicate(&view, view.dtype, at)))
                }
                ([(other, at)], []) => {
                    error(at, format!("expected an array, but this is {}", other.describe()))
                }
            },
            "len" => {
                let ([(value, at)], []) = given.bind(["obj"], [])?;
                let length = match &value {
                    Value::Array(view) => view.axes[0].length,
                    Value::Tuple(items) => self.arena.i64(items.len() as i64),
                    _ => {
                        return error(
                            at,
                            format!("this is {}, which has no length", value.describe()),
                        );
                    }
                };
                Ok(Number::int(length).into())
            }
            "float" if matches!(given.positional[..], [(Value::Text(_), _)]) => {
                let ([(Value::Text(text), at)], []) = given.bind(["x"], [])? else {
                    unreachable!("it is text")
                };
                let x: f64 = text.trim().parse().or_else(|_| error(at, "this is not a float"))?;
                Ok(self.constant(x.into(), Kind::FLOAT).into())
            }
            _ if has("empty zeros ones full", name.trim_end_matches("_like")) => {
                self.create(name, given)
            }
            _ => {
                if let Some((_, (_, at))) = given.named.first() {
                    return error(*at, format!("`{name}` takes no keyword here"));
                }
                let numbers =
                    given.positional.into_iter().map(|(value, at)| self.number(value, at));
                let mut numbers = numbers.collect::<Outcome<Vec<Number>>>()?;
                if path == "math.pow" {
                    numbers.iter_mut().for_each(|x| *x = self.cast(*x, self.float(), given.span));
                }
                self.numeric(module == "numpy", name, &numbers, given.span)
            }
        }
    }
}
